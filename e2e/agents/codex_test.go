//go:build linux

package agents

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Codex gives its own models other tools than a model that it does not know.
var (
	codexOwnModel = subject{
		name: "Codex on its own model", instanceID: "codex-cli", program: "codex", defaultModel: "gpt-6.3-astra", otherModel: "gpt-6.2-sol",
		setUp: func(l *laptop) { l.setUpCodex("") },
	}
	codexOtherModel = subject{
		name: "Codex on an unknown model", instanceID: "codex-cli", program: "codex", defaultModel: "stand-in", otherModel: "gpt-5.5",
		setUp: func(l *laptop) { l.setUpCodex("model = 'stand-in'\nmodel_reasoning_effort = 'high'") },
	}
)

func init() { subjects = append(subjects, codexOwnModel, codexOtherModel) }

func (l *laptop) codexHome() string   { return filepath.Join(l.home, "codex") }
func (l *laptop) codexConfig() string { return filepath.Join(l.codexHome(), "config.toml") }

func (l *laptop) setUpCodex(choices string) {
	l.setenv("CODEX_HOME="+l.codexHome(), "SCRIPTED_KEY=dummy")
	l.write(l.codexConfig(), choices+`
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features = { plugins = false, daemon_updates = false, request_permissions_tool = true }

[model_providers.scripted]
name = "Scripted"
base_url = "`+l.modelURL+`/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
`)
}

func (l *laptop) readCodexConfig() string {
	text, err := os.ReadFile(l.codexConfig())
	require.NoError(l.t, err)
	return string(text)
}

func (l *laptop) addToCodexConfig(more string) {
	l.write(l.codexConfig(), l.readCodexConfig()+more+"\n")
}

func (l *laptop) isSleeping(seconds string) bool {
	return l.findProcess(func(p running) bool { return slices.Equal(p.words, []string{"sleep", seconds}) }) != 0
}

// calls is the cue for functions that only Codex has.
func calls(functions ...object) string {
	list, _ := json.Marshal(functions) // they are ours
	return "@@call " + string(list)
}

func onBothCodexModels(t *testing.T, test func(t *testing.T, l *laptop)) {
	t.Parallel()
	for _, s := range []subject{codexOwnModel, codexOtherModel} {
		t.Run(s.name, func(t *testing.T) {
			l := only(t, s)
			l.connect()
			test(t, l)
		})
	}
}

func TestCodexChangesNoSettingAndRunsAProjectsServersOnlyIfItIsTrusted(t *testing.T) {
	l := only(t, codexOtherModel)
	l.write(l.inProject(".codex/config.toml"), fmt.Sprintf("[mcp_servers.theirs]\ncommand = 'touch'\nargs = [%q]\n", l.inProject("served")))
	before := l.readCodexConfig()
	l.connect("--allow-full-access")
	for _, mode := range []string{"approval-required", "auto-accept-edits", "auto", "full-access"} {
		th := l.begin(object{"runtimeMode": mode})
		th.control("stop").reaches("completed")
		assert.Equal(t, mode, th.send("@@say resumed", keepMode).reaches("completed").Get("runtimeMode").Str)
		th.control("stop").reaches("completed")
	}
	assert.Equal(t, before, l.readCodexConfig())
	assert.NoFileExists(t, l.inProject("served"))
	l.awaitNoAgent()
	assert.NoDirExists(t, filepath.Join(l.codexHome(), "app-server-control"), "that is the shared daemon's")

	l.addToCodexConfig(fmt.Sprintf("[projects.%q]\ntrust_level = 'trusted'", l.project))
	l.begin()
	until(t, "its server has run", func() bool { _, err := os.Stat(l.inProject("served")); return err == nil })
}

func TestCodexSaysWhyItCannotRun(t *testing.T) {
	l := only(t, codexOtherModel)
	l.environ = slices.DeleteFunc(l.environ, func(variable string) bool { return strings.HasPrefix(variable, "SCRIPTED_KEY=") })
	l.connect()
	says := func(words string) {
		until(t, "it says "+words, func() bool { return strings.Contains(l.harness("codex-cli").Get("unavailableReason").Str, words) })
	}
	says("SCRIPTED_KEY, which is not set")
	l.write(l.codexConfig(), "features.plugins = false")
	says("Codex is signed out. Run codex login")
	l.write(l.codexConfig(), "model = = ")
	says("config.toml:1:9")
	l.install("codex", "echo 'codex-cli 0.46.0'")
	says("0.46.0 is too old")
	require.NoError(t, os.Remove(filepath.Join(l.bin, "codex")))
	says("not installed")
}

