package workspace

import (
	"fmt"
	"slices"
	"strings"

	"agentcontroller/cmd/agentctl/internal/cli"
)

// mostListed bounds the candidates that an error names.
const mostListed = 8

func folded(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }

// ThreadNamed takes an id, a title, or the start of either, in any case.
func (w Workspace) ThreadNamed(typed string) (Thread, error) {
	// Only a simulation has an id that another machine has too.
	if exact := where(w.Threads, func(t Thread) bool { return t.ID == strings.TrimSpace(typed) }); len(exact) > 0 {
		return exact[0], nil
	}
	name := folded(typed)
	found := firstMatches(w.Threads,
		func(t Thread) bool { return folded(t.Title) == name },
		func(t Thread) bool {
			id := strings.ToLower(t.ID)
			return strings.HasPrefix(id, name) || strings.HasPrefix(id, "thread_"+name) || strings.HasPrefix(folded(t.Title), name)
		},
	)
	if len(found) == 0 {
		return Thread{}, fmt.Errorf("there is no thread %q. Run agentctl threads to see them", typed)
	}
	return only(found, typed, "threads", func(t Thread) string { return fmt.Sprintf("%s  %q on %s", t.ID, t.Title, t.EnvironmentLabel) })
}

// SettlesName reports whether no older thread could change what ThreadNamed returns, which only a whole id ensures.
func (w Workspace) SettlesName(typed string) bool {
	return slices.ContainsFunc(w.Threads, func(t Thread) bool { return t.ID == strings.TrimSpace(typed) })
}

// ProjectNamed takes an id, a title or a folder. As MACHINE:NAME, it looks only on that machine.
func (w Workspace) ProjectNamed(typed string) (Project, error) {
	name := folded(typed)
	found := where(w.Projects, func(p Project) bool {
		rest := strings.TrimPrefix(name, folded(p.EnvironmentLabel)+":")
		return !p.retired() && (rest == folded(p.ID) || rest == folded(p.Title) || strings.TrimRight(rest, `/\`) == folded(p.WorkspaceRoot))
	})
	if len(found) == 0 {
		return Project{}, fmt.Errorf("there is no project %q.%s", typed, w.projectChoices())
	}
	return only(found, typed, "projects", Project.fullName)
}

func (p Project) fullName() string { return p.EnvironmentLabel + ":" + p.WorkspaceRoot }

func (w Workspace) projectChoices() string {
	const advice = " Share a folder with agentctl project add DIR"
	usable := where(w.Projects, func(p Project) bool { return !p.retired() })
	if len(usable) == 0 {
		return advice
	}
	return advice + ", or give --project one of these:" + listed(usable, Project.fullName)
}

// firstMatches returns what the first test that finds anything finds.
func firstMatches[T any](items []T, tests ...func(T) bool) []T {
	for _, test := range tests {
		if found := where(items, test); len(found) > 0 {
			return found
		}
	}
	return nil
}

func only[T any](found []T, typed, kind string, name func(T) string) (none T, _ error) {
	if len(found) > 1 {
		return none, fmt.Errorf("%d %s match %q. Name one of these:%s", len(found), kind, typed, listed(found, name))
	}
	return found[0], nil
}

func listed[T any](items []T, name func(T) string) (lines string) {
	for _, item := range items[:min(len(items), mostListed)] {
		lines += "\n  " + cli.OneLine(name(item))
	}
	if len(items) > mostListed {
		lines += fmt.Sprintf("\n  and %d more", len(items)-mostListed)
	}
	return lines
}
