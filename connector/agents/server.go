package agents

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

const (
	// answerWithin is under the 60 s that Codex and the official clients allow a tool by default.
	answerWithin = 50 * time.Second
	// patience is for a trouble that has left nothing undecided, such as a connector that is restarting.
	patience   = 3 * time.Second
	retryAfter = 250 * time.Millisecond
)

// Config is how the MCP server runs.
type Config struct {
	// Socket is asked at each call, since the connector may start later than the agent.
	Socket func() (string, error)
	// ThreadID is empty when the thread is to be worked out from Folder.
	ThreadID, Folder string
	Version          string
	Clock            clockwork.Clock
}

type server struct {
	Config
	executions executions
}

// NewServer makes the MCP server. It contacts nothing until a tool is called.
func NewServer(config Config) *mcp.Server { return (&server{Config: config}).offer("") }

// offer makes a server of the tools. One that is for a single message is given that message's id.
func (s *server) offer(askedAs string) *mcp.Server {
	made := mcp.NewServer(
		&mcp.Implementation{Name: "agent-controller", Title: "Agent Controller", Version: s.Version},
		&mcp.ServerOptions{Instructions: guide},
	)
	for _, t := range tools {
		made.AddTool(t.definition(), func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer s.Clock.AfterFunc(answerWithin, cancel).Stop()
			reply := s.call(ctx, askedAs, t, request.Params.Arguments)
			return &mcp.CallToolResult{
				Content: []mcp.Content{&mcp.TextContent{Text: string(reply)}}, StructuredContent: reply,
				IsError: slices.Contains([]string{"refused", "failed", "unknown", "unavailable"}, gjson.GetBytes(reply, "status").Str),
			}, nil
		})
	}
	return made
}

// call leaves the checking of each field to the gateway.
func (s *server) call(ctx context.Context, askedAs string, t tool, arguments json.RawMessage) json.RawMessage {
	var input map[string]json.RawMessage
	if err := json.Unmarshal(arguments, &input); err != nil || input == nil {
		return (&trouble{Code: codeBadInput, Message: "The input must be a JSON object with this tool's fields."}).reply()
	}
	threadID := s.ThreadID
	if threadID == "" {
		found := s.ask(ctx, question{Folder: s.Folder}, false)
		if found.Trouble != nil {
			return found.Trouble.reply()
		}
		threadID = found.ThreadID
	}
	if t.runs {
		return s.execute(ctx, threadID, askedAs, t, input)
	}
	a := s.ask(ctx, question{ThreadID: threadID, Route: t.route, Body: encode(input)}, false)
	if a.Trouble != nil {
		return a.Trouble.reply()
	}
	return a.Body
}

// ask repeats a question while its trouble may pass. If it is to insist, it goes on for as long as
// it can once the gateway may have acted. One uncertain attempt makes any later trouble uncertain.
func (s *server) ask(ctx context.Context, q question, insist bool) answer {
	for start, uncertain := s.Clock.Now(), false; ; {
		var a answer
		if socket, err := s.Socket(); err != nil {
			a.Trouble = &trouble{Code: codeNoConnector, Message: "Agent Controller cannot be reached: " + err.Error() + ".", Passing: true}
		} else if a = askDesk(ctx, socket, q); a.Trouble == nil {
			return a
		}
		uncertain = uncertain || a.Trouble.Uncertain
		a.Trouble.Uncertain = uncertain
		waited := s.Clock.Since(start)
		if !a.Trouble.Passing || (waited >= patience && (!insist || !uncertain)) || !s.pause(ctx, max(retryAfter, waited/4)) {
			return a
		}
	}
}

func (s *server) pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-s.Clock.After(length):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

var advice = map[string]string{
	codeNoConnector: "Nothing was done. Tell the user to start agentctl connect, or agentctl up, on this machine. Go on with what you can do without it.",
	codeNoGateway:   "Try again in a minute. If that fails too, tell the user that the Agent Controller gateway cannot be reached.",
	codeNoThread:    "Nothing was done. These tools work only during a turn of a thread that Agent Controller shows. Tell the user so, and go on without them.",
	codeCredential:  "Nothing was sent. Do not copy or rename it to get around that.",
	codeAmbiguous:   "Nothing was done. Try again when the other thread's turn has ended, or tell the user that each thread needs a worktree of its own.",
}

// reply tells the agent of a trouble that has left nothing undecided.
func (t *trouble) reply() json.RawMessage {
	status := "refused"
	instruction := "Nothing was done. If the message says what to correct, correct it and call again. Otherwise tell the user."
	if t.Code == codeNoConnector || t.Code == codeNoGateway || t.Uncertain {
		status = "unavailable"
		instruction = advice[codeNoGateway]
	}
	return encode(map[string]string{"status": status, "code": t.Code, "message": t.Message, "instruction": cmp.Or(advice[t.Code], instruction)})
}
