package dirblob

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"agentcontroller/shared/platform/blob"
)

// List implements blob.Store.
func (s *Store) List(_ context.Context, folder, after string, limit int) (objects []blob.Object, err error) {
	if err := blob.ValidateKey(folder); err != nil {
		return nil, err
	}
	var keys []string
	files := os.DirFS(s.dir)
	err = fs.WalkDir(files, folder, func(key string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && key != folder && key > after {
			keys = append(keys, key)
		}
		return unlessGone(err)
	})
	slices.Sort(keys)
	for i := 0; err == nil && i < len(keys) && len(objects) < limit; i++ {
		info, statErr := fs.Stat(files, keys[i])
		err = unlessGone(statErr)
		if statErr == nil {
			objects = append(objects, blob.Object{Key: keys[i], Size: info.Size()})
		}
	}
	return objects, err
}

// DeleteFolder implements blob.Store.
func (s *Store) DeleteFolder(ctx context.Context, folder string) (bool, error) {
	objects, err := s.List(ctx, folder, "", blob.MaxDeleted)
	// One at a time, since a snapshot may have to keep them.
	for i := 0; err == nil && i < len(objects); i++ {
		err = s.Delete(ctx, objects[i].Key)
	}
	if err != nil || len(objects) == blob.MaxDeleted {
		return false, err
	}
	path, _ := s.path(folder) // List has checked it
	return true, os.RemoveAll(path)
}

func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