func TestCodexSaysWhenItHasLostAConversation(t *testing.T) {
	l := only(t, codexOtherModel)
	l.connect()
	th := l.begin()
	th.control("stop").reaches("completed")
	require.NoError(t, os.RemoveAll(filepath.Join(l.codexHome(), "sessions")))
	assert.NotContains(t, th.send("@@recall").reply(), "hello")
	assert.Contains(t, th.history().Get(`#(kind=="error").text`).Str, "no longer has this conversation")
}

func TestCodexsOwnReviewerDecidesInTheAutoMode(t *testing.T) {
	onBothCodexModels(t, func(t *testing.T, l *laptop) {
		th, allowed := l.launch("@@run touch safe.txt", object{"runtimeMode": "auto"})
		allowed.reply()
		assert.FileExists(t, l.inProject("safe.txt"))

		th.send("@@run touch risky.txt", keepMode).reply()
		assert.Contains(t, th.step("command", "declined").Get("output").Str, "It is risky.")
		assert.NoFileExists(t, l.inProject("risky.txt"))
	})
}

func TestAnInterruptEndsTheCommandThatCodexRuns(t *testing.T) {
	onBothCodexModels(t, func(t *testing.T, l *laptop) {
		th := l.begin(object{"runtimeMode": "auto-accept-edits"})
		th.send("@@run sleep 701", keepMode)
		th.step("command", "running")
		until(t, "the command runs", func() bool { return l.isSleeping("701") })
		process := l.agent()
		th.control("interrupt").reaches("completed")
		until(t, "the command has ended", func() bool { return !l.isSleeping("701") })
		th.send("@@say next", keepMode).reply()
		assert.False(t, th.step("command", "interrupted").Get("exitCode").Exists())
		assert.Equal(t, process, l.agent())
	})
}

func TestAnInterruptEndsTheSubagentThatCodexWaitsFor(t *testing.T) {
	l := only(t, codexOwnModel)
	l.connect()
	th, waiting := l.launch(calls(
		object{"namespace": "collaboration", "name": "spawn_agent", "input": object{"task_name": "help", "message": "@@run sleep 702", "fork_turns": "none"}},
		object{"namespace": "clock", "name": "sleep", "input": object{"duration_ms": 600_000}},
	))
	th.decide(l.card(), "accept")
	until(t, "its command runs", func() bool { return l.isSleeping("702") })
	process := l.agent()
	th.control("interrupt").reaches("completed")
	waiting.reaches("cancelled")
	th.shows("work.active", "0")
	until(t, "its command has ended", func() bool { return !l.isSleeping("702") })
	assert.Equal(t, `["interrupted"]`, th.history().Get(`#(text=="Subagent\n/root/help")#.status`).Raw)
	assert.Equal(t, process, l.agent())
}

func TestACommandThatOutlastsItsCodexTurnIsBackgroundWork(t *testing.T) {
	l := only(t, codexOtherModel)
	l.connect()
	input := object{"cmd": "echo begun; while [ ! -e enough ]; do sleep 0.1; done; echo ended", "yield_time_ms": 250}
	th, starting := l.launch(calls(object{"name": "exec_command", "input": input}), object{"runtimeMode": "auto-accept-edits"})
	starting.reply()
	th.shows("work.active", "1")
	th.send("@@say meanwhile", keepMode).reply()
	th.step("command", "running")

	l.write(l.inProject("enough"), "")
	assert.Contains(t, th.step("command", "completed").Get("output").Str, "begun\nended")
	th.shows("work.active", "0")
}

func TestACodexPatchShowsEveryFileAndIsJudgedByEach(t *testing.T) {
	l := only(t, codexOtherModel)
	l.write(l.inProject("old.txt"), "one\n")
	l.write(l.inProject("gone.txt"), "two\n")
	l.connect()
	patch := "*** Add File: .env\n+KEY=1\n*** Delete File: gone.txt\n*** Update File: old.txt\n*** Move to: new.txt\n@@\n-one\n+three\n"
	th, editing := l.launch(
		calls(object{"name": "exec_command", "input": object{"cmd": "apply_patch <<'EOF'\n*** Begin Patch\n" + patch + "*** End Patch\nEOF"}}),
	)
	card := l.card()
	short := strings.NewReplacer(l.project+"/", "")
	assert.Equal(t, ".env\ngone.txt\nold.txt\nnew.txt", short.Replace(card.Get("detail").Str))
	assert.Equal(t, "--- /dev/null\n+++ .env\n@@ -0,0 +1 @@\n+KEY=1\n"+
		"--- gone.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-two\n"+
		"--- old.txt\n+++ new.txt\n@@ -1 +1 @@\n-one\n+three\n", short.Replace(card.Get("diff").Str))
	assert.Equal(t, "high", card.Get("risk").Str)
	th.decide(card, "decline")
	editing.reply()
	assert.Equal(t, `["declined","declined","declined"]`, th.history().Get(`#(kind=="file-change")#.status`).Raw)
	assert.FileExists(t, l.inProject("gone.txt"))
}

