package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// plainSettings say how files are compared, and cannot name a program.
var plainSettings = []string{
	"core.autocrlf", "core.eol", "core.filemode", "core.ignorecase", "core.symlinks", "core.precomposeunicode", "core.trustctime", "core.checkstat",
	"core.longpaths", "core.excludesfile", "core.sparsecheckout", "core.sparsecheckoutcone",
}

// noSettings leaves git with none but those of the View's own folder.
var noSettings = []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_PARAMETERS=", "GIT_CONFIG_COUNT=0"}

// View is a repository as reads of its working files see it. It has a copy of the index, and no refs, hooks
// or settings but the plain ones, so no filter, fsmonitor or diff program can run. Name commits by their hashes.
type View struct {
	*Repo
	scratch   string
	variables []string
	origin    origin
	// furnished is the copy of the index, before git has changed it.
	furnished fs.FileInfo
}

// View must be closed.
func (r *Repo) View() (*View, error) {
	scratch, err := os.MkdirTemp("", "agentctl-view")
	if err != nil {
		return nil, err
	}
	v := &View{Repo: r, scratch: scratch}
	var settings []string
	count := 0
	for _, key := range plainSettings {
		if value := r.Setting(key); value != "" {
			settings = append(settings, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, value))
			count++
		}
	}
	if err := errors.Join(v.furnish(), v.furnishIndex(strings.Join(settings, "\n"))); err != nil {
		v.Close()
		return nil, err
	}
	v.variables = slices.Concat(r.Environment, readVariables, noSettings, settings, []string{
		"GIT_CONFIG_COUNT=" + strconv.Itoa(count), "GIT_DIR=" + r.Dir, "GIT_COMMON_DIR=" + scratch, "GIT_WORK_TREE=" + r.Top, "GIT_INDEX_FILE=" + v.indexPath(),
	})
	return v, nil
}

func (v *View) furnish() error {
	for _, folder := range []string{"refs", "info", "objects/info"} {
		if err := os.MkdirAll(filepath.Join(v.scratch, folder), 0o700); err != nil {
			return err
		}
	}
	settings := "[core]\nrepositoryformatversion = 1\nsplitindex = false\nuntrackedcache = false\nsafecrlf = false\n"
	if v.UsesSHA256() {
		settings += "[extensions]\nobjectformat = sha256\n"
	}
	objects := filepath.ToSlash(filepath.Join(v.CommonDir, "objects"))
	return errors.Join(
		os.WriteFile(filepath.Join(v.scratch, "config"), []byte(settings), 0o600),
		os.WriteFile(filepath.Join(v.scratch, "objects/info/alternates"), []byte(objects+"\n"), 0o600),
		copyIfThere(filepath.Join(v.CommonDir, "info/exclude"), filepath.Join(v.scratch, "info/exclude")),
	)
}

// copyIfThere keeps the file's time, by which git tells which entries of an index it can trust.
func copyIfThere(from, to string) error {
	source, err := os.OpenFile(from, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// UsesSHA256 is false for a repository that names its objects by SHA-1.
func (r *Repo) UsesSHA256() bool { return r.Setting("extensions.objectformat") == "sha256" }

// HeadOrEmpty is what the folder is compared with: its commit, or before the first, Git's empty tree.
func (r *Repo) HeadOrEmpty() string {
	return cmp.Or(r.Head, r.ObjectID("tree", 0, strings.NewReader("")))
}

// Close deletes its copies.
func (v *View) Close() { _ = os.RemoveAll(v.scratch) } // the system clears what stays

// Run runs a command, with these paths, if any, on its input. Whatever that writes stays in the View.
func (v *View) Run(ctx context.Context, paths []string, args ...string) ([]byte, error) {
	var input []byte
	for _, path := range paths {
		input = append(append(input, path...), 0)
	}
	return run(ctx, v.Folder, v.variables, input, args)
}

// List returns the paths that ls-files gives for these arguments, from the folder.
func (v *View) List(ctx context.Context, args ...string) ([]string, error) {
	out, err := v.Run(ctx, nil, append([]string{"ls-files", "-z"}, args...)...)
	return Fields(out), err
}

// Entry is one path of the index.
type Entry struct {
	// Path is relative to the view's folder, unless Entries was given --full-name.
	Path string
	// Info is its line for update-index --index-info.
	Info string
	// Unwatched is true if Git is told not to look at its file, as outside a sparse checkout.
	Unwatched bool
}

// IsSubmodule reports a link to another repository's commit.
func (e Entry) IsSubmodule() bool { return strings.HasPrefix(e.Info, "160000 ") }

// Entries lists the index.
func (v *View) Entries(ctx context.Context, args ...string) (entries []Entry, _ error) {
	lines, err := v.List(ctx, append([]string{"--stage", "-v"}, args...)...)
	for _, line := range lines {
		tag, info, _ := strings.Cut(line, " ")
		_, path, _ := strings.Cut(info, "\t")
		// S is skip-worktree, and any tag in lower case is assume-unchanged.
		entries = append(entries, Entry{Path: path, Info: info, Unwatched: tag == "S" || tag != strings.ToUpper(tag)})
	}
	return entries, err
}

// Ignored returns those of some paths that Git ignores, and that hold nothing which it tracks.
func (v *View) Ignored(ctx context.Context, paths []string) (map[string]bool, error) {
	var input []byte
	for _, path := range paths {
		input = append(input, "./"+path+"\x00"...) // so that a leading colon is no magic: this command refuses literal paths
	}
	out, err := run(ctx, v.Folder, append(slices.Clip(v.variables), "GIT_LITERAL_PATHSPECS=0"), input, []string{"check-ignore", "--no-index", "-z", "--stdin"})
	ignored := map[string]bool{}
	for _, path := range Fields(out) {
		ignored[strings.TrimPrefix(path, "./")] = true
	}
	if ExitCode(err) == 1 {
		return ignored, nil
	} else if err != nil {
		return nil, err
	}
	// check-ignore could leave these out itself, but it would go through the whole index for each path.
	tracked, err := v.List(ctx, "--cached")
	for path := range ignored {
		_, isFile := slices.BinarySearch(tracked, path)
		first, _ := slices.BinarySearch(tracked, path+"/")
		if isFile || (first < len(tracked) && strings.HasPrefix(tracked[first], path+"/")) {
			delete(ignored, path)
		}
	}
	return ignored, err
}

// Compare runs git diff on two files or folders, in a folder of ours, with nobody's settings.
func Compare(ctx context.Context, folder string, environment []string, args ...string) ([]byte, error) {
	variables := slices.Concat(environment, readVariables, noSettings, []string{"GIT_DIR=" + os.DevNull, "GIT_DIFF_OPTS="})
	out, err := run(ctx, folder, variables, nil, append([]string{"diff", "--no-index", "--no-ext-diff", "--no-renames"}, args...))
	if ExitCode(err) == 1 {
		return out, nil // they differ
	}
	return out, err
}
