package codex

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/shared/protocol"
)

// stepsOf describes an item for the transcript. A patch has a step for each file, and a message has none.
func stepsOf(id string, item gjson.Result) []agent.Step {
	step := agent.Step{ID: id, Kind: protocol.EntryStep}
	switch item.Get("type").Str {
	case "commandExecution":
		step = commandStep(id, item)
	case "fileChange":
		return patchSteps(id, item)
	case "mcpToolCall":
		step.Text = describeTool(item.Get("server").Str, item.Get("tool").Str, item.Get("arguments"))
		step.Output = cmp.Or(item.Get("error.message").Str, lines(texts(item.Get("result.content.#.text"))...))
	case "webSearch":
		step.Text = lines("Search the web", item.Get("query").Str)
		step.Searching = true
	case "imageView":
		step.Text = "Look at " + item.Get("path").Str
		step.Searching = true
	case "imageGeneration":
		step.Text = "Make a picture"
	case "sleep":
		step.Text = "Wait"
	case "contextCompaction":
		step.Text = "Shorten the conversation"
	default:
		return nil
	}
	return []agent.Step{step}
}

func commandStep(id string, item gjson.Result) agent.Step {
	actions := texts(item.Get("commandActions.#.type"))
	step := agent.Step{
		ID:        id,
		Kind:      protocol.EntryCommand,
		Text:      host.Unwrap(item.Get("command").Str),
		Output:    item.Get("aggregatedOutput").Str,
		Searching: len(actions) > 0 && !slices.Contains(actions, "unknown"),
	}
	if code := item.Get("exitCode"); code.Type == gjson.Number {
		step.ExitCode = new(int(code.Int()))
	}
	return step
}

// describeTool gives a tool's name, and then its input.
func describeTool(server, tool string, input gjson.Result) string {
	return lines(server+": "+tool, strings.TrimSpace(input.Get("@pretty").Raw))
}

func patchSteps(id string, item gjson.Result) (steps []agent.Step) {
	for i, c := range changesOf(item) {
		steps = append(steps, agent.Step{ID: id + "-" + strconv.Itoa(i), Kind: protocol.EntryFileChange, Text: lines(c.name(), c.hunks)})
	}
	return steps
}

// change is what a patch does to one file. A new file has no from, and a deleted one no to.
type change struct{ from, to, hunks string }

func changesOf(item gjson.Result) (changes []change) {
	for _, entry := range item.Get("changes").Array() {
		path := entry.Get("path").Str
		// For a new or a deleted file, this is its whole text.
		diff := entry.Get("diff").Str
		switch movedTo := entry.Get("kind.move_path").Str; {
		case entry.Get("kind.type").Str == "add":
			changes = append(changes, change{to: path, hunks: agent.Diff("", diff)})
		case entry.Get("kind.type").Str == "delete":
			changes = append(changes, change{from: path, hunks: agent.Diff(diff, "")})
		case movedTo != "":
			changes = append(changes, change{from: path, to: movedTo, hunks: strings.TrimSuffix(diff, "\n\nMoved to: "+movedTo)})
		default:
			changes = append(changes, change{from: path, to: path, hunks: diff})
		}
	}
	return changes
}

func (c change) name() string {
	switch {
	case c.to == "":
		return c.from + " (deleted)"
	case c.from != "" && c.from != c.to:
		return c.from + " → " + c.to
	default:
		return c.to
	}
}

// paths has both ends of a move.
func (c change) paths() string {
	if c.from == c.to {
		return c.to
	}
	return lines(c.from, c.to)
}

// unified is the change with the lines that name its file.
func (c change) unified() string {
	return "--- " + cmp.Or(c.from, "/dev/null") + "\n+++ " + cmp.Or(c.to, "/dev/null") + "\n" + c.hunks
}
