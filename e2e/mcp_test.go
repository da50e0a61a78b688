package e2e

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/agents"
	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
	"agentcontroller/shared/platform/platformtest"
)

// mcpAgent is a coding agent that has started the real agentctl mcp.
type mcpAgent struct {
	t *testing.T
	*mcp.ClientSession
}

func startMCP(t *testing.T, folder string, environ []string, flags ...string) mcpAgent {
	binary, err := buildBinary()
	require.NoError(t, err)
	command := exec.Command(binary, append([]string{"mcp"}, flags...)...)
	command.Dir, command.Env = folder, append([]string{}, environ...)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: command}, nil)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, session.Close()) })
	return mcpAgent{t, session}
}

func startMCPOn(l *rig.Laptop, folder string, flags ...string) mcpAgent {
	return startMCP(l.T, folder, nil, append(flags, "--state-dir", string(l.Options.Folder))...)
}

// use checks what every answer must have. Its status is 1 for an error.
func (a mcpAgent) use(name string, input any) rig.Reply {
	a.t.Helper()
	result, err := a.CallTool(a.t.Context(), &mcp.CallToolParams{Name: name, Arguments: input})
	require.NoError(a.t, err)
	structured, err := json.Marshal(result.StructuredContent)
	require.NoError(a.t, err)
	got := rig.Reply{T: a.t, Body: string(structured), Status: map[bool]int{true: 1}[result.IsError]}
	assert.JSONEq(a.t, got.Body, result.Content[0].(*mcp.TextContent).Text)
	assert.NotEmpty(a.t, got.Text("instruction"), got.Body)
	return got
}

func TestTheSimulatedAgentPlaysTheWholeStory(t *testing.T) {
	rig.EmbeddedOnly(t)
	m := newMachine(t)
	m.environ = append(m.environ, rig.PrivateURLs)
	early := startMCP(t, m.home, m.environ, "--thread", sim.MainThread)
	listed, err := early.ListTools(t.Context(), nil)
	require.NoError(t, err)
	assert.Len(t, listed.Tools, 11)
	assert.Equal(t, "connector_not_running", early.use("tool_search", object{"query": "pages"}).Is(1).Text("code"))

	up, address := m.startGateway("up")
	up.Prints(`Ready\.`)
	owner, k := rig.Caller{T: t, URL: address}.Bearer(m.operatorToken()), rig.NewWiki(t)
	handbook := owner.ConnectTo(k.URL)
	replied := func(text string) {
		rig.Until(t, "the agent says "+text, func() bool {
			turns := rig.ReadTurns(t, filepath.Join(m.home, "data", "demo", "t3"), sim.MainThread)
			return strings.Contains(turns[len(turns)-1].Reply, text)
		})
	}
	m.start("send", "NEED: hanbook").Exits(0).Prints("I asked for Handbook")
	card := owner.Get("/v1/connection-intents").Text("intents.0.id")
	owner.Post("/v1/connection-intents/"+card+"/complete", object{"connectionId": handbook.ID}).Is(200)
	replied("success. list_pages {}")

	m.start("send", "WRITE: "+handbook.Ref("add_page")+` {"title": "FAIL"}`).Exits(0).Prints("wait for your approval")
	owner.Post("/v1/tool-approvals/"+owner.Get("/v1/tool-approvals").Text("approvals.0.id")+"/approve", nil).Is(200)
	replied(`success. add_page {"title":"FAIL"}`)
	assert.Equal(t, []string{"list_pages {}", `add_page {"title":"FAIL"}`}, k.Called())

	read := object{"toolRef": handbook.Ref("list_pages"), "arguments": object{}}
	assert.Equal(t, []string{"success", "success"}, early.use("tool_batch", object{"calls": []object{read, read}}).Is(0).Texts("results.#.status"))
	assert.Equal(t, "refused", early.use("tool_describe", object{"toolRef": 7}).Is(1).Text("status"))
}

func TestMCPFindsItsThreadByFolderOrFailsClosed(t *testing.T) {
	rig.EmbeddedOnly(t)
	rig.OnBothProtocols(t, func(t *testing.T, version int) {
		l, tree := rig.NewWorld(t).AddLaptop(version), t.TempDir()
		require.NoError(t, os.Mkdir(filepath.Join(tree, "src"), 0o700))
		l.T3.SetWorktree(sim.MainThread, tree)
		l.T3.SetWorktree(sim.FullAccessThread, tree)
		a := startMCPOn(l, filepath.Join(tree, "src"))
		ask := func() rig.Reply { return a.use("connection_request", object{"service": "linear"}) }
		assert.Equal(t, "thread_unknown", ask().Is(1).Text("code"))

		l.T3.Type(sim.MainThread, "SLOW")
		ask().Is(0)
		l.T3.Type(sim.FullAccessThread, "SLOW")
		rig.Until(t, "two threads fit", func() bool { return ask().Text("code") == "thread_ambiguous" })
		assert.Equal(t, []string{sim.MainThread}, l.Owner.Get("/v1/connection-intents").Texts("intents.#.threadId"))
		l.T3.Hurry(sim.MainThread)
		ask().Is(0)
		assert.ElementsMatch(t, []string{sim.MainThread, sim.FullAccessThread}, l.Owner.Get("/v1/connection-intents").Texts("intents.#.threadId"))
	})
}

