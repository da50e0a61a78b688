package jobs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// CancelAll has the supervisors stop every job under root. It needs no Keeper, and does not wait.
func CancelAll(root string) error {
	entries, err := os.ReadDir(root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		f := folder(filepath.Join(root, entry.Name()))
		if entry.IsDir() && !f.has(storedFile) {
			err = errors.Join(err, f.mark(cancelFile))
		}
	}
	return err
}
