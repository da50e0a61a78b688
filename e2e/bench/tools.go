package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/shared/protocol"
)

const toolRounds, fewTools = 200, 20

var toolWords = strings.Fields("list create update search delete issue page comment project invoice customer branch message file event user label report")

// toolServer has reads that answer at once, with names and descriptions of a usual length.
func toolServer(count int) *httptest.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "bench"}, nil)
	for i := range count {
		verb := toolWords[i%5]
		noun := toolWords[5+i%13]
		server.AddTool(&mcp.Tool{
			Name: fmt.Sprint(verb, "_", noun, "_", i), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
			Description: strings.Repeat(fmt.Sprintf("Use this to %s one %s in the workspace, by its id or its name. ", verb, noun), 4),
			InputSchema: json.RawMessage(`{"type":"object","properties":{"id":{"type":"string","description":"Which one."},"limit":{"type":"integer"}}}`),
		}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "done"}}}, nil
		})
	}
	return httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
}

// timeTool calls a tool again and again. Each answer must have the wanted text.
func timeTool(session *mcp.ClientSession, name string, arguments map[string]any, wanted string) (times []time.Duration) {
	for range toolRounds {
		began := time.Now()
		result := must(session.CallTool(context.Background(), &mcp.CallToolParams{Name: name, Arguments: arguments}))
		times = append(times, time.Since(began))
		if !strings.Contains(string(must(json.Marshal(result))), wanted) {
			panic(fmt.Sprintf("%s answered %.500s", name, must(json.Marshal(result))))
		}
	}
	return times
}

// measureTools goes through agentctl mcp, as an agent does.
func (b *bench) measureTools() {
	b.settings = []string{"ALLOW_PRIVATE_URLS=1", "AGENT_READ_RATE_LIMIT=0", "AGENT_WRITE_RATE_LIMIT=0"}
	up := b.startGateway("up", "tools", "--demo")
	time.Sleep(idleFor)
	b.headers = b.becomeDevice()
	client := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil)
	server := exec.CommandContext(context.Background(), b.binary, "mcp", "--thread", sim.MainThread)
	server.Env = up.Env
	agent := must(client.Connect(context.Background(), &mcp.CommandTransport{Command: server}, nil))
	defer agent.Close()

	for _, count := range []int{fewTools, protocol.MaxTools} {
		provider := toolServer(count)
		made := b.connectAndGrant(provider.URL)
		direct := must(client.Connect(context.Background(), &mcp.StreamableClientTransport{Endpoint: provider.URL}, nil))
		alone := timeTool(direct, "list_issue_0", map[string]any{"id": "a"}, "done")
		slices.Sort(alone)
		added := timeTool(
			agent,
			"tool_execute",
			map[string]any{"toolRef": made.Get("service").String() + "/list_issue_0", "arguments": map[string]any{"id": "a"}},
			"done",
		)
		for i := range added {
			added[i] -= alone[len(alone)/2]
		}
		report(fmt.Sprintf("added to a read, with %d tools", count), added, 20*time.Millisecond)
		_ = direct.Close()
		provider.Close()
	}
	report(
		"tool_search over 5,020 tools",
		timeTool(agent, "tool_search", map[string]any{"query": "create a new invoice for them"}, "create_invoice"),
		50*time.Millisecond,
	)
	report("connections_search over the same", timeTool(agent, "connections_search", map[string]any{"query": "invoices"}, "ready"), 50*time.Millisecond)
}

func (b *bench) connectAndGrant(address string) gjson.Result {
	made := b.call(http.MethodPost, "/v1/connections", fmt.Sprintf(`{"name":"Bench","url":%q}`, address)).Get("connection")
	b.call(http.MethodPost, "/v1/connections/"+made.Get("id").String()+"/grants", `{"scope":"account"}`)
	return made
}
