package workspace

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/protocol"
)

func twoMachines() (w Workspace) {
	for _, place := range [][2]string{{"server", "/code/app"}, {"laptop", "/code/app"}, {"laptop", "/code/app/web"}, {"server", "/code/api"}} {
		machine := Machine{EnvironmentID: place[0], EnvironmentLabel: place[0]}
		name := filepath.Base(place[1])
		w.Projects = append(w.Projects, Project{protocol.Project{ID: name, Title: name, WorkspaceRoot: place[1]}, machine})
		w.Threads = append(w.Threads, Thread{protocol.Thread{ID: "thread_" + place[0] + "-" + name, ProjectID: name, Title: "Fix " + name}, machine})
	}
	return w
}

func TestAFolderMeansItsInnermostProjectOnThisMachine(t *testing.T) {
	for folder, want := range map[string]string{
		"/code/app": "thread_laptop-app", "/code/app/src": "thread_laptop-app", "/code/app/web/src": "thread_laptop-web",
		"/code/apple": "thread_server-app", "/code/api": "thread_server-app",
	} {
		thread, err := twoMachines().LatestThread(Here{Folders: []string{folder}, EnvironmentIDs: []string{"laptop"}})
		require.NoError(t, err)
		assert.Equal(t, want, thread.ID, folder)
	}
	_, err := twoMachines().ProjectAround(Here{Folders: []string{"/code/api"}, EnvironmentIDs: []string{"laptop"}})
	assert.ErrorContains(t, err, "in no project")
	_, err = twoMachines().ProjectAround(Here{Folders: []string{"/code/app"}})
	assert.ErrorContains(t, err, "2 projects match", "a machine that does not know itself does not guess")
}

func TestANameMustBeUnique(t *testing.T) {
	for typed, want := range map[string]string{" FIX  web\r\n": "thread_laptop-web", "laptop-w": "thread_laptop-web", "fix api": "thread_server-api"} {
		thread, err := twoMachines().ThreadNamed(typed)
		require.NoError(t, err)
		assert.Equal(t, want, thread.ID)
	}
	_, err := twoMachines().ThreadNamed("Fix app")
	assert.ErrorContains(t, err, "2 threads match")
	project, err := twoMachines().ProjectNamed("Server:/code/app/")
	require.NoError(t, err)
	assert.Equal(t, "server", project.EnvironmentID)
}

func TestAnotherSpellingOfAProjectsFolderIsThatProject(t *testing.T) {
	w := twoMachines()
	folder := t.TempDir()
	w.Projects[1].WorkspaceRoot = filepath.Join(t.TempDir(), "App")
	require.NoError(t, os.Symlink(folder, w.Projects[1].WorkspaceRoot))
	thread, err := w.LatestThread(Here{Folders: []string{filepath.Join(folder, "src")}, EnvironmentIDs: []string{"laptop"}})
	require.NoError(t, err)
	assert.Equal(t, "thread_laptop-app", thread.ID)
}

func TestAWorktreeWhoseThreadHasGoneMeansNoOther(t *testing.T) {
	_, err := twoMachines().LatestThread(Here{Folders: []string{"/state/worktrees/app/fix"}, WorktreeRoots: []string{"/state/worktrees"}})
	assert.ErrorContains(t, err, "archived or gone")
}

func TestRecentThreadsAreEnoughOnlyWhereNoOlderOneCouldBeMeant(t *testing.T) {
	w := twoMachines()
	root := t.TempDir()
	w.Projects[1].WorkspaceRoot = root
	linked := filepath.Join(root, "trees", "fix")
	require.NoError(t, os.MkdirAll(linked, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(linked, ".git"), nil, 0o600))
	in := func(folder string) Here { return Here{Folders: []string{folder}, EnvironmentIDs: []string{"laptop"}} }

	assert.True(t, w.SettlesThread(in(root)))
	assert.False(t, w.SettlesThread(in(filepath.Join(linked, "src"))), "an older thread may work in that worktree")
	w.Threads[2].WorktreePath = &linked
	assert.True(t, w.SettlesThread(in(filepath.Join(linked, "src"))))
	w.Threads[1].Stale = true
	assert.False(t, w.SettlesThread(in(root)), "an older thread may be on a host that is awake")
	w.Threads = nil
	assert.False(t, w.SettlesThread(in(root)))
	assert.True(t, w.SettlesProject(in(root)))

	assert.True(t, twoMachines().SettlesName(" thread_laptop-web\n"))
	assert.False(t, twoMachines().SettlesName("Fix web"), "an older thread may have that title too")
}
