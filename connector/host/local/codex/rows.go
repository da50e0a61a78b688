package codex

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/syntax"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/rpc"
	"agentcontroller/shared/protocol"
)

// What the rows of a rollout mean. They tell what the live stream does, under other names.

// FolderOf implements agent.Watcher.
func (driver) FolderOf(row gjson.Result) string {
	if row.Get("type").Str != "turn_context" {
		return ""
	}
	return row.Get("payload.cwd").Str
}

// Fold implements agent.Watcher.
func (driver) Fold(row gjson.Result, diary agent.Diary) {
	if !diary.At(row.Get("timestamp").Time(), false) {
		return
	}
	switch row.Get("type").Str {
	case "turn_context":
		diary.Set(storedSettings(row.Get("payload")))
	case "event_msg":
		foldEvent(row, diary)
	}
}

func foldEvent(row gjson.Result, diary agent.Diary) {
	event := row.Get("payload")
	switch event.Get("type").Str {
	case "thread_settings_applied":
		diary.Set(storedSettings(event.Get("thread_settings")))
	case "task_started":
		diary.Set(agent.Settings{InteractionMode: interactionOf(event.Get("collaboration_mode_kind"))}, "")
		diary.BeginTurn(event.Get("turn_id").Str)
	case "task_complete":
		if failure := event.Get("error"); failure.IsObject() {
			noteLimit(failure, diary)
			diary.EndTurn(protocol.TurnError, cmp.Or(explain(failure), noCause))
		} else {
			diary.EndTurn(protocol.TurnCompleted, "")
		}
	case "token_count":
		diary.Count(totalsOf(event.Get("info")))
		diary.Allow(allowancesOf(event.Get("rate_limits")))
	case "turn_aborted":
		diary.EndTurn(protocol.TurnInterrupted, "")
	case "item_completed":
		foldItem(event, diary)
	// An older rollout has these in place of items, with no ids.
	case "user_message":
		diary.Prompted(cmp.Or(event.Get("client_id").Str, protocol.Key(row.Raw)), promptOf(event))
	case "agent_message":
		diary.Say(protocol.Key(row.Raw), event.Get("message").Str)
	}
}

func foldItem(event gjson.Result, diary agent.Diary) {
	stored := event.Get("item")
	id := itemKey(event.Get("turn_id").Str, stored.Get("id").Str)
	switch stored.Get("type").Str {
	case "UserMessage":
		diary.Prompted(cmp.Or(stored.Get("client_id").Str, id), promptOf(event))
	case "AgentMessage":
		if text := strings.Join(texts(stored.Get("content.#.text")), ""); strings.TrimSpace(text) != "" {
			diary.Say(id, text)
		}
	case "Plan":
		diary.Step(agent.Step{ID: id, Kind: protocol.EntryPlan, Text: stored.Get("text").Str})
	default:
		for _, step := range stepsOf(id, asLive(stored)) {
			step.Status = new(item).endedAs(stored.Get("status").Str)
			if step.Status == protocol.StepDeclined {
				step.ExitCode = nil // Codex makes one up
			}
			diary.Step(step)
		}
	}
}

// promptOf returns the user's words, if an event has any.
func promptOf(event gjson.Result) string {
	switch {
	case event.Get("type").Str == "user_message":
		return event.Get("message").Str
	case event.Get("item.type").Str == "UserMessage":
		return lines(texts(event.Get("item.content.#.text"))...)
	default:
		return ""
	}
}

// asLive gives a stored item the shape that stepsOf reads.
func asLive(stored gjson.Result) gjson.Result {
	live := rpc.Fields{}
	for name, value := range stored.Map() {
		live[name] = json.RawMessage(value.Raw)
	}
	if kind := stored.Get("type").Str; kind != "" {
		live["type"] = strings.ToLower(kind[:1]) + kind[1:]
	}
	names := map[string]string{"aggregated_output": "aggregatedOutput", "exit_code": "exitCode", "parsed_cmd": "commandActions"}
	for from, to := range names {
		live[to] = live[from]
		delete(live, from)
	}
	live["command"] = commandLine(texts(stored.Get("command")))
	live["changes"] = liveChanges(stored.Get("changes").Map())
	return parsed(live)
}

// commandLine gives a shell's script as it is, as unwrap does.
func commandLine(words []string) string {
	if len(words) == 3 && host.SystemShell().MatchString(words[0]+" "+words[1]+" ") {
		return words[2]
	}
	for i, word := range words {
		if quoted, err := syntax.Quote(word, syntax.LangBash); err == nil {
			words[i] = quoted
		}
	}
	return strings.Join(words, " ")
}

// liveChanges sorts by path as the live stream does, since a file's place is part of its step's id.
func liveChanges(byPath map[string]gjson.Result) (changes []rpc.Fields) {
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		stored := byPath[path]
		changes = append(changes, rpc.Fields{
			"path": path,
			"diff": cmp.Or(stored.Get("unified_diff").Str, stored.Get("content").Str),
			"kind": rpc.Fields{"type": stored.Get("type").Str, "move_path": stored.Get("move_path").Str},
		})
	}
	return changes
}

// parsed returns nothing for fields of which one is cut short.
func parsed(fields rpc.Fields) gjson.Result {
	data, err := json.Marshal(fields)
	if err != nil {
		return gjson.Result{}
	}
	return gjson.ParseBytes(data)
}
