package sharing_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/sharing"
)

func TestAFolderIsSharedAsItselfOrAsItsRepositories(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	t.Setenv("HOME", home)
	t.Chdir(home)
	for _, folder := range []string{"code/api/.git", "code/api/vendored/.git", "code/网站 2/.git", "code/.tool/.git", "code/notes", "secret/.git"} {
		require.NoError(t, os.MkdirAll(folder, 0o700))
	}
	require.NoError(t, os.Symlink(filepath.Join(home, "secret"), "code/link"))
	require.NoError(t, os.Symlink("code/api", "shortcut"))
	api, site := filepath.Join(home, "code", "api"), filepath.Join(home, "code", "网站 2")

	for typed, want := range map[string][]string{
		"code": {api, site}, " ~/code/ \n": {api, site}, "./code/api/": {api}, "shortcut": {api}, "code/notes": {filepath.Join(home, "code", "notes")},
	} {
		got, err := sharing.Resolve(typed)
		require.NoError(t, err, typed)
		assert.Equal(t, want, got, typed)
	}
	for _, typed := range []string{"", "missing", os.Args[0]} {
		_, err := sharing.Resolve(typed)
		assert.Error(t, err, typed)
	}

	var settings sharing.Settings
	require.NoError(t, settings.Share(site, api, site))
	assert.Equal(t, []string{api, site}, settings.Projects)
	require.NoError(t, os.RemoveAll(site))
	removed, err := settings.Unshare("code")
	require.NoError(t, err)
	assert.Equal(t, []string{api, site}, removed)
	_, err = settings.Unshare("code")
	assert.ErrorContains(t, err, "is not shared")
}
