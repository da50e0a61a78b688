package wiring

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/vapid"
	"agentcontroller/shared/platform/disk"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/seal"
)

// renewWord is what an operator writes to a key's file, to give up the key.
const renewWord = "new"

// fingerprint ties a key's file to the table, which tells a damaged key from the right one.
type fingerprint struct {
	File string `json:"file"`
	Hash string `json:"hash"`
}

func (f fingerprint) Key() table.Key { return table.Key{Partition: "keyfiles", Sort: f.File} }

// keyFile is a secret in a 0600 file, which is made on first use.
type keyFile struct {
	name, path string
	// loss is what goes with the key.
	loss string
	// fits judges a key that has no fingerprint yet. A missing one is empty.
	fits func(ctx context.Context, key string) (bool, error)
}

func (f keyFile) load(ctx context.Context, store table.Table) (string, error) {
	content, err := os.ReadFile(f.path)
	missing := errors.Is(err, fs.ErrNotExist)
	if err != nil && !missing {
		return "", err
	}
	key := strings.TrimSpace(strings.TrimPrefix(string(content), "\uFEFF"))
	if strings.EqualFold(key, renewWord) {
		return f.renew(ctx, store)
	}
	if !missing && key == "" {
		return "", f.refuse("empty")
	}
	known, found, err := table.Find[fingerprint](ctx, store, fingerprint{File: f.name}.Key())
	if err != nil {
		return "", err
	}
	fits := known.Hash == ident.Hash(key)
	if !found {
		fits, err = f.fits(ctx, key)
	}
	switch {
	case err != nil:
		return "", err
	case missing && fits:
		return f.renew(ctx, store)
	case missing:
		return "", f.refuse("missing")
	case !fits:
		return "", f.refuse("damaged, cut short or another gateway's")
	case found:
		return key, nil
	default:
		return key, f.remember(ctx, store, key)
	}
}

func (f keyFile) refuse(state string) error {
	advice := fmt.Sprintf("Put it back: every backup has it. If it is lost, write the word %s to that file, which gives up %s", renewWord, f.loss)
	return &disk.Damage{Path: f.path, Cause: errors.New("it is " + state), Advice: advice}
}

func (f keyFile) renew(ctx context.Context, store table.Table) (string, error) {
	key := ident.Secret()
	if err := disk.WriteFile(f.path, []byte(key)); err != nil {
		return "", err
	}
	return key, f.remember(ctx, store, key)
}

func (f keyFile) remember(ctx context.Context, store table.Table, key string) error {
	next := fingerprint{File: f.name, Hash: ident.Hash(key)}
	return table.Update(ctx, store, func(tx *table.Tx) error {
		if _, _, err := table.Find[fingerprint](ctx, tx, next.Key()); err != nil {
			return err
		}
		tx.Put(next)
		return nil
	})
}

// fitsLinks takes any whole key, since no link lasts long.
func fitsLinks(_ context.Context, key string) (bool, error) {
	return key == "" || len(key) >= len(ident.Secret()), nil
}

// fitsSecrets tries the key on the push key, which each start leaves sealed unless the settings give one.
func fitsSecrets(store table.Reader, pushKeyGiven bool) func(context.Context, string) (bool, error) {
	return func(ctx context.Context, key string) (bool, error) {
		stored, sealed, err := table.Find[vapid.Stored](ctx, store, vapid.Stored{}.Key())
		if err != nil || !sealed {
			return true, err
		}
		if key == "" || pushKeyGiven {
			return key != "", nil
		}
		_, err = sealWith(key).Open(ctx, stored.Sealed.Private, vapid.SealPurpose)
		if errors.Is(err, seal.ErrUnreadable) {
			return false, nil
		}
		return true, err
	}
}

func sealWith(key string) *seal.Sealer {
	return seal.New(func(context.Context) (string, error) { return key, nil })
}
