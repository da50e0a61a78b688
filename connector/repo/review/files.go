package review

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

const (
	// pictureBytes fills a page once it is in base64.
	pictureBytes = protocol.MaxReviewBytes / 4 * 3
	maxEntries   = 100_000
)

var (
	errOutside = host.Faultf(protocol.CodeOutside, "This path leads outside the thread's folder.")
	errNoFile  = host.Faultf(protocol.CodeNoFile, "The thread's folder has no such file.")
)

// Inside returns a typed path from a folder on, with forward slashes, without looking at the disk. The folder itself is a dot.
func Inside(folder, typed string) (string, error) {
	name := filepath.Clean(filepath.FromSlash(typed))
	if filepath.IsAbs(name) {
		name, _ = filepath.Rel(folder, name) // on another drive it is empty, which is not local
	}
	if !filepath.IsLocal(name) || strings.ContainsRune(name, 0) {
		return "", errOutside
	}
	return filepath.ToSlash(name), nil
}

// resolve follows links. Whether something exists outside the folder is not told.
func resolve(folder, name string) (string, error) {
	target, err := filepath.EvalSymlinks(filepath.Join(folder, name))
	if err == nil {
		return Inside(folder, target)
	}
	if name != "." {
		if _, err := resolve(folder, path.Dir(name)); err != nil {
			return "", err
		}
	}
	if link, err := os.Readlink(filepath.Join(folder, name)); err == nil {
		if !filepath.IsAbs(link) {
			link = filepath.Join(path.Dir(name), link)
		}
		if _, err := Inside(folder, link); err != nil {
			return "", err
		}
	}
	return "", errNoFile
}

// File returns a page of what is at a path.
func File(folder string, query protocol.Query, cursor string) (protocol.File, error) {
	name, err := Inside(folder, query.Path)
	if err != nil {
		return protocol.File{}, err
	}
	target, err := resolve(folder, name)
	if err != nil {
		return protocol.File{}, err
	}
	opened, info, err := open(folder, target)
	if err != nil {
		return protocol.File{}, err
	}
	defer opened.Close()
	secret := isSecret(folder, name) || isSecret(folder, target)
	if info.IsDir() {
		secret = isPrivate(folder, target) // a folder named .env holds programs
	}
	file := protocol.File{Path: name, Kind: protocol.KindBinary}
	switch {
	case secret && !query.Admin:
		return file, errSecret
	case info.IsDir():
		return listFolder(folder, name, opened, cursor)
	case !info.Mode().IsRegular():
		return file, nil
	}
	file.SizeBytes = info.Size()
	return readFile(file, opened, cursor)
}

// open never leaves the folder, whatever becomes a link meanwhile, and does not wait for a pipe's writer.
func open(folder, name string) (*os.File, fs.FileInfo, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

func readFile(file protocol.File, opened *os.File, cursor string) (protocol.File, error) {
	data, err := io.ReadAll(io.LimitReader(opened, sniffBytes))
	if err != nil {
		return file, err
	}
	mediaType := http.DetectContentType(data)
	// A text can begin with the letters that mark a bitmap.
	isPicture := strings.HasPrefix(mediaType, "image/") && isBinary(data)
	switch {
	case isBinary(data) && !isPicture:
		return file, nil
	case file.SizeBytes > maxFileBytes:
		return file, errTooLarge
	case isPicture:
		file.Kind = protocol.KindPicture
		file.MediaType = mediaType
		return readPicture(file, opened, cursor)
	}
	rest, err := io.ReadAll(io.LimitReader(opened, maxFileBytes))
	if err != nil {
		return file, err
	}
	page, err := host.TextPageOf(strings.ToValidUTF8(string(append(data, rest...)), "\uFFFD"), cursor, protocol.MaxReviewBytes)
	file.Kind = protocol.KindText
	file.Text = &page.Text
	file.NextCursor = page.NextCursor
	return file, err
}

func readPicture(file protocol.File, opened *os.File, cursor string) (protocol.File, error) {
	from, err := strconv.ParseInt(cmp.Or(cursor, "0"), 10, 64)
	if err != nil || from < 0 || from > file.SizeBytes {
		return file, host.ErrBadCursor
	}
	if from+pictureBytes < file.SizeBytes {
		file.NextCursor = strconv.FormatInt(from+pictureBytes, 10)
	}
	file.Data, err = io.ReadAll(io.NewSectionReader(opened, from, pictureBytes))
	return file, err
}

func listFolder(folder, name string, opened *os.File, cursor string) (protocol.File, error) {
	file := protocol.File{Path: name, Kind: protocol.KindFolder}
	children, err := opened.Readdir(maxEntries + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return file, err
	}
	if len(children) > maxEntries {
		return file, host.Faultf(protocol.CodeTooLarge, "This folder has more than %d entries, which is the limit.", maxEntries)
	}
	entries := make([]protocol.FileEntry, len(children))
	for i, child := range children {
		entries[i] = protocol.FileEntry{Name: child.Name(), Path: path.Join(name, child.Name()), Kind: "file", SizeBytes: child.Size()}
		if child.IsDir() {
			entries[i].Kind = protocol.KindFolder
			entries[i].SizeBytes = 0
		} else if child.Mode()&fs.ModeSymlink != 0 {
			entries[i].Kind = protocol.KindLink
		}
	}
	group := map[string]int{protocol.KindFolder: -1}
	slices.SortFunc(entries, func(x, y protocol.FileEntry) int {
		return cmp.Or(cmp.Compare(group[x.Kind], group[y.Kind]), cmp.Compare(strings.ToLower(x.Name), strings.ToLower(y.Name)), cmp.Compare(x.Name, y.Name))
	})
	// The marks are not in the measure of a page, which leaves room for them.
	file.Entries, file.NextCursor, err = pageOf(entries, cursor, func(entry protocol.FileEntry) string { return protocol.Key(entry.Name) })
	for i, entry := range file.Entries {
		file.Entries[i].Secret = isPrivate(folder, entry.Path) || (entry.Kind != protocol.KindFolder && isSecret(folder, entry.Path))
	}
	return file, err
}
