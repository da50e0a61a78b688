package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"agentcontroller/shared/model/schedule"
)

// Here is where a command was typed.
type Here struct {
	// Folders spell the working folder, with and without its links.
	Folders []string
	// EnvironmentIDs are this machine's, as far as its state folders say.
	EnvironmentIDs []string
	// WorktreeRoots are where this machine keeps the worktrees of threads.
	WorktreeRoots []string
}

func (h Here) within(root string) bool {
	return filepath.IsAbs(root) && slices.ContainsFunc(h.Folders, func(folder string) bool {
		rest, err := filepath.Rel(root, folder)
		return (err == nil && filepath.IsLocal(rest)) || withinOnDisk(root, folder)
	})
}

// withinOnDisk sees through another spelling of root, such as the other letter case that macOS allows.
func withinOnDisk(root, folder string) bool {
	wanted, err := os.Stat(root)
	if err != nil {
		return false
	}
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if found, err := os.Stat(folder); err == nil && os.SameFile(wanted, found) {
			return true
		}
	}
	return false
}

// mayBeHere keeps a folder on another machine from passing for ours, wherever we know which machine we are.
func (w Workspace) mayBeHere(here Here) func(Machine) bool {
	ours := func(m Machine) bool { return slices.Contains(here.EnvironmentIDs, m.EnvironmentID) }
	known := slices.ContainsFunc(w.Projects, func(p Project) bool { return ours(p.Machine) })
	return func(m Machine) bool { return !known || ours(m) }
}

func (w Workspace) worktreeThreads(here Here) []Thread {
	local := w.mayBeHere(here)
	return where(w.Threads, func(t Thread) bool { return t.WorktreePath != nil && local(t.Machine) && here.within(*t.WorktreePath) })
}

// inWorktree reports a folder that could be some thread's own: one of our worktrees, or any other that Git has linked.
func (h Here) inWorktree() bool {
	return slices.ContainsFunc(h.WorktreeRoots, h.within) || slices.ContainsFunc(h.Folders, func(folder string) bool {
		for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
			if info, err := os.Lstat(filepath.Join(folder, ".git")); err == nil && !info.IsDir() {
				return true
			}
		}
		return false
	})
}

// SettlesProject reports whether no older thread could change what ProjectAround returns.
func (w Workspace) SettlesProject(here Here) bool {
	return len(w.worktreeThreads(here)) > 0 || !here.inWorktree()
}

// SettlesThread is the same for LatestThread. A thread whose host is away would yield to an older one.
func (w Workspace) SettlesThread(here Here) bool {
	latest, err := w.LatestThread(here)
	return err == nil && !latest.Stale && w.SettlesProject(here)
}

// projectsAround returns the innermost project that has the folder. There are several if machines have the same path.
func (w Workspace) projectsAround(here Here) []Project {
	local := w.mayBeHere(here)
	around := where(w.Projects, func(p Project) bool { return local(p.Machine) && here.within(p.WorkspaceRoot) })
	deepest := 0
	for _, p := range around {
		deepest = max(deepest, len(p.WorkspaceRoot))
	}
	return where(around, func(p Project) bool { return len(p.WorkspaceRoot) == deepest })
}

// LatestThread is that of the worktree or the project around the folder. Outside any, it is the most recent of all.
func (w Workspace) LatestThread(here Here) (Thread, error) {
	if own := w.worktreeThreads(here); len(own) > 0 {
		return own[0], nil
	}
	if slices.ContainsFunc(here.WorktreeRoots, here.within) {
		return Thread{}, errors.New("the thread of this worktree is archived or gone. Name another with --thread")
	}
	around := w.projectsAround(here)
	at := slices.IndexFunc(w.Threads, func(t Thread) bool {
		_, scheduled := schedule.OfThread(t.ID)
		return !scheduled && !t.retired() && (len(around) == 0 || slices.ContainsFunc(around, func(p Project) bool { return p.has(t) }))
	})
	switch {
	case at >= 0:
		return w.Threads[at], nil
	case len(around) > 0:
		return Thread{}, fmt.Errorf("the project %q has no thread yet. Start one with agentctl new, or name another with --thread", around[0].Title)
	default:
		return Thread{}, errors.New("there is no thread yet. Start one with agentctl new")
	}
}

// ProjectAround is the project of the worktree or the folder. A simulation's one project stands for any folder.
func (w Workspace) ProjectAround(here Here) (Project, error) {
	if own := w.worktreeThreads(here); len(own) > 0 {
		return w.ProjectOf(own[0]), nil
	}
	if around := w.projectsAround(here); len(around) > 0 {
		return only(around, here.Folders[0], "projects", Project.fullName)
	}
	if usable := where(w.Projects, func(p Project) bool { return !p.retired() }); len(usable) == 1 && usable[0].Simulated {
		return usable[0], nil
	}
	return Project{}, fmt.Errorf("this folder is in no project.%s", w.projectChoices())
}
