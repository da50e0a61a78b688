package codex

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/agent"
)

type notebook struct {
	agent.Diary
	skips bool
	notes []string
	steps []agent.Step
}

func (n *notebook) note(words ...any) {
	n.notes = append(n.notes, strings.TrimSpace(fmt.Sprintln(words...)))
}
func (n *notebook) At(time.Time, bool) bool           { return !n.skips }
func (n *notebook) Set(s agent.Settings, mode string) { n.note("set", s.RuntimeMode, mode) }
func (n *notebook) Prompted(id, text string)          { n.note("prompted", id, text) }
func (n *notebook) EndTurn(state, cause string)       { n.note("ended", state, cause) }
func (n *notebook) Say(id, text string)               { n.note("said", id, text) }
func (n *notebook) Step(step agent.Step)              { n.steps = append(n.steps, step) }

func (n *notebook) fold(kind, payload string) *notebook {
	driver{}.Fold(gjson.Parse(`{"type":"`+kind+`","payload":`+payload+`}`), n)
	return n
}

func completed(item string) string {
	return `{"type":"item_completed","turn_id":"t","item":` + item + `}`
}

func TestRowsTellOfWordsAndEnds(t *testing.T) {
	for event, want := range map[string]string{
		completed(`{"type":"UserMessage","id":"u","client_id":"ours","content":[{"text":"hi"}]}`): "prompted ours hi",
		completed(`{"type":"AgentMessage","id":"m","content":[{"text":"a"},{"text":"b"}]}`):       "said " + itemKey("t", "m") + " ab",
		`{"type":"user_message","client_id":"ours","message":"hi"}`:                               "prompted ours hi",
		`{"type":"turn_aborted"}`:               "ended interrupted",
		`{"type":"task_complete","error":null}`: "ended completed",
		`{"type":"task_complete","error":{"message":"No.","codex_error_info":{"x":{"http_status_code":401}}}}`: "ended error " +
			"Codex's sign-in or key was refused: No.",
	} {
		assert.Equal(t, []string{want}, new(notebook).fold("event_msg", event).notes)
		assert.Empty(t, (&notebook{skips: true}).fold("event_msg", event).notes)
	}
}

func TestAStoredItemGivesTheStepsOfALiveOne(t *testing.T) {
	for stored, live := range map[string]string{
		`"CommandExecution","command":["/bin/bash","-lc","echo 'a'\nls\t$x"],"aggregated_output":"a","exit_code":0`: `"commandExecution",
			"command":"echo 'a'\nls\t$x","aggregatedOutput":"a","exitCode":0`,
		`"FileChange","changes":{"b":{"type":"update","unified_diff":"@@","move_path":"c"},"a":{"type":"add","content":"x"}}`: `"fileChange",
			"changes":[{"path":"a","kind":{"type":"add"},"diff":"x"},{"path":"b","kind":{"type":"update","move_path":"c"},"diff":"@@"}]`,
		`"McpToolCall","server":"s","tool":"t","error":{"message":"no"}`: `"mcpToolCall","server":"s","tool":"t","error":{"message":"no"}`,
	} {
		want := stepsOf(entryID(gjson.Parse(`{"turnId":"t"}`), "i"), gjson.Parse(`{"type":`+live+`}`))
		require.NotEmpty(t, want)
		for i := range want {
			want[i].Status = "completed"
		}
		assert.Equal(t, want, new(notebook).fold("event_msg", completed(`{"id":"i","status":"completed","type":`+stored+`}`)).steps)
	}
}

func TestAModeIsNeverShownNarrowerNorResumedWider(t *testing.T) {
	const writing = `"permission_profile":{"file_system":{"type":"restricted","entries":[{"access":"write","path":{"value":{"kind":%q}}}]}}`
	for settings, want := range map[string]string{
		`"on-request","sandbox_policy":{"type":"read-only"}`:                                    "approval-required",
		`"untrusted","sandbox_policy":{"type":"workspace-write"}`:                               "approval-required",
		`"never","sandbox_policy":{"type":"workspace-write"}`:                                   "full-access auto-accept-edits",
		`"never","sandbox_policy":{"type":"danger-full-access"}`:                                "full-access",
		`"untrusted","permission_profile":{"type":"disabled"}`:                                  "full-access approval-required",
		`"on-request","approvals_reviewer":"auto_review","sandbox_policy":{"type":"read-only"}`: "auto approval-required",
		`"on-request",` + fmt.Sprintf(writing, "project_roots"):                                 "auto-accept-edits",
		`"on-request",` + fmt.Sprintf(writing, "tmpdir"):                                        "approval-required",
	} {
		assert.Equal(t, []string{"set " + want}, new(notebook).fold("turn_context", `{"approval_policy":`+settings+`}`).notes, settings)
	}
}

func TestOnlyATerminalsOwnSessionsAreInATerminal(t *testing.T) {
	for meta, want := range map[string]bool{
		`{"originator":"codex-tui","source":"vscode","thread_source":"user"}`: true,
		`{"originator":"codex_cli_rs","source":"cli"}`:                        true,
		`{"originator":"codex-tui","source":{"subagent":"review"}}`:           false,
		`{"originator":"codex_exec","source":"exec"}`:                         false,
		`{"originator":"agentctl","source":"vscode"}`:                         false,
	} {
		assert.Equal(t, want, begunInTerminal(gjson.Parse(meta)), meta)
	}
}

func TestALockThatNobodyHasHoldsNothing(t *testing.T) {
	const id = "00000000-0000-7000-8000-000000000001"
	d := driver{machine: agent.Machine{Home: t.TempDir()}}
	folder := filepath.Join(home(d.machine), "thread-writer-locks")
	require.NoError(t, os.MkdirAll(folder, 0o700))
	lock := flock.New(filepath.Join(folder, id+".lock"))
	require.NoError(t, lock.Lock())
	assert.Equal(t, []agent.Hold{{SessionID: id}}, d.Holds())
	require.NoError(t, lock.Unlock())
	require.FileExists(t, lock.Path())
	assert.Empty(t, d.Holds())
}
