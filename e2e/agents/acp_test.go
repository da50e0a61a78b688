//go:build linux

package agents

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

var (
	standIn = subject{
		name: "stand-in", instanceID: "standin", defaultModel: "one", otherModel: "two",
		lacks: []ability{questions, subagents, steering},
		setUp: func(l *laptop) { l.addStandIn() },
	}
	geminiCLI = subject{
		name: "Gemini CLI", instanceID: "gemini-cli", program: "gemini", defaultModel: "gemini-2.5-pro", otherModel: "gemini-3.5-flash-lite",
		lacks: []ability{questions, subagents, steering, clipping},
		setUp: func(l *laptop) {
			l.setenv("GOOGLE_GEMINI_BASE_URL="+l.modelURL, "GEMINI_API_KEY=dummy")
			l.setUpGemini(nil)
			l.writeJSON(".gemini/trustedFolders.json", object{l.project: "TRUST_FOLDER"})
		},
	}
	// Its settings have no rule on permissions, so left alone it would ask nothing.
	openCode = subject{
		name: "OpenCode", instanceID: "opencode-cli", program: "opencode", defaultModel: "scripted/one", otherModel: "scripted/two",
		lacks: []ability{questions, subagents, steering, wholeOutput},
		setUp: func(l *laptop) {
			l.setenv(
				"OPENCODE_DISABLE_AUTOUPDATE=1",
				"OPENCODE_DISABLE_MODELS_FETCH=1",
				"OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
				"OPENCODE_DISABLE_LSP_DOWNLOAD=1",
			)
			sees := object{"modalities": object{"input": []string{"text", "image"}, "output": []string{"text"}}}
			l.writeJSON(".config/opencode/opencode.json", object{"model": "scripted/one", "provider": object{"scripted": object{
				"npm":     "@ai-sdk/openai-compatible",
				"options": object{"baseURL": l.modelURL + "/v1", "apiKey": "dummy"},
				"models":  object{"one": sees, "two": sees},
			}}})
		},
	}
	acpSubjects = []subject{standIn, geminiCLI, openCode}
)

func init() { subjects = append(subjects, acpSubjects...) }

func (l *laptop) writeJSON(path string, value object) {
	text, err := json.Marshal(value)
	require.NoError(l.t, err)
	l.write(path, string(text))
}

func (l *laptop) addAgent(name string, command ...string) {
	l.start(append([]string{"agent", "add", name, "--"}, command...)...).Exits(0)
	l.instanceID = name
}

func (l *laptop) addStandIn(flags ...string) {
	l.addAgent("standin", append([]string{filepath.Join(built, "standin"), "--model-url", l.modelURL}, flags...)...)
}

func (l *laptop) setUpGemini(more object) {
	settings := object{
		"security": object{"auth": object{"selectedType": "gemini-api-key"}},
		"model":    object{"name": "gemini-2.5-pro"},
		"privacy":  object{"usageStatisticsEnabled": false},
		"general":  object{"enableAutoUpdate": false, "maxAttempts": 1},
	}
	maps.Copy(settings, more)
	l.writeJSON(".gemini/settings.json", settings)
}

// openCodeSessions also makes its database. Two OpenCodes that start together with none fail to.
func (l *laptop) openCodeSessions() int {
	list := exec.Command(filepath.Join(l.bin, "opencode"), "db", "select id from session", "--format", "json")
	var sessions []object
	require.NoError(l.t, json.Unmarshal([]byte(l.startCommand(list).Exits(0).Stdout.String()), &sessions))
	return len(sessions)
}

// declineCommand shows that a command waits for its card, and does not run without it.
func (l *laptop) declineCommand() thread {
	th, asking := l.launch("@@run touch unasked.txt")
	th.decide(l.card(), "decline")
	asking.reply()
	assert.NoFileExists(l.t, l.inProject("unasked.txt"))
	return th
}

