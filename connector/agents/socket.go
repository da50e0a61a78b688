// Package agents gives coding agents the gateway's tools. The MCP server runs
// in the agent's own process tree, or for Claude Code in the connector, and holds no
// credential. It asks the connector's desk, over a Unix socket, which calls the gateway for it.
package agents

import (
	"bytes"
	"context"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"path/filepath"
)

const (
	// SocketName is the socket's name in its folder.
	SocketName = "agents.sock"
	// maxSocketPath is what macOS allows, which is the least.
	maxSocketPath = 103
)

// question is what the desk is asked. With no route, it only finds the thread that runs in Folder.
type question struct {
	Folder   string          `json:"folder,omitempty"`
	ThreadID string          `json:"threadId,omitempty"`
	Route    string          `json:"route,omitempty"`
	Body     json.RawMessage `json:"body,omitempty"`
}

type answer struct {
	ThreadID string          `json:"threadId,omitempty"`
	Body     json.RawMessage `json:"body,omitempty"`
	Trouble  *trouble        `json:"trouble,omitempty"`
}

// trouble is why a question has no answer.
type trouble struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	// Passing says that asking again may help, and Uncertain that the gateway may have acted.
	Passing   bool `json:"passing,omitempty"`
	Uncertain bool `json:"uncertain,omitempty"`
}

// Codes of the troubles that arise on the machine.
const (
	codeNoConnector = "connector_not_running"
	codeNoGateway   = "gateway_unreachable"
	codeNoThread    = "thread_unknown"
	codeAmbiguous   = "thread_ambiguous"
	codeBadInput    = "invalid_arguments"
	codeNoFile      = "file_not_found"
	codeNotStored   = "not_stored"
	codeCredential  = "credential_file"
)

// Listen opens a socket in a folder that only one connector uses, or in a private temporary one if that path is too long.
func Listen(ctx context.Context, folder, name string) (net.Listener, error) {
	path, err := filepath.Abs(filepath.Join(folder, name))
	if err != nil {
		return nil, err
	}
	if len(path) > maxSocketPath {
		if folder, err = os.MkdirTemp("", "agentctl"); err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { _ = os.RemoveAll(folder) })
		path = filepath.Join(folder, name)
	}
	_ = os.Remove(path) // left by a connector that was killed
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		_ = listener.Close()
		return nil, err
	}
	return listener, nil
}

// askDesk makes one attempt.
func askDesk(ctx context.Context, socket string, q question) answer {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://connector/", bytes.NewReader(encode(q)))
	if err != nil {
		return answer{Trouble: lost(codeNoConnector, err)}
	}
	response, err := client.Do(request)
	if err != nil {
		return answer{Trouble: lost(codeNoConnector, err)}
	}
	defer response.Body.Close()
	var a answer
	if err := json.NewDecoder(response.Body).Decode(&a); err != nil {
		return answer{Trouble: lost(codeNoConnector, err)}
	}
	return a
}

// encode leaves HTML characters alone, since an agent reads the text.
func encode(value any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it is ours, or came from JSON
	return bytes.TrimSpace(out.Bytes())
}
