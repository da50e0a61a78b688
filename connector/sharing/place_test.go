package sharing_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/sharing"
)

func TestAFolderBelongsToTheProjectAroundItOrAroundItsWorktree(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	in := func(path string) string { return filepath.Join(root, filepath.FromSlash(path)) }
	for _, folder := range []string{"app/src", "app/inner", "app-secret", "claimant"} {
		require.NoError(t, os.MkdirAll(in(folder), 0o700))
	}
	for _, args := range [][]string{{"init", "-q"}, {"commit", "-q", "--allow-empty", "-m", "first"}, {"worktree", "add", "-q", "--detach", in("my tree")}} {
		git := exec.Command("git", append([]string{"-C", in("app"), "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
		git.Env = []string{"HOME=" + root}
		out, err := git.CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	marker, err := os.ReadFile(in("my tree/.git"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(in("claimant/.git"), marker, 0o600))
	require.NoError(t, os.Symlink(in("app-secret"), in("app/link")))

	shared := sharing.Settings{Projects: []string{in("app"), in("app/inner")}}
	for folder, want := range map[string]sharing.Place{
		"app":          {Project: in("app"), Folder: in("app")},
		"app/src":      {Project: in("app"), Folder: in("app/src")},
		"app/deleted":  {Project: in("app"), Folder: in("app/deleted")},
		"app/inner":    {Project: in("app/inner"), Folder: in("app/inner")},
		"my tree/deep": {Project: in("app"), Worktree: in("my tree"), Folder: in("my tree/deep")},
		"app-secret":   {},
		"app/link":     {},
		"claimant":     {},
		".":            {},
	} {
		got, found := shared.Locate(in(folder))
		assert.Equal(t, want, got, folder)
		assert.Equal(t, want.Project != "", found, folder)
	}
}
