package agents

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"agentcontroller/shared/protocol"
)

// threadIn finds the one thread whose turn runs in the nearest project or worktree around a folder.
// It never looks further out: an idle worktree inside a busy project is not that project's agent.
func threadIn(folder string, records []protocol.Record) (string, *trouble) {
	places := runningByPlace(records)
	known := map[string]os.FileInfo{}
	for place := range places {
		if info, err := os.Stat(place); err == nil && filepath.IsAbs(place) {
			known[place] = info
		}
	}
	for _, around := range outwards(folder) {
		var running []string
		found := false
		for place, info := range known {
			// This sees through links, and through letter case where the disk ignores it.
			if os.SameFile(info, around) {
				found = true
				running = append(running, places[place]...)
			}
		}
		switch {
		case len(running) == 1:
			return running[0], nil
		case len(running) > 1:
			return "", &trouble{
				Code:    codeAmbiguous,
				Passing: true,
				Message: fmt.Sprintf("%d threads are running in %s, and nothing tells which of them is calling.", len(running), folder),
			}
		case found:
			return "", &trouble{Code: codeNoThread, Passing: true, Message: fmt.Sprintf("No thread has a running turn in %s.", folder)}
		}
	}
	return "", &trouble{Code: codeNoThread, Passing: true, Message: fmt.Sprintf("%s is in no project or worktree that the connector knows.", folder)}
}

// runningByPlace has an entry for every project and worktree, busy or not.
func runningByPlace(records []protocol.Record) map[string][]string {
	places := map[string][]string{}
	roots := map[string]string{}
	for _, record := range records {
		if project := record.Project; project != nil {
			roots[project.ID] = project.WorkspaceRoot
			places[project.WorkspaceRoot] = nil
		}
	}
	for _, record := range records {
		thread := record.Thread
		if thread == nil {
			continue
		}
		place := thread.Folder(roots[thread.ProjectID])
		running := places[place]
		if thread.Runs() {
			running = append(running, thread.ID)
		}
		places[place] = running
	}
	return places
}

// outwards lists a folder and those around it, as they really lie on the disk.
func outwards(folder string) (folders []os.FileInfo) {
	path, err := filepath.EvalSymlinks(folder)
	if err != nil || !filepath.IsAbs(path) {
		return nil
	}
	for inner := ""; path != inner; inner, path = path, filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil {
			folders = append(folders, info)
		}
	}
	return folders
}

// threadNamed returns a thread and the folder that it works in, or nil.
func threadNamed(id string, records []protocol.Record) (*protocol.Thread, string) {
	at := slices.IndexFunc(records, func(r protocol.Record) bool { return r.Thread != nil && r.Thread.ID == id })
	if at < 0 {
		return nil, ""
	}
	thread := records[at].Thread
	root := ""
	for _, record := range records {
		if record.Project != nil && record.Project.ID == thread.ProjectID {
			root = record.Project.WorkspaceRoot
		}
	}
	return thread, thread.Folder(root)
}
