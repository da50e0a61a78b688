package backup

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"agentcontroller/shared/app/wiring"
	"agentcontroller/shared/platform/disk"
)

// stagingFolder is inside the data folder, which may be a disk of its own.
const stagingFolder = ".restoring"

// Contents describes a backup.
type Contents struct {
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
}

// Check reads a whole backup against its checksums.
func Check(path string) (Contents, error) {
	return read(path, func(_ string, content io.Reader) error {
		_, err := io.Copy(io.Discard, content)
		return err
	})
}

func read(path string, take func(name string, content io.Reader) error) (contents Contents, err error) {
	archive, err := zip.OpenReader(path)
	if errors.Is(err, zip.ErrFormat) {
		err = errors.New("it is not a backup, or has been cut short")
	}
	if err != nil {
		return contents, err
	}
	defer archive.Close()
	for _, name := range []string{wiring.TableFile, wiring.SigningKeyFile, wiring.SealKeyFile} {
		if _, err := fs.Stat(archive, name); err != nil {
			return contents, fmt.Errorf("it is not a whole backup: it lacks %s", name)
		}
	}
	for _, file := range archive.File {
		if !filepath.IsLocal(file.Name) {
			return contents, fmt.Errorf("it names %q, which is outside a data folder", file.Name)
		}
		if file.FileInfo().IsDir() {
			continue
		}
		content, err := file.Open()
		if err == nil {
			err = errors.Join(take(file.Name, content), content.Close())
		}
		if err != nil {
			return contents, fmt.Errorf("%s: %w", file.Name, err)
		}
		contents.Files++
		contents.Bytes += file.FileInfo().Size()
	}
	return contents, nil
}

// Restore fills a folder that is new or empty. Nothing is in place until all has been read, and this release has opened it,
// which migrates an older format and verifies every record and both keys.
func Restore(ctx context.Context, base wiring.Base, path, dir string) (Contents, error) {
	present, _ := os.ReadDir(dir) // a folder that cannot be read cannot be written below
	if slices.ContainsFunc(present, func(e fs.DirEntry) bool { return e.Name() != stagingFolder && e.Name() != "lost+found" }) {
		return Contents{}, fmt.Errorf("%s is not empty. Stop its gateway and move it aside, or choose another folder with --data", dir)
	}
	staging := filepath.Join(dir, stagingFolder)
	if err := os.RemoveAll(staging); err != nil {
		return Contents{}, err
	}
	defer os.RemoveAll(staging)
	contents, err := read(path, func(name string, content io.Reader) error {
		return errors.Join(ctx.Err(), extract(filepath.Join(staging, name), content))
	})
	if err != nil {
		return contents, err
	}
	gateway, release, err := wiring.Embedded(ctx, base, staging)
	if damage, found := errors.AsType[*disk.Damage](err); found {
		return contents, fmt.Errorf("its %s cannot be trusted: %w. Try an earlier backup", filepath.Base(damage.Path), damage.Cause)
	}
	if err == nil {
		err = errors.Join(gateway.DoubtUnfinished(ctx), record(ctx, gateway, "backup.restored"), release())
	}
	if err != nil {
		return contents, err
	}
	return contents, moveUp(staging, dir)
}

func extract(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}

// moveUp moves the table last, so that a crash never leaves records without their keys.
func moveUp(from, to string) error {
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		if err == nil && entry.Name() != wiring.TableFile {
			err = os.Rename(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()))
		}
	}
	if err != nil {
		return err
	}
	return os.Rename(filepath.Join(from, wiring.TableFile), filepath.Join(to, wiring.TableFile))
}
