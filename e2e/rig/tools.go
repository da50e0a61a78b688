package rig

import (
	"context"
	"maps"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/shared/protocol"
)

const MailKey = "am_key_of_the_owner"

func (k *Wiki) Page(html string) {
	k.Server.AddResource(&mcp.Resource{Name: "board", URI: "ui://board"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: "ui://board", MIMEType: protocol.AppMediaType, Text: html}}}, nil
	})
}

const FinishOAuthPath = "/v1/connection-authorizations"

var WithOAuth = Object{"auth": Object{"type": "oauth"}}

func (n Connection) Authorize(body Object) string {
	n.Owner.T.Helper()
	return n.Owner.Post(n.Path+"/authorize", body).Is(200).Text("authorizationUrl")
}

func (n Connection) SignIn(s *GuardedServer) Reply {
	n.Owner.T.Helper()
	return n.Owner.Post(FinishOAuthPath, s.Agree(n.Authorize(nil))).Is(200)
}

func (n Connection) Test() Reply { return n.Owner.Post(n.Path+"/test", nil).Is(200) }

// Connection is a connection, and its owner.
type Connection struct {
	Owner             Caller
	ID, Service, Path string
}

// ConnectTo makes a connection to an address. By default it is an own server with no auth.
func (c Caller) ConnectTo(address string, rest ...Object) Connection {
	c.T.Helper()
	body := Object{"name": "Handbook", "url": address, "auth": Object{"type": "none"}}
	for _, fields := range rest {
		maps.Copy(body, fields)
	}
	made := c.Post("/v1/connections", body).Is(201)
	return Connection{c, made.Text("connection.id"), made.Text("connection.service"), "/v1/connections/" + made.Text("connection.id")}
}

func (n Connection) Ref(tool string) string { return n.Service + "/" + tool }

// Grant returns the grant's path.
func (n Connection) Grant(body Object) string {
	return n.Path + "/grants/" + n.Owner.Post(n.Path+"/grants", body).Is(201).Text("grant.id")
}

func (n Connection) GrantAll() string { return n.Grant(Object{"scope": "account"}) }

func (n Connection) Permit(tool, permission string) {
	n.Owner.Put(n.Path+"/permissions", Object{"permissions": Object{tool: permission}}).Is(200)
}

// Agent calls the gateway as agentctl mcp does.
type Agent struct{ Caller }

func (c Caller) AgentOf(threadID string) Agent {
	return Agent{c.Bearer(c.Post("/v1/connectors/agent-tokens", Object{"threadId": threadID}).Is(201).Text("token"))}
}

func (l *Laptop) Agent(threadID string) Agent {
	state := l.Saved()
	connector := l.Nobody.With("Authorization", "Connector "+state.ConnectorID+"."+state.Secret)
	Until(l.T, "the gateway knows the thread", func() bool {
		return connector.Post("/v1/connectors/agent-tokens", Object{"threadId": threadID}).Status == http.StatusCreated
	})
	return connector.AgentOf(threadID)
}

func (l *Laptop) MainAgent() Agent { return l.Agent(sim.MainThread) }

func (a Agent) FindTools(query string) []string {
	return a.Post("/v1/agent/tools/search", Object{"query": query}).Is(200).Texts("tools.#.toolRef")
}

func (a Agent) Execute(ref string, arguments any, rest ...Object) Reply {
	a.T.Helper()
	body := Object{"toolRef": ref, "arguments": arguments}
	for _, fields := range rest {
		maps.Copy(body, fields)
	}
	out := a.Post("/v1/agent/tools/execute", body).Is(200)
	Until(a.T, "the call has ended", func() bool {
		if out.Text("status") == "running" {
			out = a.Get("/v1/agent/tool-calls/" + out.Text("callId")).Is(200)
		}
		return out.Text("status") != "running"
	})
	return out
}

// Tries returns a refusal's code, or else the status.
func (a Agent) Tries(ref string, arguments any, rest ...Object) string {
	a.T.Helper()
	out := a.Execute(ref, arguments, rest...)
	if out.Text("code") != "" && out.Text("status") != "unknown" {
		return out.Text("code")
	}
	return out.Text("status")
}

// Approved has a write approved, and returns what runs it.
func (a Agent) Approved(owner Caller, ref string, arguments any) Object {
	id := a.Execute(ref, arguments).Text("approvalId")
	owner.Post("/v1/tool-approvals/"+id+"/approve", nil).Is(200)
	return Object{"approvalId": id}
}

// addConnections gives a household one of each.
func (h Household) addConnections() {
	threadID := h.IDs["{threadId}"]
	h.ShowThread()
	asker := h.Connector.AgentOf(threadID)
	wiki := h.Owner.ConnectTo(NewWiki(h.Owner.T).URL)
	h.IDs["{connectionId}"] = wiki.ID
	h.IDs["{grantId}"] = wiki.GrantAll()[len(wiki.Path+"/grants/"):]
	h.IDs["{intentId}"] = asker.Ask("linear").Is(200).Text("interactionId")
	h.IDs["{approvalId}"] = asker.Execute(wiki.Ref("add_page"), nil).Text("approvalId")
	h.IDs["{callId}"] = asker.Execute(wiki.Ref("list_pages"), nil).Text("callId")
}