func TestMCPRunsAWriteOnceWhateverIsLost(t *testing.T) {
	rig.EmbeddedOnly(t)
	l, k := rig.NewWorld(t, rig.PrivateURLs).AddLaptop(2), rig.NewWiki(t)
	release := make(chan struct{})
	k.Define(mcp.Tool{Name: "slow_page"}, func(context.Context) string {
		<-release
		return "at last"
	})
	handbook := l.Owner.ConnectTo(k.URL)
	handbook.GrantAll()
	handbook.Permit("add_page", "allowed")
	handbook.Permit("slow_page", "allowed")

	// Between the connector and the gateway, replies are lost or replaced on request.
	var lose, refuse, polls, tokens atomic.Int32
	agentClock := clockwork.NewFakeClock()
	gateway, _ := url.Parse(l.URL)
	onward := platformtest.Steady(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(gateway) }})
	between := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path; {
		case strings.HasSuffix(path, "/agent-tokens"):
			tokens.Add(1)
		case strings.Contains(path, "/tool-calls/") && polls.Add(1) == 1:
			agentClock.Advance(time.Minute)
		case strings.Contains(path, "/tool-calls/") && polls.Load() == 2:
			close(release)
		case strings.HasSuffix(path, "/execute") && lose.Add(-1) >= 0:
			onward.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
			return
		case strings.HasSuffix(path, "/execute") && refuse.Add(-1) >= 0:
			w.WriteHeader(http.StatusForbidden)
			return
		}
		onward.ServeHTTP(w, r)
	}))
	t.Cleanup(between.Close)
	l.Uplink.SetTarget(between.URL)
	a := startMCPOn(l, t.TempDir(), "--thread", sim.MainThread)
	write := func(tool, title string) rig.Reply {
		return a.use("tool_execute", object{"toolRef": handbook.Ref(tool), "arguments": object{"title": title}})
	}

	lose.Store(2)
	assert.Equal(t, "success", write("add_page", "one").Is(0).Text("status"))
	lose.Store(1)
	refuse.Store(2)
	assert.Equal(t, "unknown", write("add_page", "two").Is(1).Text("status"), "a refusal says nothing of the attempt before it")
	assert.Equal(t, "unknown", write("add_page", "two").Is(1).Text("status"))
	assert.Equal(t, "success", write("add_page", "two").Is(0).Text("status"))

	// This server's clock runs out during a poll.
	ours, theirs := mcp.NewInMemoryTransports()
	_, err := agents.NewServer(agents.Config{Socket: l.Options.Folder.AgentSocket, ThreadID: sim.MainThread, Clock: agentClock}).
		Connect(t.Context(), theirs, nil)
	require.NoError(t, err)
	hurried, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), ours, nil)
	require.NoError(t, err)
	defer hurried.Close()
	slow := object{"toolRef": handbook.Ref("slow_page"), "arguments": object{"title": "three"}}
	assert.Equal(t, "running", mcpAgent{t, hurried}.use("tool_execute", slow).Is(0).Text("status"))
	assert.Contains(t, mcpAgent{t, hurried}.use("tool_execute", slow).Is(0).Body, "at last")
	assert.Equal(t, []string{`add_page {"title":"one"}`, `add_page {"title":"two"}`, `slow_page {"title":"three"}`}, k.Called())
	assert.EqualValues(t, 1, tokens.Load())

	l.Clock.Advance(16 * time.Minute)
	assert.Equal(t, "success", write("add_page", "two").Is(0).Text("status"), "a call that has ended is not taken up again")
	assert.Len(t, k.Called(), 4)
	assert.EqualValues(t, 2, tokens.Load())
	l.T3.Archive(sim.MainThread)
	rig.Until(t, "the thread's token is dead", func() bool { return a.use("tool_search", object{"query": "page"}).Text("status") == "refused" })
}

func TestMCPInstallUsesEachAgentsOwnCommand(t *testing.T) {
	rig.EmbeddedOnly(t)
	m := newMachine(t)
	m.start("mcp", "install").Exits(1).Prints("found neither Codex nor Claude Code")
	m.installCommand("codex", `cd "$HOME"; echo "codex $*" >> calls
case $2 in
get) read -r saved < codex.json && echo "$saved";;
add) echo "{\"transport\":{\"command\":\"$7\",\"args\":[\"$8\"],\"env\":{\"${5%%=*}\":\"${5#*=}\"}}}" > codex.json;;
esac`)
	m.installCommand("claude", `cd "$HOME"; echo "claude $*" >> calls
[ $2 = remove ] && exec > claude.json && exit
[ -s claude.json ] && echo "MCP server agent-controller already exists in user config" >&2 && exit 1
echo added > claude.json`)
	for range 2 {
		m.start("mcp", "install").Exits(0).Prints(`(?s)Registered with Codex.*Registered with Claude Code`)
	}
	variable, server := "--env AGENT_CONTROLLER_CONFIG_DIR="+m.home, " -- "+m.binary+" mcp"
	get, add := "codex mcp get agent-controller --json", "claude mcp add "+variable+" --scope user agent-controller"+server
	assert.Equal(t, []string{
		get, "codex mcp add agent-controller " + variable + server, add,
		get, add, "claude mcp remove --scope user agent-controller", add,
	}, linesOf(filepath.Join(m.home, "calls")))

	m.installCommand("codex", `echo "config.toml is broken" >&2; exit 1`)
	m.start("mcp", "install").Exits(1).Prints(`(?s)Registered with Claude Code.*Codex did not take the server: config.toml is broken`)
}

func linesOf(path string) []string {
	data, _ := os.ReadFile(path)
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
}
