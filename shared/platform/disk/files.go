package disk

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"

	"github.com/natefinch/atomic"
)

// probeBytes is more than any record.
const probeBytes = 1 << 20

// CheckRoom fails if the folder does not take a file of 1 MiB.
func CheckRoom(folder string) error {
	file, err := os.CreateTemp(folder, "room.tmp")
	if err != nil {
		return err
	}
	_, err = file.Write(make([]byte, probeBytes))
	return errors.Join(err, file.Close(), os.Remove(file.Name()))
}

// WriteFile replaces or makes a 0600 file in one step, which lasts through a power cut. It is for one writer at a time.
func WriteFile(path string, content []byte) error {
	draft, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return Replace(draft.Name(), path)
}

// Replace renames a synced file, in one step that lasts through a power cut.
func Replace(from, to string) error {
	if err := atomic.ReplaceFile(from, to); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(to))
}

// syncFolder makes a file's name durable. Windows has no such call, and needs none.
func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
