package dirblob

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// keptDir holds the objects that are deleted during a snapshot.
const keptDir = partialDir + "/kept"

// Snapshot calls first, and then visit for every object that existed meanwhile, even one that has since been deleted.
// So the records that first copies find all their objects.
func (s *Store) Snapshot(first func() error, visit func(key string, content io.Reader) error) error {
	s.oneSnapshot.Lock()
	defer s.oneSnapshot.Unlock()
	defer os.RemoveAll(filepath.Join(s.dir, keptDir))
	s.setKeeping(true)
	defer s.setKeeping(false)
	if err := first(); err != nil {
		return err
	}
	seen := map[string]bool{}
	// Objects only move from the first folder to the second.
	for _, dir := range []string{s.dir, filepath.Join(s.dir, keptDir)} {
		files := os.DirFS(dir)
		if err := fs.WalkDir(files, ".", func(key string, entry fs.DirEntry, err error) error {
			if key == partialDir {
				return fs.SkipDir
			}
			if err == nil && !entry.IsDir() && !seen[key] {
				err = visitFile(files, key, visit)
				seen[key] = err == nil
			}
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

func visitFile(files fs.FS, key string, visit func(string, io.Reader) error) error {
	file, err := files.Open(key)
	if err != nil {
		return err
	}
	defer file.Close()
	return visit(key, file)
}

func (s *Store) setKeeping(keeping bool) {
	s.removing.Lock()
	defer s.removing.Unlock()
	s.keeping = keeping
}

func (s *Store) remove(key, path string) error {
	s.removing.RLock()
	defer s.removing.RUnlock()
	if !s.keeping {
		return os.Remove(path)
	}
	kept := filepath.Join(s.dir, keptDir, filepath.FromSlash(key))
	if err := os.MkdirAll(filepath.Dir(kept), 0o700); err != nil {
		return err
	}
	return os.Rename(path, kept)
}
