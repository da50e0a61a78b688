package rig

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const BoardPage = "<!doctype html><title>Board</title>"

func ToolWithPage(name, uri string) mcp.Tool {
	return mcp.Tool{Name: name, Annotations: ReadOnly, Meta: mcp.Meta{"ui": Object{"resourceUri": uri}}}
}

// NewBoard is a wiki with an MCP App.
func NewBoard(t *testing.T) *Wiki {
	k := NewWiki(t)
	k.Define(ToolWithPage("show_board", "ui://board"), nil)
	k.Define(ToolWithPage("show_nothing", "ui://missing"), nil)
	k.Define(mcp.Tool{Name: "move_card", Meta: mcp.Meta{"ui": Object{"visibility": []string{"app"}}}}, nil)
	k.Define(mcp.Tool{Name: "plan_board", Meta: mcp.Meta{"ui": Object{"visibility": []string{"model"}}}}, nil)
	k.Page(BoardPage)
	return k
}

var ReadOnly = &mcp.ToolAnnotations{ReadOnlyHint: true}

const (
	PrivateURLs = "ALLOW_PRIVATE_URLS=1"
	PageSchema  = `{"type":"object","properties":{"title":{"type":"string"},"count":{"type":"integer"}},"additionalProperties":false}`
)

// Wiki is an MCP server on the official SDK. It reads with list_pages, and writes with add_page, which has no hint.
type Wiki struct {
	t      *testing.T
	URL    string
	Server *mcp.Server

	mu       sync.Mutex
	key      string
	requests int
	calls    []string
}

func NewWiki(t *testing.T) *Wiki {
	k := &Wiki{t: t, Server: mcp.NewServer(&mcp.Implementation{Name: "wiki"}, nil)}
	k.Define(mcp.Tool{Name: "list_pages", Description: "Lists the handbook.", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}, nil)
	k.Define(mcp.Tool{Name: "add_page"}, nil)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return k.Server }, &mcp.StreamableHTTPOptions{Stateless: true})
	server := NewServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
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
	k.URL = server.URL + "/mcp"
	return k
}

// Define adds or replaces a tool. Without answer, it says what it was given.
func (k *Wiki) Define(tool mcp.Tool, answer func(context.Context) string) {
	if tool.InputSchema == nil {
		tool.InputSchema = json.RawMessage(PageSchema)
	}
	k.Server.AddTool(&tool, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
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

func (k *Wiki) Demand(key string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.key = key
}

func (k *Wiki) Called() []string {
	Settle(k.t)
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.calls)
}

func (k *Wiki) Contacts() int {
	Settle(k.t)
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.requests
}