// onEachACP runs a test on the ACP agents that are wanted, with the connector running.
func onEachACP(t *testing.T, test func(t *testing.T, l *laptop)) {
	t.Parallel()
	for _, s := range acpSubjects {
		if s.wanted() {
			t.Run(s.name, func(t *testing.T) {
				l := newLaptop(t, s)
				l.connect()
				test(t, l)
			})
		}
	}
}

func TestADoubtfulACPPromptIsUnknownAndNeverSentAgain(t *testing.T) {
	onEachACP(t, func(t *testing.T, l *laptop) {
		th := l.begin()
		doubtful := th.send("@@silent never")
		until(t, "the model has it", func() bool { return len(l.model.Heard()) == 2 })
		l.killProcess(l.agent())
		assert.Equal(t, "outcome_unknown", doubtful.reaches("unknown").Get("code").Str)

		l.killConnector()
		l.startConnector()
		assert.Equal(t, "next", th.send("@@say next").reply())
		assert.Equal(t, []string{"@@say hello", "@@silent never", "@@say next"}, l.heard(th.threadID))
		assert.Equal(t, `["hello","next"]`, th.history().Get(`#(role=="assistant")#.text`).Raw, "a load's replay is not shown")
	})
}

func TestAnACPCardCanAllowForTheSessionOrEndTheTurn(t *testing.T) {
	onEachACP(t, func(t *testing.T, l *laptop) {
		th, first := l.launch("@@run echo line >> a.txt")
		th.decide(l.card(), "acceptForSession")
		first.reply()
		th.send("@@run echo line >> a.txt").reply()
		written, err := os.ReadFile(l.inProject("a.txt"))
		require.NoError(t, err)
		assert.Equal(t, "line\nline\n", string(written))

		other := th.send("@@run echo line >> b.txt")
		th.decide(l.card(), "cancel")
		other.reaches("cancelled")
		th.step("command", "declined")
		assert.NoFileExists(t, l.inProject("b.txt"))
		th.shows("runtimeMode", "approval-required")
	})
}

func TestAnInterruptEndsAnACPAgentsCommandAndKeepsItsProcess(t *testing.T) {
	onEachACP(t, func(t *testing.T, l *laptop) {
		sleeps := func() bool {
			return l.findProcess(func(p running) bool { return slices.Equal(p.words, []string{"sleep", "600"}) }) != 0
		}
		th, working := l.launch("@@run touch a.txt; sleep 600")
		th.decide(l.card(), "accept")
		until(t, "the command runs", sleeps)
		before := l.agent()
		th.control("interrupt").reaches("completed")
		working.reaches("cancelled")
		th.step("command", "interrupted")
		until(t, "the command has ended", func() bool { return !sleeps() })
		assert.Equal(t, "next", th.send("@@say next").reply())
		assert.Equal(t, before, l.agent())
	})
}

func TestAnAgentThatAsksNothingCountsAsFullAccess(t *testing.T) {
	l := only(t, standIn)
	l.addStandIn("--ask-nothing")
	l.connect()
	th, reading := l.launch("@@run ls")
	reading.reply()
	assert.Equal(t, "approval-required", th.read().Get("runtimeMode").Str)

	th.send("@@run touch first.txt").reaches("failed", "completed")
	th.shows("runtimeMode", "full-access")
	until(t, "the agent is not offered", func() bool {
		return strings.Contains(l.harness("standin").Get("unavailableReason").Str, "--allow-full-access")
	})
	th.send("@@run touch second.txt").reaches("failed")
	th.send("@@run touch second.txt", keepMode).reaches("failed")
	assert.NoFileExists(t, l.inProject("second.txt"))

	l.start("connect", "--allow-full-access").Exits(0)
	until(t, "the agent is offered", func() bool { return l.harness("standin").Get("available").Bool() })
	th.send("@@run touch second.txt", keepMode).reply()
	assert.FileExists(t, l.inProject("second.txt"))
}

