package codex

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/tty"
)

// The sessions that Codex's own terminal runs. It calls a session's file a rollout.

const (
	// maxFiles is how many of the newest rollouts are listed.
	maxFiles = 20_000
	// originBytes is how far into a rollout its first prompt is looked for. That prompt's pictures come before it.
	originBytes = 32 << 20
	idLength    = 36
)

func (d driver) rollouts() string { return filepath.Join(home(d.machine), "sessions") }

// sessionOf returns the id that ends a rollout's name, or nothing.
func sessionOf(path string) string {
	name := strings.TrimSuffix(filepath.Base(path), ".jsonl")
	if id := name[max(len(name)-idLength, 0):]; strings.HasPrefix(name, "rollout-") && uuid.Validate(id) == nil {
		return id
	}
	return ""
}

// Files implements agent.Watcher.
func (d driver) Files() (files []agent.File) {
	for _, path := range newestRollouts(d.rollouts(), 3, maxFiles) {
		if info, err := os.Stat(path); err == nil && sessionOf(path) != "" {
			files = append(files, agent.File{SessionID: sessionOf(path), Path: path, ChangedAt: info.ModTime()})
		}
	}
	return files
}

// File implements agent.Watcher. All but the oldest ids say when they were made, and so which day's folder has the file.
func (d driver) File(sessionID string) string {
	id, err := uuid.Parse(sessionID)
	if err != nil {
		return ""
	}
	var paths []string
	if id.Version() == 7 {
		made := time.Unix(id.Time().UnixTime())
		for _, days := range []int{0, -1, 1} { // the time zone may have been another
			day := filepath.FromSlash(made.AddDate(0, 0, days).Format("2006/01/02"))
			paths = append(paths, newestRollouts(filepath.Join(d.rollouts(), day), 0, maxFiles)...)
		}
	} else {
		paths = newestRollouts(d.rollouts(), 3, maxFiles)
	}
	for _, path := range paths {
		if sessionOf(path) == sessionID {
			return path
		}
	}
	return ""
}

// Origin implements agent.Watcher. It reads only the first row of a session that a program began.
func (driver) Origin(path string) (origin agent.Origin) {
	_ = agent.ReadRows(path, 0, func(row gjson.Result, end int64) bool { // one that cannot be read has no prompt
		payload := row.Get("payload")
		switch kind := row.Get("type").Str; {
		case kind == "session_meta" && origin.Folder == "": // a fork may have its source's too
			origin.InTerminal = begunInTerminal(payload)
			origin.Folder = payload.Get("cwd").Str
			origin.StartedAt = payload.Get("timestamp").Time()
		case kind == "turn_context":
			origin.Model = payload.Get("model").Str
		case kind == "event_msg" && origin.Prompt == "":
			origin.Prompt = promptOf(payload)
		}
		return origin.InTerminal && (origin.Prompt == "" || origin.Model == "") && end < originBytes
	})
	return origin
}

// begunInTerminal goes by the originator: through the daemon, the source is that of any other client. A subagent's is an object.
func begunInTerminal(meta gjson.Result) bool {
	source := meta.Get("source")
	if purpose := meta.Get("thread_source").Str; source.IsObject() || (purpose != "" && purpose != "user") {
		return false
	}
	switch meta.Get("originator").Str {
	case "codex-tui":
		return true
	case "codex_cli_rs":
		return source.Str == "cli" || !source.Exists()
	default:
		return false
	}
}

// Holds implements agent.Watcher. Whichever process has a session loaded locks a file of its name, which outlives a kill.
func (d driver) Holds() (holds []agent.Hold) {
	for _, path := range lockedAmong(d.lockFiles()) {
		holds = append(holds, agent.Hold{SessionID: strings.TrimSuffix(filepath.Base(path), ".lock")})
	}
	return holds
}

// HoldsFolder implements agent.Watcher. A file that is there can be locked with no sign.
func (d driver) HoldsFolder() (folder string, changes bool) {
	return d.locksFolder(), len(d.lockFiles()) == 0
}

func (d driver) locksFolder() string { return filepath.Join(home(d.machine), "thread-writer-locks") }

func (d driver) lockFiles() (paths []string) {
	entries, _ := os.ReadDir(d.locksFolder()) // there is none before its first session
	for _, entry := range entries {
		if id, isLock := strings.CutSuffix(entry.Name(), ".lock"); isLock && uuid.Validate(id) == nil {
			paths = append(paths, filepath.Join(d.locksFolder(), entry.Name()))
		}
	}
	return paths
}

// TypedAt implements agent.Watcher. The daemon does not say which terminal has a session, so any in its folder counts.
func (driver) TypedAt(_ agent.Hold, folder string) (time.Time, bool) {
	return tty.TypedAt(tty.Running(program, folder)...)
}

// Reopen implements agent.Watcher.
func (driver) Reopen(sessionID string) []string { return []string{program, "resume", sessionID} }
