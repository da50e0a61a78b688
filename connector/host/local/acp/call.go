package acp

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/agent"
	"agentcontroller/shared/protocol"
)

// call is what is known of one use of a tool. Each update brings only some of its fields.
type call struct {
	id, kind, title string
	input           gjson.Result
	paths           []string
	changes         []change

	asked bool
	// verdict is the status of a call whose request was not allowed.
	verdict string
	over    bool
}

// change is what a call does to one file.
type change struct{ path, diff string }

// merge takes the fields that an update has.
func (c *call) merge(update gjson.Result) {
	c.kind = cmp.Or(update.Get("kind").Str, c.kind)
	c.title = cmp.Or(update.Get("title").Str, c.title)
	if input := update.Get("rawInput"); len(input.Map()) > 0 {
		c.input = input
	}
	if paths := stringsOf(update.Get("locations.#.path")); len(paths) > 0 {
		c.paths = paths
	}
	var changes []change
	for _, diff := range update.Get(`content.#(type=="diff")#`).Array() {
		changes = append(changes, change{path: diff.Get("path").Str, diff: agent.Diff(diff.Get("oldText").Str, diff.Get("newText").Str)})
	}
	if len(changes) > 0 {
		c.changes = changes
	}
}

func stringsOf(list gjson.Result) (texts []string) {
	for _, item := range list.Array() {
		texts = append(texts, item.String())
	}
	return texts
}

func (c *call) runs() bool  { return c.kind == "execute" }
func (c *call) edits() bool { return c.kind == "edit" || c.kind == "delete" || c.kind == "move" }
func (c *call) reads() bool { return c.kind == "read" || c.kind == "search" }

// command is the whole command. Gemini CLI has it only in the title.
func (c *call) command() string {
	command := c.input.Get("command")
	if command.IsArray() {
		return shellLine(stringsOf(command))
	}
	return cmp.Or(command.Str, c.title)
}

// files lists every path that the call names.
func (c *call) files() []string {
	files := slices.Clone(c.paths)
	for _, changed := range c.changes {
		if !slices.Contains(files, changed.path) {
			files = append(files, changed.path)
		}
	}
	return files
}

// diff names each file before its changes, if there are several.
func (c *call) diff() string {
	if len(c.changes) == 0 {
		return c.input.Get("diff").Str
	}
	var whole strings.Builder
	for _, changed := range c.changes {
		if len(c.changes) > 1 {
			whole.WriteString("--- " + changed.path + "\n+++ " + changed.path + "\n")
		}
		whole.WriteString(changed.diff)
	}
	return whole.String()
}

func (c *call) fileNames() string { return cmp.Or(strings.Join(c.files(), ", "), c.title) }

func (s *session) stepOf(c *call) agent.Step {
	step := agent.Step{ID: s.launch.RunID + ":call:" + c.id, Kind: protocol.EntryStep, Text: cmp.Or(c.title, c.kind), Searching: c.reads()}
	switch {
	case c.runs():
		step.Kind = protocol.EntryCommand
		step.Text = c.command()
	case c.edits():
		step.Kind = protocol.EntryFileChange
		step.Text = strings.TrimSuffix(c.fileNames()+"\n"+c.diff(), "\n")
	}
	return step
}

// callFor returns the turn's call with this id. A new one ends the message before it.
func (s *session) callFor(id string) *call {
	if s.turn.calls[id] == nil {
		s.endMessage()
		s.turn.calls[id] = &call{id: id}
	}
	return s.turn.calls[id]
}

func (s *session) hearCall(update gjson.Result) {
	c := s.callFor(update.Get("toolCallId").Str)
	if c.over {
		return
	}
	c.merge(update)
	status := update.Get("status").Str
	if s.program == openCode && status == "pending" {
		// It has only the tool's name so far.
		return
	}
	if todos := c.input.Get("todos"); todos.IsArray() && c.kind == "other" {
		s.showChecklist(todos)
		return
	}
	step := s.stepOf(c)
	over := status == "completed" || status == "failed"
	// Until a call is under way, its content describes it, and is no output.
	if over || (status == "in_progress" && update.Get("sessionUpdate").Str == "tool_call_update") {
		step.Output = outputOf(update)
	}
	step.ExitCode = exitCodeOf(update)
	if s.program == geminiCLI && c.runs() && over {
		step.Output, step.ExitCode = readGeminiResult(step.Output)
	}
	if over {
		step.Status = s.endingOf(c, status, step.ExitCode)
	}
	s.thread.Step(step)

	if status == "completed" || step.ExitCode != nil || (!over && step.Output != "") {
		s.hearActed(c, update)
	}
	if over {
		s.withdrawRequests(func(r *request) bool { return r.subject.id == c.id })
		*c = call{id: c.id, over: true}
	}
}

// hearActed takes note of a call that has certainly done its work, or begun to.
func (s *session) hearActed(c *call, update gjson.Result) {
	if s.planning() && writesPlan(c) {
		s.turn.planFile = cmp.Or(update.Get(`content.#(type=="diff").newText`).Str, c.input.Get("content").Str, s.turn.planFile)
		return
	}
	s.judge(c)
}

func (s *session) endingOf(c *call, status string, exitCode *int) string {
	switch {
	case status == "failed" && c.verdict != "":
		return c.verdict
	case exitCode != nil && *exitCode == 0 && status == "completed":
		return protocol.StepCompleted
	case s.turn.cancelled && (c.runs() || status == "failed"):
		// Both programs call a command completed that they have killed.
		return protocol.StepInterrupted
	case status == "failed" || exitCode != nil:
		return protocol.StepFailed
	default:
		return protocol.StepCompleted
	}
}

func outputOf(update gjson.Result) string {
	var texts []string
	for _, block := range update.Get(`content.#(type=="content")#.content`).Array() {
		texts = append(texts, textOf(block))
	}
	raw := update.Get("rawOutput")
	return cmp.Or(strings.Join(texts, "\n"), raw.Get("output").Str, raw.Str)
}

// exitCodeOf looks where agents put it, since ACP has no field for it.
func exitCodeOf(update gjson.Result) *int {
	for _, path := range []string{"rawOutput.metadata.exit", "rawOutput.exit_code", "rawOutput.exitCode"} {
		if code := update.Get(path); code.Type == gjson.Number {
			return new(int(code.Int()))
		}
	}
	return nil
}