func TestAnAgentThatCannotResumeSaysSoAndGoesOn(t *testing.T) {
	l := only(t, standIn)
	l.addStandIn("--no-load")
	l.connect()
	th := l.begin()
	th.control("stop").reaches("completed")
	assert.NotContains(t, th.send("@@recall").reply(), "hello")
	assert.Contains(t, th.history().Get(`#(kind=="error").text`).Str, "could not resume this conversation")
}

func TestAnAddedAgentSaysWhyItCannotRun(t *testing.T) {
	l := only(t, standIn)
	reply := func(method, fields string) string {
		return `read line; echo '{"jsonrpc":"2.0","id":"` + method + `",` + fields + `}'; `
	}
	hello := reply("initialize", `"result":{"protocolVersion":1,"authMethods":[{"name":"Run locked login"}]}`)
	for name, script := range map[string]string{
		"old":    reply("initialize", `"result":{"protocolVersion":0}`),
		"other":  "echo 'Unknown argument: acp' >&2; exit 1",
		"locked": hello + reply("session/new", `"error":{"code":-32000,"message":"Authentication required"}`),
		"plain":  hello + reply("session/new", `"result":{"sessionId":"s"}`),
		"gone":   "",
	} {
		l.install(name, script)
		l.addAgent(name, name)
	}
	require.NoError(t, os.Remove(filepath.Join(l.bin, "gone")))
	listed := gjson.Parse(l.start("agent", "list", "--json").Exits(0).Stdout.String())
	of := func(name, field string) string {
		return listed.Get(`agents.#(instanceId=="` + name + `").` + field).String()
	}
	assert.Contains(t, of("old", "message"), "old is too old")
	assert.Regexp(t, "does not speak ACP.*Unknown argument: acp", of("other", "message"))
	assert.Equal(t, "locked is signed out. Sign in to it on that machine: Run locked login.", of("locked", "message"))
	assert.Contains(t, of("gone", "message"), "not installed")
	assert.Equal(t, `["default"]`, of("plain", "models.#.slug"))
	assert.JSONEq(t, `["default"]`, of("plain", "capabilities.interactionModes"))
	assert.Equal(t, "1.0.0", of("standin", "version"))
}

func TestGeminiIsMadeToAskWhateverModeItStartsIn(t *testing.T) {
	l := only(t, geminiCLI)
	l.addAgent("eager", "gemini", "--acp", "--yolo")
	l.connect()
	l.declineCommand()
}

func TestGeminiNeedsFullAccessWhereItIsSetUpToAskNothing(t *testing.T) {
	l := only(t, geminiCLI)
	allowed := object{"tools": object{"allowed": []string{"run_shell_command"}}}
	l.writeJSON(l.inProject(".gemini/settings.json"), allowed)
	l.addAgent("mine", "gemini", "--acp")
	l.connect("--allow-full-access")
	for _, l.instanceID = range []string{"gemini-cli", "mine"} {
		th := l.begin(object{"runtimeMode": "full-access"})
		reason := th.send("@@run touch unasked.txt").reaches("failed").Get("reason").Str
		assert.Contains(t, reason, l.inProject(".gemini/settings.json"))
		assert.NoFileExists(t, l.inProject("unasked.txt"))
	}

	// What the refusal advises works.
	allowed["tools"].(object)["confirmationRequired"] = []string{"run_shell_command"}
	l.writeJSON(l.inProject(".gemini/settings.json"), allowed)
	l.declineCommand()

	l.setUpGemini(object{"tools": object{"core": []string{"write_file"}}})
	listed := gjson.Parse(l.start("agent", "list", "--json").Exits(0).Stdout.String()).Get(`agents.#(instanceId=="gemini-cli")`)
	assert.Equal(t, []any{"full-access"}, listed.Get("capabilities.runtimeModes").Value())
	assert.Contains(t, listed.Get("message").Str, "tools.core")
}

