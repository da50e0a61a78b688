package sharing

import (
	"io"
	"os"
	"path/filepath"
	"strings"
)

const maxPointerBytes = 8 << 10

// Place is where some folder lies among the shared ones.
type Place struct {
	// Project is the shared folder that it belongs to, and Worktree the root of that project's worktree around it, if any.
	Project, Worktree string
	// Folder is the folder itself, with its links resolved.
	Folder string
}

// Locate finds the nearest project that a folder is in, or in a worktree of.
func (s Settings) Locate(folder string) (place Place, shared bool) {
	if !filepath.IsAbs(folder) {
		return place, false
	}
	place.Folder = filepath.Clean(folder)
	if resolved, err := filepath.EvalSymlinks(folder); err == nil {
		place.Folder = resolved // one that has been deleted still has its history
	}
	for inner, around := "", place.Folder; around != inner; inner, around = around, filepath.Dir(around) {
		if s.Shares(around) {
			place.Project = around
			return place, true
		}
		if repository := repositoryOfWorktree(around); s.Shares(repository) {
			place.Project = repository
			place.Worktree = around
			return place, true
		}
	}
	return Place{}, false
}

// repositoryOfWorktree returns nothing unless the repository names the folder too, so no folder can claim one by itself.
func repositoryOfWorktree(folder string) string {
	marker := filepath.Join(folder, ".git")
	entry := pointer(marker, "gitdir: ")
	if entry == "" || pointer(filepath.Join(entry, "gitdir"), "") != marker {
		return ""
	}
	repository, _ := strings.CutSuffix(filepath.Dir(entry), filepath.FromSlash("/.git/worktrees"))
	return repository
}

// pointer follows a file of Git's that holds a path. It returns nothing for anything else.
func pointer(path, prefix string) string {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxPointerBytes)) // a part leads nowhere
	target := strings.TrimPrefix(strings.TrimRight(string(text), "\r\n"), prefix)
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(path), target)
	}
	resolved, _ := filepath.EvalSymlinks(target) // it is empty for what is not there
	return resolved
}
