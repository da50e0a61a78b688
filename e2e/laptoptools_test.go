package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/connector/tools"
	"agentcontroller/e2e/rig"
	"agentcontroller/shared/protocol"
)

const laptopKey = "key-that-stays-on-the-laptop"

// With NOTES_KEY set, this test program is a stdio MCP server.
func init() {
	if os.Getenv("NOTES_KEY") == "" {
		return
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "notes"}, nil)
	for name, answer := range map[string]func() string{
		"environment": func() string { return strings.Join(os.Environ(), "\n") },
		"large":       func() string { return strings.Repeat("长", 500_000) },
		"complain":    func() string { return os.Getenv("NOTES_KEY") + " was refused" },
		"pid":         func() string { return strconv.Itoa(os.Getpid()) },
		"crash":       func() string { panic(os.Getenv("NOTES_KEY")) },
	} {
		tool := &mcp.Tool{Name: name, InputSchema: object{"type": "object"}, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: name != "crash"}}
		server.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			if name == "complain" {
				return nil, errors.New(answer())
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: answer()}}}, nil
		})
	}
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
	os.Exit(0)
}

func define(l *rig.Laptop, name string, source tools.Source) {
	require.NoError(l.T, l.Options.Folder.ToolsFile().Update(func(sources tools.Sources) error {
		sources[name] = source
		return nil
	}))
}

// offering starts a laptop with one source, which every thread may use.
func offering(w *rig.World, name string, source tools.Source) (*rig.Laptop, rig.Connection) {
	l := w.EnrolLaptop(2)
	define(l, name, source)
	l.StartConnector()
	l.AwaitLive()
	return l, connectLaptop(l.Owner, l.ID, name)
}

func connectLaptop(c rig.Caller, environmentID, name string) rig.Connection {
	rig.Until(c.T, "the source is announced", func() bool { return c.Environment(environmentID).Get("toolSources.0.name").Str == name })
	made := c.Post("/v1/connections", object{"service": "laptop:" + name, "environmentId": environmentID}).Is(201)
	require.Equal(c.T, "ready", made.Text("connection.status"), made.Body)
	n := rig.Connection{Owner: c, ID: made.Text("connection.id"), Service: "laptop:" + name, Path: "/v1/connections/" + made.Text("connection.id")}
	n.GrantAll()
	return n
}

