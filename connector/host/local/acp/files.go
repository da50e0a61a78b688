package acp

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// guardedNames hold hooks, plugins and rules: whoever changes them can have commands run unasked.
var guardedNames = []string{".git", ".gemini", ".opencode", ".claude", ".codex", "opencode.json", "opencode.jsonc", ".mcp.json"}

// areOrdinaryFiles reports whether there are paths, and all lead to a place in the folder that is not guarded.
// It reads the disk for symbolic links. A replay that finds them changed shows or hides one card, and allows nothing outside.
func areOrdinaryFiles(folder string, paths []string) bool {
	root, err := resolve(folder)
	if err != nil {
		return false
	}
	for _, path := range paths {
		// Cleaning a path would hide where ".." leads after a link.
		if path == "" || slices.Contains(namesIn(path), "..") {
			return false
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(folder, path)
		}
		target, err := resolve(path)
		if err != nil {
			return false
		}
		inside, err := filepath.Rel(root, target)
		if err != nil || !filepath.IsLocal(inside) || slices.ContainsFunc(namesIn(inside), isGuarded) {
			return false
		}
	}
	return len(paths) > 0
}

func namesIn(path string) []string { return strings.Split(filepath.ToSlash(path), "/") }

func isGuarded(name string) bool { return slices.Contains(guardedNames, strings.ToLower(name)) }

// resolve follows the links in a path whose end need not exist yet. A link that leads nowhere is an error.
func resolve(path string) (string, error) {
	parent := filepath.Dir(path)
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return filepath.EvalSymlinks(path)
	}
	parent, err := resolve(parent)
	if err != nil {
		return "", err
	}
	return filepath.Join(parent, filepath.Base(path)), nil
}

// writesPlan reports a call that changes only a Markdown file in a folder of plans, as agents do in plan mode.
func writesPlan(c *call) bool {
	files := c.files()
	return c.edits() && len(files) == 1 && filepath.Ext(files[0]) == ".md" && slices.Contains(namesIn(files[0]), "plans")
}