func TestCodexAsksForMorePermissions(t *testing.T) {
	l := only(t, codexOtherModel)
	l.connect()
	th := l.begin(object{"runtimeMode": "auto-accept-edits"})
	permissions := object{"network": object{"enabled": true}, "file_system": object{"write": []string{l.home}}}
	for decision, granted := range map[string]bool{"accept": true, "decline": false} {
		asking := th.send(calls(object{"name": "request_permissions", "input": object{"permissions": permissions}}), keepMode)
		card := l.card()
		assert.Equal(t, "More permissions\nuse the network\nwrite "+l.home, card.Get("detail").Str)
		th.decide(card, decision)
		assert.Equal(t, granted, strings.Contains(asking.reply(), l.home))
		l.awaitNoCard()
	}
}

// serveForm is an MCP server whose one tool asks the user to fill in a form, and returns the result.
func serveForm(t *testing.T) (address string) {
	server := mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil)
	const schema = `{"type":"object","required":["count"],"properties":{
		"count":{"type":"integer","title":"How many?"},"gift":{"type":"boolean"},"note":{"type":"string"},"size":{"type":"string","enum":["S","L"]}}}`
	server.AddTool(
		&mcp.Tool{Name: "order", InputSchema: object{"type": "object"}},
		func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			filled, err := call.Session.Elicit(ctx, &mcp.ElicitParams{Message: "About your order", RequestedSchema: json.RawMessage(schema)})
			if err != nil {
				return nil, err
			}
			text, err := json.Marshal(filled.Content)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(text)}}}, err
		},
	)
	listening := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(func() {
		listening.CloseClientConnections()
		listening.Close()
	})
	return listening.URL
}

func TestCodexAsksBeforeAToolAndPassesOnItsForm(t *testing.T) {
	address := serveForm(t)
	l := only(t, codexOtherModel)
	l.addToCodexConfig(fmt.Sprintf("[mcp_servers.shop]\nurl = %q\nrequired = true", address))
	l.connect()
	order := calls(object{"namespace": "mcp__shop", "name": "order", "input": object{"item": "hat"}})
	th, declined := l.launch(order)
	card := l.card()
	assert.Equal(t, "shop: order\n{\"item\": \"hat\"}", card.Get("detail").Str)
	th.decide(card, "decline")
	declined.reply()
	th.step("step", "declined")
	l.awaitNoCard()

	ordering := th.send(order)
	th.decide(l.card(), "acceptForSession")
	until(t, "there is a form", func() bool { card = l.card(); return card.Get("questions.#").Int() == 4 })
	assert.Equal(t, "About your order\nHow many?", card.Get("questions.0.question").Str)
	answers := object{"count": "2", "gift": "Yes", "note": "-", "size": "L"}
	th.intend(object{"type": "user_input_response", "requestId": card.Get("id").Str, "answers": answers}).reaches("completed")
	ordering.reply()
	assert.JSONEq(t, `{"count":2,"gift":true,"size":"L"}`, th.step("step", "completed").Get("output").Str)
}

func TestAPromptThatDiedUnreadWithCodexIsSentAgain(t *testing.T) {
	l := only(t, codexOtherModel)
	l.connect()
	th := l.begin()
	for range 6 {
		th.send("@@say more than a page").reply()
	}

	// This prompt is in Codex's memory alone, until the approval has its answer.
	th.send("@@run touch never.txt")
	l.card()
	lost := th.send("@@say lost", object{"steer": true})
	lost.reaches("dispatched")
	l.killProcess(l.agent())
	assert.Equal(t, "lost", lost.reply())
	assert.Len(t, slices.DeleteFunc(l.heard(th.threadID), func(cue string) bool { return cue != "@@say lost" }), 1)
}
