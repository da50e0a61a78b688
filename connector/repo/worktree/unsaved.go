package worktree

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentcontroller/connector/repo/checkpoint"
	"agentcontroller/connector/repo/git"
	"agentcontroller/connector/repo/review"
	"agentcontroller/connector/repo/ship"
	"agentcontroller/shared/protocol"
)

const (
	maxNamed = 20
	// maxDescribed bounds the files of one ignored folder that a token depends on.
	maxDescribed = 50_000
)

// Unsaved says what removing a worktree would lose. It only reads.
func Unsaved(ctx context.Context, repo *git.Repo) (*protocol.UnsavedWork, error) {
	list, err := review.Uncounted(ctx, repo, protocol.ScopeUncommitted)
	if err != nil {
		return nil, err
	}
	ignored, files, err := beyondReview(ctx, repo)
	if err != nil {
		return nil, err
	}
	digest := sha256.New()
	for _, name := range slices.Concat(ignored, files) {
		describe(digest, filepath.Join(repo.Folder, name))
	}
	for _, file := range list.Files {
		files = append(files, file.Path)
	}
	files = slices.Compact(slices.Sorted(slices.Values(files)))
	commits, err := unmerged(ctx, repo)
	if err != nil {
		return nil, err
	}
	work := &protocol.UnsavedWork{
		Files: ship.FirstNames(files, maxNamed), FileCount: len(files),
		Ignored: ship.FirstNames(ignored, maxNamed), IgnoredCount: len(ignored),
		Commits: ship.FirstNames(commits, maxNamed), CommitCount: len(commits),
	}
	if len(files)+len(ignored)+len(commits) > 0 {
		fmt.Fprintln(digest, repo.Folder, repo.Head, list.State, files, len(commits))
		work.Token = hex.EncodeToString(digest.Sum(nil)[:16])
	}
	return work, nil
}

// beyondReview finds what no list of changes has: ignored files, submodules that are checked out,
// what only the index holds, and files that Git was told to assume unchanged or to skip.
func beyondReview(ctx context.Context, repo *git.Repo) (ignored, files []string, _ error) {
	view, err := repo.View()
	if err != nil {
		return nil, nil, err
	}
	defer view.Close()
	if ignored, err = view.List(ctx, "--others", "--ignored", "--exclude-standard", "--directory"); err != nil {
		return nil, nil, err
	}
	// Git also names a folder that is not ignored itself, before all that is in it.
	all := slices.Clone(ignored)
	ignored = ignored[:0]
	for i, name := range all {
		isFolder := strings.HasSuffix(name, "/")
		onlyHolds := isFolder && i+1 < len(all) && strings.HasPrefix(all[i+1], name)
		if !onlyHolds && (!isFolder || !checkpoint.Generated(path.Base(name))) {
			ignored = append(ignored, name)
		}
	}
	out, err := view.Run(ctx, nil, "diff-index", "--cached", "--name-only", "-z", repo.HeadOrEmpty(), "--")
	if err != nil {
		return nil, nil, err
	}
	files = git.Fields(out)
	entries, err := view.Entries(ctx)
	for _, entry := range entries {
		place := filepath.Join(repo.Folder, entry.Path)
		if (entry.IsSubmodule() && git.IsTop(place)) || (entry.Unwatched && exists(place)) {
			files = append(files, entry.Path)
		}
	}
	return ignored, files, err
}

func exists(place string) bool {
	_, err := os.Lstat(place)
	return err == nil
}

// describe writes what changes when anything at or below a path does.
func describe(to io.Writer, root string) {
	described := 0
	_ = filepath.WalkDir(root, func(name string, entry fs.DirEntry, unreadable error) error { // it passes on no error
		if described++; described > maxDescribed {
			return filepath.SkipAll
		}
		fmt.Fprintf(to, "%q\n", name)
		if unreadable == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				fmt.Fprintln(to, info.Size(), info.ModTime().UnixNano())
			}
		}
		return nil
	})
}

// unmerged lists the subjects of the commits that the base lacks.
func unmerged(ctx context.Context, repo *git.Repo) ([]string, error) {
	base, err := repo.Base(ctx)
	if err != nil || repo.Head == "" {
		return nil, err
	}
	commits, err := repo.Commits(ctx, repo.Head, base.Refs()...)
	for i, commit := range commits {
		_, commits[i], _ = strings.Cut(commit, " ")
	}
	return commits, err
}
