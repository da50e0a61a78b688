package dialect

import (
	"slices"
)

// verbOf says in one word what an agent does, from the names of its newest step and the files that its turn has changed.
func verbOf(changedFiles []string, names ...string) string {
	slices.Sort(changedFiles)
	for _, name := range names {
		switch name {
		case "turn.plan.updated", "todo_list", "command_execution", "execute", "Terminal":
			return "solving"
		case "web_search", "file_search", "read", "search", "Read file", "Find", "Grep":
			return "searching"
		case "write", "move", "delete":
			return "shaping"
		case "file_change", "edit":
			if len(slices.Compact(changedFiles)) > 1 {
				return "weaving"
			}
		}
	}
	return ""
}