// alive does not count a process that has ended and waits to be collected.
func alive(pid string) bool {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func TestAStdioServerRunsOnTheLaptopAndKeepsItsKey(t *testing.T) {
	rig.EmbeddedOnly(t)
	self, err := os.Executable()
	require.NoError(t, err)
	w := rig.NewWorld(t)
	l, notes := offering(w, "notes", tools.Source{Command: self, Env: map[string]string{"NOTES_KEY": laptopKey}})
	var leaked atomic.Bool
	l.Uplink.SetJudge(func(_ bool, message string) rig.Fate {
		var part protocol.ToolPart
		_ = json.Unmarshal([]byte(gjson.Get(message, "body.tool").Raw), &part)
		if strings.Contains(message+string(part.Data), laptopKey) {
			leaked.Store(true)
		}
		return rig.Repeat
	})
	a := l.MainAgent()
	said := func(tool string) string { return a.Execute(notes.Ref(tool), nil).Text("result.content.0.text") }
	first := said("pid")
	assert.Contains(t, said("environment"), "NOTES_KEY=[masked]")
	assert.NotContains(t, said("environment"), "PWD=", "the connector's own environment is not passed on")
	assert.Contains(t, a.Execute(notes.Ref("complain"), nil).Body, "[masked] was refused")
	assert.Greater(t, a.Execute(notes.Ref("large"), nil).Get("@dig:sizeBytes|0").Int(), int64(1_500_000))
	assert.Equal(t, first, said("pid"))

	assert.Equal(t, "unknown", a.Tries(notes.Ref("crash"), nil, a.Approved(l.Owner, notes.Ref("crash"), nil)))
	second := said("pid")
	assert.NotEqual(t, first, second)
	assert.NotEqual(t, "success", w.AddLaptop(2).MainAgent().Tries(notes.Ref("pid"), nil), "another laptop's thread")
	assert.False(t, leaked.Load())
	l.SwitchOff()
	assert.False(t, alive(second))
	assert.Equal(t, "provider_unreachable", a.Tries(notes.Ref("pid"), nil))
}

// shellSource has actions that are scripts, which get the text as $1 and note what they do in a file.
func shellSource(log string, scripts map[string]string) tools.Source {
	source := tools.Source{Command: "sh", Env: map[string]string{"LOG": log}}
	for name, script := range scripts {
		source.Actions = append(source.Actions, tools.Action{
			Name: name, Args: []string{"-c", script, "sh", "{text}"},
			InputSchema: json.RawMessage(`{"type":"object","required":["text"],"properties":{"text":{"type":"string"}}}`),
		})
	}
	return source
}

func TestAWriteOnTheLaptopRunsOnceOrIsUnknown(t *testing.T) {
	rig.EmbeddedOnly(t)
	log := filepath.Join(t.TempDir(), "log")
	scripts := map[string]string{"note": `printf '%s\n' "$1" >> "$LOG"`, "hang": `sleep 600 & echo $! >> "$LOG"; wait`, "flood": `yes`}
	l, shell := offering(rig.NewWorld(t), "shell", shellSource(log, scripts))
	for name := range scripts {
		shell.Permit(name, "allowed")
	}
	a := l.MainAgent()
	run := func(tool, text string) rig.Reply { return a.Execute(shell.Ref(tool), object{"text": text}) }
	// during acts when a call's request, or its answer, is on its way.
	during := func(answer bool, act func() rig.Fate) {
		var id atomic.Value
		var done atomic.Bool
		l.Uplink.SetJudge(func(outbound bool, message string) rig.Fate {
			if gjson.Get(message, "body.method").Str == protocol.MethodCallTool {
				id.Store(gjson.Get(message, "body.requestId").Str)
			}
			if outbound == answer && id.Load() == gjson.Get(message, "body.requestId").Str && done.CompareAndSwap(false, true) {
				return act()
			}
			return rig.Repeat
		})
	}
	hostile, long := `$(echo no); 'a' "b" {text} *`, strings.Repeat("x", 50_000)
	assert.Equal(t, "success", run("note", hostile).Text("status"))
	assert.Equal(t, "success", run("note", long).Text("status"))
	assert.Equal(t, "failed", run("note", "--help").Text("status"))
	assert.Contains(t, run("flood", "").Body, "over the limit of 2 MiB")

	// The connector restarts between a write and its answer, and then in the middle of one.
	answered, ended := make(chan struct{}), make(chan rig.Reply)
	restart := func() {
		l.SwitchOff()
		l.StartConnector()
	}
	during(true, func() rig.Fate {
		close(answered)
		return rig.Cut
	})
	go func() { ended <- run("note", "once") }()
	<-answered
	restart()
	assert.Equal(t, "success", (<-ended).Text("status"))
	assert.Equal(t, []string{hostile, long, "once"}, linesOf(log))

	go func() { ended <- run("hang", "") }()
	rig.Until(t, "it hangs", func() bool { return len(linesOf(log)) == 4 })
	l.Owner.AwaitStatus(l.Desk.Submit(rig.Prompt("a tool holds up nothing else")), "completed")
	restart()
	assert.Equal(t, "unknown", (<-ended).Text("status"))
	rig.Until(t, "its child is killed", func() bool { return !alive(linesOf(log)[3]) })

	during(false, func() rig.Fate {
		define(l, "shell", shellSource(log, map[string]string{"note": `echo changed >> "$LOG"`}))
		return rig.Repeat
	})
	assert.Equal(t, "tool_changed", run("note", "no").Text("code"))
	assert.Len(t, linesOf(log), 4)
}

func TestGitHubThroughTheRealConnector(t *testing.T) {
	rig.EmbeddedOnly(t)
	m := newMachine(t)
	m.start("tools", "add", "gh").Exits(1).Prints("gh cannot be run")
	m.installCommand(
		"gh",
		`[ $1 = auth ] && { read -r who scopes < status && printf 'github.com\n  ✓ Logged in to github.com account %s (keyring)\n  - Token scopes: %s\n\n  ✓ Logged in to github.com account idle (keyring)\n  - Token scopes: repo\n' $who "$scopes"; exit; }
[ $2 = diff ] && echo "HTTP 401 for ghp_0123456789abcdefghij" >&2 && exit 1
[ $2 = close ] && echo closed >> closed && kill -9 $PPID
read -r body; printf '[%s]' "$@" "$body"`,
	)
	signIn := func(status string) {
		require.NoError(t, os.WriteFile(filepath.Join(m.home, "status"), []byte(status+"\n"), 0o600))
	}
	m.start("tools", "add", "GH").Exits(0)
	m.start("tools", "add", "gh").Exits(1).Prints("--replace")
	m.start("tools", "test", "gh").Exits(1).Prints("gh auth login")
	signIn("octo 'gist', 'read:org'")
	m.start("tools", "test", "gh").Exits(0).Prints(`(?s)Signed in as octo, with the scopes: gist, read:org\n.*issue_list +read.*pr_merge +write`)

	_, address := m.startGateway("serve")
	owner := rig.Caller{T: t, URL: address}.Bearer(m.operatorToken())
	_, token := m.startT3(2)
	connector := m.start("connect", "--server", address, "--code", owner.ConnectCode(""), "--t3-pairing-token", token)
	environmentID := connector.Prints(`as environment (\S+)\n`)
	gh := connectLaptop(owner, environmentID, "gh")
	gh.Permit("issue_create", "allowed")
	a := startMCP(t, m.home, m.environ, "--thread", sim.MainThread)
	run := func(tool string, arguments object) rig.Reply {
		return a.use("tool_execute", object{"toolRef": gh.Ref(tool), "arguments": arguments})
	}
	issue := object{"repo": "o/r", "title": "--web", "body": "$(id)", "labels": []string{"-a", "b c"}}
	assert.Equal(t, "insufficient_scope", run("issue_create", issue).Is(1).Text("code"))
	assert.Equal(t, "invalid_arguments", run("issue_list", object{"repo": "other.example/o/r"}).Is(1).Text("code"))
	assert.Contains(t, run("pr_diff", object{"repo": "o/r", "number": 7}).Is(1).Body, "HTTP 401 for [masked]")
	signIn("octo 'repo'")
	owner.Post(gh.Path+"/test", nil).Is(200)
	assert.Equal(
		t,
		"[issue][create][--title=--web][--label=-a][--label=b c][--body-file=-][--repo=o/r][$(id)]",
		run("issue_create", issue).Is(0).Text("result.content.0.text"),
	)

	// The stand-in kills the connector in the middle of this write.
	gh.Permit("issue_close", "allowed")
	ended := make(chan rig.Reply)
	go func() { ended <- run("issue_close", object{"repo": "o/r", "number": 7}) }()
	rig.Until(t, "the connector is dead", connector.Ended)
	m.start("connect")
	cutOff := (<-ended).Is(1)
	assert.Equal(t, "unknown", cutOff.Text("status"))
	assert.Contains(t, cutOff.Body, "cut off on the machine")
	assert.Len(t, linesOf(filepath.Join(m.home, "closed")), 1)

	signIn("someone-else 'repo'")
	for range 2 {
		assert.Equal(t, "tool_not_granted", run("issue_create", issue).Is(1).Text("code"), "no grant is for that account")
	}

	m.start("tools", "remove", "laptop:gh").Exits(0)
	rig.Until(t, "the source is withdrawn", func() bool { return owner.Environment(environmentID).Get("toolSources").Raw == "[]" })
}

func TestABadToolsFileIsNamedAndKept(t *testing.T) {
	rig.EmbeddedOnly(t)
	m := newMachine(t)
	path := filepath.Join(m.home, "tools.json")
	action := func(arg string) string {
		return `{"sources":{"a":{"command":"x","actions":[{"name":"b","args":["` + arg + `"],"inputSchema":{"type":"object","properties":{"c":{}}}}]}}}`
	}
	m.installCommand("server", `echo "no key $KEY" >&2`)
	for text, complaint := range map[string]string{
		"{\n\"sources\": {,}}": "line 2", `{"version":2}`: "run a newer agentctl", `{"sources":{"a":{"command":"x","action":[]}}}`: `unknown field "action"`,
		`{"sources":{"A b":{"command":"x"}}}`: "small letters", action("--{c}"): "could choose a flag", action("{c}"): "must be required", action("{d}"): "has no d",
	} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		for _, args := range [][]string{{"list"}, {"add", "new", "--", "server"}} {
			assert.Contains(t, m.start(slices.Concat([]string{"tools"}, args)...).Exits(1).All(), complaint)
		}
		assert.Equal(t, text, strings.Join(linesOf(path), "\n"))
	}
	require.NoError(t, os.WriteFile(path, []byte("\uFEFF"+action("--c={c}")+"\r\n"), 0o600))
	m.start("tools", "add", "new", "--env", "KEY="+laptopKey, "--", "server").Exits(0)
	assert.Equal(t, `["a","new"]`, gjson.Get(m.start("tools", "list", "--json").Exits(0).All(), "sources.#.name").Raw)
	m.start("tools", "test", "new").Exits(1).Prints(`no key \[masked\]`)
}
