package connector

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zalando/go-keyring"
)

// KeychainService names the connector's entries in the OS keychain.
const KeychainService = "com.agent-controller.connector"

// keychainWait leaves a person time to unlock it.
const keychainWait = 30 * time.Second

// Where a person wants the connector's secret. With neither, it is in the file.
const (
	StorageFile     = "file"
	StorageKeychain = "keychain"
)

// ErrKeychain means that a secret is in a keychain that will not give it up.
var ErrKeychain = errors.New("cannot read the connector's secret from the keychain")

// secretSlot is a secret of the state, and the name of its keychain entry if it has one.
type secretSlot struct{ secret, entry *string }

func (s *State) secretSlots() []secretSlot {
	return []secretSlot{{&s.Secret, &s.SecretEntry}, {&s.Rotation.Secret, &s.Rotation.SecretEntry}}
}

func (s *State) keychainEntries() []string { return []string{s.SecretEntry, s.Rotation.SecretEntry} }

func (s *State) fetchSecrets() (err error) {
	for _, slot := range s.secretSlots() {
		if *slot.entry == "" {
			continue
		}
		if *slot.secret, err = askKeychain(func() (string, error) { return keyring.Get(KeychainService, *slot.entry) }); err != nil {
			return fmt.Errorf("%w: %w. Unlock it, or connect again with a new code and --replace", ErrKeychain, err)
		}
	}
	return nil
}

// stowSecrets moves the secrets to the keychain, if that is wanted and works. An
// entry is named after its content, so the file on disk never names one that has changed.
func (s *State) stowSecrets(onDisk State) {
	for _, slot := range s.secretSlots() {
		secret := *slot.secret
		if secret == "" {
			continue // none, or one that was not fetched and stays where it is
		}
		entry := fmt.Sprintf("%s.%.6x", s.ConnectorID, sha256.Sum256([]byte(secret)))
		*slot.entry = ""
		if s.Storage == StorageKeychain && (slices.Contains(onDisk.keychainEntries(), entry) || storeInKeychain(entry, secret)) {
			*slot.secret = ""
			*slot.entry = entry
		}
	}
}

// storeInKeychain reads the entry back, since it is about to be the only copy.
func storeInKeychain(entry, secret string) bool {
	stored, err := askKeychain(func() (string, error) {
		if err := keyring.Set(KeychainService, entry, secret); err != nil {
			return "", err
		}
		return keyring.Get(KeychainService, entry)
	})
	return err == nil && stored == secret
}

// unused returns those of an earlier state's entries that this one does not name.
func (s *State) unused(entries []string) []string {
	return slices.DeleteFunc(entries, func(entry string) bool { return entry == "" || slices.Contains(s.keychainEntries(), entry) })
}

func dropEntries(entries []string) (err error) {
	for _, entry := range entries {
		_, deleteErr := askKeychain(func() (string, error) { return "", keyring.Delete(KeychainService, entry) })
		if deleteErr != nil && !errors.Is(deleteErr, keyring.ErrNotFound) {
			err = fmt.Errorf("%w: %w. Delete the entry %s of %s yourself", ErrKeychainEntryLeft, deleteErr, entry, KeychainService)
		}
	}
	return err
}

// ErrKeychainEntryLeft means that the files are deleted, but not the secret that they named.
var ErrKeychainEntryLeft = errors.New("the keychain still holds the connector's secret")

// askKeychain bounds a call, which otherwise waits for as long as an unlock dialog is open.
func askKeychain(call func() (string, error)) (string, error) {
	var value string
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = call()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-time.After(keychainWait):
		return "", fmt.Errorf("it did not answer within %s", keychainWait)
	}
}
