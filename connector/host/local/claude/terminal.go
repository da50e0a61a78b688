package claude

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/tty"
	"agentcontroller/shared/protocol"
)

// The sessions that Claude Code's own terminal runs.

const (
	// terminalEntry is how the terminal signs its rows. We, T3 Code and scripts are other entry points.
	terminalEntry = "cli"
	// originBytes is how far into a file its first prompt is looked for.
	originBytes = 4 << 20
)

// Files implements agent.Watcher.
func (d driver) Files() (files []agent.File) {
	for _, folder := range d.sessionFolders() {
		entries, _ := os.ReadDir(folder) // what cannot be read is not shown
		for _, entry := range entries {
			id, isSession := strings.CutSuffix(entry.Name(), ".jsonl")
			if info, err := entry.Info(); err == nil && isSession && info.Mode().IsRegular() {
				files = append(files, agent.File{SessionID: id, Path: filepath.Join(folder, entry.Name()), ChangedAt: info.ModTime()})
			}
		}
	}
	return files
}

// Origin implements agent.Watcher.
func (driver) Origin(path string) agent.Origin {
	origin := agent.Origin{Model: ownDefault}
	_ = agent.ReadRows(path, 0, func(row gjson.Result, end int64) bool { // one that cannot be read has no prompt
		if row.Get("type").Str == "user" && !row.Get("isSidechain").Bool() {
			origin.InTerminal = row.Get("entrypoint").Str == terminalEntry
			origin.Folder = strings.Clone(row.Get("cwd").Str)
			origin.StartedAt = row.Get("timestamp").Time()
			origin.Prompt = promptOf(row)
		}
		return origin.Prompt == "" && end < originBytes
	})
	return origin
}

// Holds implements agent.Watcher. Each process keeps a file about itself, which outlives a kill.
func (d driver) Holds() (holds []agent.Hold) {
	folder, _ := d.HoldsFolder()
	entries, _ := os.ReadDir(folder) // there is none before its first session
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		self := readSelf(filepath.Join(folder, entry.Name()))
		hold := agent.Hold{
			SessionID: self.Get("sessionId").Str, Folder: self.Get("cwd").Str, PID: int(self.Get("pid").Int()),
			InTerminal: self.Get("entrypoint").Str == terminalEntry,
			Status:     statusOf(self), Since: time.UnixMilli(self.Get("statusUpdatedAt").Int()),
		}
		if hold.SessionID != "" && tty.Lives(hold.PID, self.Get("procStart").Str) {
			holds = append(holds, hold)
		}
	}
	return holds
}

// HoldsFolder implements agent.Watcher.
func (d driver) HoldsFolder() (folder string, changes bool) {
	return filepath.Join(home(d.machine), "sessions"), true
}

// readSelf reads again a file that is caught as it is written. Its session would otherwise seem to have been let go.
func readSelf(path string) gjson.Result {
	const tries, pause = 5, 2 * time.Millisecond
	for range tries {
		data, err := os.ReadFile(path)
		if err != nil || gjson.ValidBytes(data) {
			return gjson.ParseBytes(data)
		}
		time.Sleep(pause)
	}
	return gjson.Result{}
}

func statusOf(self gjson.Result) string {
	switch status := self.Get("status").Str; {
	case status == "waiting" && self.Get("waitingFor").Str == "dialog open":
		return agent.InMenu
	case status == "waiting" && self.Get("entrypoint").Str == terminalEntry: // another program's request is that program's to show
		return agent.Waiting
	case status == "idle", status == "shell":
		return agent.Idle
	default:
		return agent.Busy
	}
}

// TypedAt implements agent.Watcher.
func (driver) TypedAt(hold agent.Hold, _ string) (time.Time, bool) { return tty.TypedAt(hold.PID) }

// Reopen implements agent.Watcher.
func (driver) Reopen(sessionID string) []string { return []string{program, "--resume=" + sessionID} }

// Hook implements agent.Hooked.
func (driver) Hook(input gjson.Result, reply func(agent.Frame) error) (sessionID string, dialog agent.Dialog, ok bool) {
	if input.Get("hook_event_name").Str != hookEvent {
		return "", dialog, false
	}
	tool := input.Get("tool_name").Str
	// In the shape of a headless request.
	request := gjson.Parse(input.Get(`{tool_name,"input":tool_input,"description":tool_input.description,permission_suggestions}`).Raw)
	dialog = agent.Dialog{Blocker: blockerOf(request), Step: stepOf(tool, request.Get("input")), MayHide: input.Get("agent_id").Str != ""}
	if dialog.RequestKind == protocol.RequestCommand {
		dialog.Folder = input.Get("cwd").Str
	}
	if dialog.MayHide {
		dialog.Summary = strings.TrimSpace("A subagent asks. " + dialog.Summary)
	}
	dialog.Answer = func(answer agent.Answer) error {
		return reply(fields{"hookSpecificOutput": fields{"hookEventName": hookEvent, "decision": verdict(request, answer)}})
	}
	return input.Get("session_id").Str, dialog, true
}

// Advice implements agent.Hooked.
func (d driver) Advice() string {
	if commands, _ := UserSettings(d.machine).Hooks(); len(commands) > 0 { // settings that cannot be read run no hook
		return "Claude Code waits in its terminal."
	}
	return "Claude Code waits in its terminal. To answer from here, run agentctl hooks install on that machine."
}
