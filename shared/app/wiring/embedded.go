package wiring

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/natefinch/atomic"

	"agentcontroller/shared/app"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/vapid"
	"agentcontroller/shared/platform/blob/dirblob"
	"agentcontroller/shared/platform/disk"
	"agentcontroller/shared/platform/queue"
	"agentcontroller/shared/platform/queue/memqueue"
	"agentcontroller/shared/platform/socket/hub"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/platform/table/bolttable"
	"agentcontroller/shared/seal"
)

// What a data folder cannot do without.
const (
	TableFile      = "table.db"
	BlobFolder     = "blobs"
	SigningKeyFile = "signing.key"
	SealKeyFile    = "seal.key"
)

// Where in a data folder agentctl up keeps its connectors.
const (
	ConnectorFolder     = "connector"
	DemoConnectorFolder = "demo/connector"
)

// Embedded keeps everything in a folder, which one process can hold at a
// time. The App has no sockets until a server gives it some. The caller calls release at the end.
func Embedded(ctx context.Context, base Base, dir string) (gateway *app.App, release func() error, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, nil, err
	}
	store, err := bolttable.Open(filepath.Join(dir, TableFile))
	if err != nil {
		return nil, nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, store.Close())
		}
	}()
	// The format is checked before anything else in the folder is touched.
	if gateway, err = base.Finish(ctx, &app.App{Table: store, Sockets: new(hub.Hub), Disk: disk.NewWatch(dir)}); err != nil {
		return nil, nil, err
	}
	signingKey, err := keyFile(filepath.Join(dir, SigningKeyFile))
	if err != nil {
		return nil, nil, err
	}
	sealKey, err := sealKeyFile(ctx, store, filepath.Join(dir, SealKeyFile))
	if err != nil {
		return nil, nil, err
	}
	gateway.Seal = seal.New(func(context.Context) (string, error) { return sealKey, nil })
	if _, err := gateway.PushKey(ctx); err != nil {
		return nil, nil, err
	}
	for _, q := range []*queue.Queue{&gateway.Work, &gateway.Push, &gateway.Transcription, &gateway.Retention, &gateway.Tools} {
		*q = memqueue.New(base.Clock)
	}
	if err := gateway.RefillQueues(ctx); err != nil {
		return nil, nil, err
	}
	gateway.Blobs = dirblob.New(filepath.Join(dir, BlobFolder), []byte(signingKey), base.Clock)
	return gateway, store.Close, nil
}

// sealKeyFile makes no new key for a table that has sealed secrets, since some would be replaced for good.
func sealKeyFile(ctx context.Context, store table.Reader, path string) (string, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if _, sealed, err := table.Find[vapid.Stored](ctx, store, vapid.Stored{}.Key()); sealed || err != nil {
			if err != nil {
				return "", err
			}
			return "", fmt.Errorf("%s is missing, and the stored secrets are sealed with it. Put it back. If it is lost, give them up by writing a long random text to that file", path)
		}
	}
	return keyFile(path)
}

// keyFile reads a secret from a 0600 file, making it on first use.
func keyFile(path string) (string, error) {
	key, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return strings.TrimSpace(strings.TrimPrefix(string(key), "\uFEFF")), err
	}
	secret := ident.Secret()
	return secret, atomic.WriteFile(path, strings.NewReader(secret))
}
