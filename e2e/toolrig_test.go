package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"agentcontroller/connector/host/t3/sim"
)

const (
	privateURLs = "ALLOW_PRIVATE_URLS=1"
	pageSchema  = `{"type":"object","properties":{"title":{"type":"string"},"count":{"type":"integer"}},"additionalProperties":false}`
)

// wiki is an MCP server on the official SDK. It reads with list_pages, and writes with add_page, which has no hint.
type wiki struct {
	t      *testing.T
	url    string
	server *mcp.Server

	mu       sync.Mutex
	key      string
	requests int
	calls    []string
}

func newWiki(t *testing.T) *wiki {
	k := &wiki{t: t, server: mcp.NewServer(&mcp.Implementation{Name: "wiki"}, nil)}
	k.define(mcp.Tool{Name: "list_pages", Description: "Lists the handbook.", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}, nil)
	k.define(mcp.Tool{Name: "add_page"}, nil)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return k.server }, &mcp.StreamableHTTPOptions{Stateless: true})
	server := newServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		k.mu.Lock()
		k.requests++
		key := k.key
		k.mu.Unlock()
		if key != "" && r.Header.Get("Authorization") != "Bearer "+key {
			http.Error(w, "refused "+r.Header.Get("Authorization"), http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	k.url = server.URL + "/mcp"
	return k
}

// define adds or replaces a tool. Without answer, it says what it was given.
func (k *wiki) define(tool mcp.Tool, answer func(context.Context) string) {
	if tool.InputSchema == nil {
		tool.InputSchema = json.RawMessage(pageSchema)
	}
	k.server.AddTool(&tool, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		text := tool.Name + " " + string(request.Params.Arguments)
		k.mu.Lock()
		k.calls = append(k.calls, text)
		k.mu.Unlock()
		if answer != nil {
			text = answer(ctx)
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
	})
}

// fail adds a read that answers with a protocol error.
func (k *wiki) fail(name, message string) {
	k.server.AddTool(&mcp.Tool{Name: name, Annotations: readOnly, InputSchema: json.RawMessage(pageSchema)}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return nil, errors.New(message)
	})
}

func (k *wiki) demand(key string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.key = key
}

func (k *wiki) called() []string {
	settle(k.t)
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.calls)
}

func (k *wiki) contacts() int {
	settle(k.t)
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.requests
}

// connected is a connection, and its owner.
type connected struct {
	owner             caller
	id, service, path string
}

// connectTo makes a connection to an address. By default it is an own server with no auth.
func (c caller) connectTo(address string, rest ...object) connected {
	c.t.Helper()
	body := object{"name": "Handbook", "url": address, "auth": object{"type": "none"}}
	for _, fields := range rest {
		maps.Copy(body, fields)
	}
	made := c.post("/v1/connections", body).is(201)
	return connected{c, made.text("connection.id"), made.text("connection.service"), "/v1/connections/" + made.text("connection.id")}
}

func (n connected) ref(tool string) string { return n.service + "/" + tool }

// grant returns the grant's path.
func (n connected) grant(body object) string {
	return n.path + "/grants/" + n.owner.post(n.path+"/grants", body).is(201).text("grant.id")
}

func (n connected) grantAll() string { return n.grant(object{"scope": "account"}) }

func (n connected) permit(tool, permission string) {
	n.owner.put(n.path+"/permissions", object{"permissions": object{tool: permission}}).is(200)
}

// agent calls the gateway as agentctl mcp does.
type agent struct{ caller }

func (c caller) agentOf(threadID string) agent {
	return agent{c.bearer(c.post("/v1/connectors/agent-tokens", object{"threadId": threadID}).is(201).text("token"))}
}

func (l *laptop) agent(threadID string) agent {
	state := l.saved()
	connector := l.nobody.with("Authorization", "Connector "+state.ConnectorID+"."+state.Secret)
	until(l.t, "the gateway knows the thread", func() bool {
		return connector.post("/v1/connectors/agent-tokens", object{"threadId": threadID}).status == http.StatusCreated
	})
	return connector.agentOf(threadID)
}

func (l *laptop) mainAgent() agent { return l.agent(sim.MainThread) }

func (l *laptop) project() object { return object{"environmentId": l.id, "projectId": simProject} }

func (a agent) findService(query string) reply {
	return a.post("/v1/agent/connections/search", object{"query": query}).is(200)
}

func (a agent) stateOf(service string) string {
	return a.findService(service).text(`results.#(service=="` + service + `").state`)
}

func (a agent) ask(service string, tools ...string) reply {
	return a.post("/v1/agent/connections/request", object{"service": service, "tools": append([]string{}, tools...)})
}

// card asks for a service, and returns the path of its card.
func (a agent) card(service string, tools ...string) string {
	a.t.Helper()
	return "/v1/connection-intents/" + a.ask(service, tools...).is(200).text("interactionId")
}

func (a agent) findTools(query string) []string {
	return a.post("/v1/agent/tools/search", object{"query": query}).is(200).texts("tools.#.toolRef")
}

func (a agent) execute(ref string, arguments any, rest ...object) reply {
	a.t.Helper()
	body := object{"toolRef": ref, "arguments": arguments}
	for _, fields := range rest {
		maps.Copy(body, fields)
	}
	out := a.post("/v1/agent/tools/execute", body).is(200)
	until(a.t, "the call has ended", func() bool {
		if out.text("status") == "running" {
			out = a.get("/v1/agent/tool-calls/" + out.text("callId")).is(200)
		}
		return out.text("status") != "running"
	})
	return out
}

// tries returns a refusal's code, or else the status.
func (a agent) tries(ref string, arguments any, rest ...object) string {
	a.t.Helper()
	out := a.execute(ref, arguments, rest...)
	if out.text("code") != "" && out.text("status") != "unknown" {
		return out.text("code")
	}
	return out.text("status")
}

// approved has a write approved, and returns what runs it.
func (a agent) approved(owner caller, ref string, arguments any) object {
	id := a.execute(ref, arguments).text("approvalId")
	owner.post("/v1/tool-approvals/"+id+"/approve", nil).is(200)
	return object{"approvalId": id}
}

// addConnections gives a household one of each.
func (h household) addConnections() {
	threadID := h.ids["{threadId}"]
	h.showThread()
	asker, wiki := h.connector.agentOf(threadID), h.owner.connectTo(newWiki(h.owner.t).url)
	h.ids["{connectionId}"], h.ids["{grantId}"] = wiki.id, wiki.grantAll()[len(wiki.path+"/grants/"):]
	h.ids["{intentId}"] = asker.ask("linear").is(200).text("interactionId")
	h.ids["{approvalId}"] = asker.execute(wiki.ref("add_page"), nil).text("approvalId")
	h.ids["{callId}"] = asker.execute(wiki.ref("list_pages"), nil).text("callId")
}