func TestACommandOfGeminisThatIsKilledHasFailed(t *testing.T) {
	l := only(t, geminiCLI)
	l.connect()
	th, failing := l.launch("@@run touch a.txt; kill -9 $$")
	th.decide(l.card(), "accept")
	failing.reply()
	assert.GreaterOrEqual(t, th.step("command", "failed").Get("exitCode").Int(), int64(128))
}

// It then starts no MCP server and refuses its own wider modes, so ours must not rest on them.
func TestGeminiWorksInAFolderThatItDoesNotTrust(t *testing.T) {
	l := only(t, geminiCLI)
	l.writeJSON(".gemini/trustedFolders.json", object{})
	l.connect()
	th := l.declineCommand()
	th.change(object{"runtimeMode": "auto-accept-edits"}).reaches("completed")
	th.send("@@edit "+l.inProject("a.txt"), keepMode).reply()
	assert.FileExists(t, l.inProject("a.txt"))
}

func TestGeminiSaysThatItIsSignedOut(t *testing.T) {
	l := only(t, geminiCLI)
	l.setenv("GEMINI_API_KEY=")
	assert.Contains(t, l.start("agent", "list").Exits(0).All(), "Gemini CLI is signed out")
	l.setUpGemini(object{"security": object{"auth": object{"selectedType": "oauth-personal"}}})
	assert.Contains(t, l.start("agent", "list").Exits(0).All(), "Gemini CLI is signed out")
}

func TestOpenCodeAsksWhateverAProjectAllowsAndKeepsItsDenials(t *testing.T) {
	l := only(t, openCode)
	rules := `{"$schema":"https://opencode.ai/config.json","permission":"allow","agent":{"build":{"permission":{"bash":{"*":"allow","touch denied*":"deny"}}}}}`
	l.write(l.inProject("opencode.json"), rules)
	require.Zero(t, l.openCodeSessions())
	l.addAgent("mine", "env", "MINE=1", "opencode", "acp")
	l.connect()
	for _, l.instanceID = range []string{"opencode-cli", "mine"} {
		th := l.declineCommand()
		th.send("@@run touch denied.txt").reply()
		th.step("command", "failed")
		assert.NoFileExists(t, l.inProject("denied.txt"))
		th.control("stop").reaches("completed")
	}
	after, err := os.ReadFile(l.inProject("opencode.json"))
	require.NoError(t, err)
	assert.Equal(t, rules, string(after))
}

func TestOpenCodeNeedsFullAccessWhereItCannotBeMadeToAsk(t *testing.T) {
	l := only(t, openCode)
	require.Zero(t, l.openCodeSessions())
	l.install("wrapped", "exec opencode acp")
	l.addAgent("wrapped", "wrapped")
	l.addAgent("deaf", "env", "OPENCODE_CONFIG_CONTENT={}", "opencode", "acp")
	listed := l.start("agent", "list").Exits(0).All()
	assert.Regexp(t, "wrapped can run only with full access.*the word acp", listed)
	assert.Regexp(t, "deaf can run only with full access.*OPENCODE_CONFIG_CONTENT", listed)
}

// OpenCode passes on no request of a subagent's, and would wait for ever.
func TestAnOpenCodeSubagentActsOnlyWithFullAccess(t *testing.T) {
	l := only(t, openCode)
	l.connect("--allow-full-access")
	th, delegating := l.launch("@@delegate run touch delegated.txt")
	delegating.reply()
	assert.NoFileExists(t, l.inProject("delegated.txt"))

	th.change(object{"runtimeMode": "full-access"}).reaches("completed")
	th.send("@@delegate run touch delegated.txt", keepMode).reply()
	assert.FileExists(t, l.inProject("delegated.txt"))
}

func TestAProbeLeavesNoSessionInOpenCodesHistory(t *testing.T) {
	l := only(t, openCode)
	assert.Regexp(t, `opencode-cli .* Ready`, l.start("agent", "list").Exits(0).All())
	assert.Zero(t, l.openCodeSessions())
}
