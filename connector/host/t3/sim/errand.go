package sim

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/protocol/lazy"
	"agentcontroller/shared/protocol/mcptools"
)

var (
	needWord  = lazy.Regexp(`NEED: *(\S.*)`)
	writeWord = lazy.Regexp(`(?s)WRITE: *(\S+)\s*(\{.*\})?`)
	cardNews  = lazy.Regexp(`I have (connected|declined to connect) `)
)

// Errand is work with tools: a service to read from, a tool to run, or one call of a Tool of our own.
type Errand struct {
	Need               string `json:",omitempty"`
	ToolRef, Arguments string `json:",omitempty"`
	Tool, Input        string `json:",omitempty"`
	// Service and ApprovalID are set once the owner has been asked.
	Service, ApprovalID string `json:",omitempty"`
}

// errandFor reads a new errand from a prompt, or takes up the one that the prompt is about.
func (a *agent) errandFor(prompt string) Errand {
	if e := handBackFor(prompt); e.Tool != "" {
		return e
	}
	if need := needWord().FindStringSubmatch(prompt); need != nil {
		return Errand{Need: strings.TrimSpace(need[1])}
	}
	if write := writeWord().FindStringSubmatch(prompt); write != nil {
		return Errand{ToolRef: write[1], Arguments: cmp.Or(write[2], "{}")}
	}
	var latest Errand
	for _, earlier := range slices.Backward(a.threads[a.threadID].Turns[:a.number-1]) {
		if e := earlier.Errand; e.ApprovalID != "" && strings.Contains(prompt, e.ApprovalID) {
			return e
		} else if e.Service != "" && cardNews().MatchString(prompt) {
			latest = cmp.Or(latest, e)
		}
	}
	return latest
}

// runErrand lets go of the lock while the tools work, and returns the reply.
func (a *agent) runErrand(e Errand) string {
	if a.Tools == nil {
		return "This simulated agent has been given no tools."
	}
	a.mu.Unlock()
	reply, waiting := e.run(a.life, a.Tools(a.threadID))
	a.mu.Lock()
	if a.alive() {
		a.update(func(t *Turn) { t.Errand = waiting })
	}
	return reply
}

// useTool calls one of the agent's tools, and returns its structured answer.
type useTool func(name string, input fields) gjson.Result

func (e Errand) run(ctx context.Context, server *mcp.Server) (reply string, waiting Errand) {
	ours, theirs := mcp.NewInMemoryTransports()
	if _, err := server.Connect(ctx, theirs, nil); err != nil {
		return err.Error(), Errand{}
	}
	session, err := mcptools.NewClient().Connect(ctx, ours, nil)
	if err != nil {
		return err.Error(), Errand{}
	}
	defer session.Close()
	use := func(name string, input fields) gjson.Result {
		arguments, _ := json.Marshal(input)
		result, _ := mcptools.Call(ctx, session, name, arguments) // a failure reads as an empty answer
		return gjson.ParseBytes(result.StructuredContent)
	}
	if e.Tool != "" {
		return e.handBack(use), Errand{}
	}
	if e.Need != "" {
		return e.need(use)
	}
	return e.write(use)
}

func (e Errand) need(use useTool) (string, Errand) {
	search := use("connections_search", fields{"query": e.Need})
	found := search.Get(`results.#(state=="ready")`)
	if !found.Exists() {
		found = search.Get("results.0")
		if !found.Exists() || e.Service != "" {
			return fmt.Sprintf("I cannot use %s, so I go on without it. %s", e.Need, search.Get("message")), Errand{}
		}
		e.Service = found.Get("service").Str
		asked := use("connection_request", fields{"service": e.Service})
		if asked.Get("state").Str != "ready" {
			return fmt.Sprintf("I asked for %s, and was told: %s", found.Get("name"), cmp.Or(asked.Get("message").Str, asked.Get("instruction").Str)), e
		}
	}
	for _, tool := range use("tool_search", fields{"query": "", "source": found.Get("service").Str}).Get(`tools.#(scope=="read")#.toolRef`).Array() {
		if input, simple := sampleInput(use("tool_describe", fields{"toolRef": tool.Str})); simple {
			return report(tool.Str, use("tool_execute", fields{"toolRef": tool.Str, "arguments": input})), Errand{}
		}
	}
	return fmt.Sprintf("%s is connected, but I found no read that a script can run.", found.Get("name")), Errand{}
}

// sampleInput fills in the required fields, if each takes any text or any number.
func sampleInput(described gjson.Result) (input fields, simple bool) {
	schema := described.Get("@dig:inputSchema|0")
	input = fields{}
	for _, name := range schema.Get("required").Array() {
		property := schema.Get("properties").Map()[name.Str]
		input[name.Str] = fields{"string": "hello", "number": 1, "integer": 1}[property.Get("type").Str]
		if input[name.Str] == nil || property.Get("enum").Exists() || property.Get("pattern").Exists() {
			return nil, false
		}
	}
	return input, true
}

func (e Errand) write(use useTool) (string, Errand) {
	if !json.Valid([]byte(e.Arguments)) {
		return "What follows the tool's name must be a JSON object.", Errand{}
	}
	input := fields{"toolRef": e.ToolRef, "arguments": json.RawMessage(e.Arguments)}
	if e.ApprovalID != "" {
		input["approvalId"] = e.ApprovalID
	}
	outcome := use("tool_execute", input)
	if outcome.Get("status").Str != "approval_required" {
		return report(e.ToolRef, outcome), Errand{}
	}
	e.ApprovalID = outcome.Get("approvalId").Str
	return fmt.Sprintf("I asked to run `%s`, and wait for your approval.", e.ToolRef), e
}

func report(toolRef string, outcome gjson.Result) string {
	said, _ := clip.Line(
		cmp.Or(outcome.Get("result.content.0.text").Str, outcome.Get("result").Raw, outcome.Get("message").Str, outcome.Get("instruction").Str),
		2000,
	)
	return fmt.Sprintf("I called `%s`: %s. %s", toolRef, outcome.Get("status"), said)
}
