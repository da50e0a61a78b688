package agents

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/lazy"
	"agentcontroller/shared/shellrules"
)

// privateKey wants a key's body too, since source code often has only the first line. In JSON its line ends are escaped.
var privateKey = lazy.Regexp(`-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----(\s|\\[rn])+([\w+/]{40}|Proc-Type:|Version:|Comment:)`)

func refuse(code, format string, values ...any) *trouble {
	return &trouble{Code: code, Message: fmt.Sprintf(format, values...)}
}

// readWithin reads a file that really lies in a thread's folder, and holds no credential. Nor may it lie in a folder of our own.
func readWithin(folder, path string, ours []string) ([]byte, *trouble) {
	root, err := filepath.EvalSymlinks(folder)
	if err != nil || !filepath.IsAbs(root) {
		return nil, refuse(codeNoFile, "This thread's folder, %q, is not on this machine.", folder)
	}
	if !filepath.IsAbs(path) {
		path = root + string(filepath.Separator) + path // Join would apply .. before the link that it follows
	}
	target, err := filepath.EvalSymlinks(path)
	inside, within := relative(root, target)
	switch {
	case err != nil:
		return nil, unreadable(path, err)
	case !within:
		return nil, refuse("outside_folder", "%q is outside this thread's folder, %q, once links are followed.", path, root)
	case shellrules.CredentialFile(filepath.ToSlash(path)) || shellrules.CredentialFile(filepath.ToSlash(target)) || isOurs(target, root, ours):
		return nil, refuse(codeCredential, "%q is a file that holds credentials.", path)
	}
	data, problem := readFile(root, inside)
	if privateKey().Match(data) {
		return nil, refuse(codeCredential, "%q holds a private key.", path)
	}
	return data, problem
}

func relative(folder, path string) (inside string, within bool) {
	inside, err := filepath.Rel(folder, path)
	return inside, err == nil && filepath.IsLocal(inside)
}

// isOurs spares a thread whose whole folder is in one of ours, as the simulated workspace is.
func isOurs(path, root string, ours []string) bool {
	for _, folder := range ours {
		folder, _ = filepath.Abs(folder)
		folder, _ = filepath.EvalSymlinks(folder) // one that is missing holds nothing
		_, holdsFile := relative(folder, path)
		if inside, holdsRoot := relative(folder, root); holdsFile && (!holdsRoot || inside == ".") {
			return true
		}
	}
	return false
}

// readFile stays in root even if a link has been put in its way since, and does not wait on a pipe.
func readFile(root, inside string) ([]byte, *trouble) {
	confined, err := os.OpenRoot(root)
	if err != nil {
		return nil, unreadable(inside, err)
	}
	defer confined.Close()
	file, err := confined.OpenFile(inside, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, unreadable(inside, err)
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, unreadable(inside, err)
	case !info.Mode().IsRegular():
		return nil, refuse("not_a_file", "%q is not an ordinary file. To send a folder, make an archive of it.", inside)
	case info.Size() > protocol.MaxFileBytes:
		return nil, refuse("file_too_large", "%q has %d bytes, which is over the limit of %d MiB.", inside, info.Size(), protocol.MaxFileBytes>>20)
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, unreadable(inside, err)
	}
	return data, nil
}

func unreadable(path string, err error) *trouble {
	if errors.Is(err, fs.ErrNotExist) {
		return refuse(codeNoFile, "There is no %q.", path)
	}
	return refuse("file_unreadable", "%q cannot be read: %v.", path, err)
}
