package tools

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/mcptools"
)

const (
	// startWithin allows for a package manager that must first fetch the server.
	startWithin = 2 * time.Minute
	// exitWait is how long a server has to end by itself once its input is closed.
	exitWait = 500 * time.Millisecond
)

// stdioServer is a running MCP server, which its callers share.
type stdioServer struct {
	source Source
	stop   context.CancelFunc
	// session, or failure, is set before started closes.
	session *mcp.ClientSession
	failure error
	started chan struct{}
	ended   chan struct{}
	// users and lastUsed are under the host's lock.
	users    int
	lastUsed time.Time
}

// run lasts as long as the server does, and returns what it wrote to stderr, which stays on the machine.
func (s *stdioServer) run(ctx context.Context) string {
	process, kill := context.WithCancel(context.WithoutCancel(ctx))
	defer kill()
	command := s.source.command(process)
	stderr := &bounded{limit: maxComplaintBytes}
	command.Stderr = stderr
	starting, cancel := context.WithTimeout(ctx, startWithin)
	defer cancel()
	session, err := mcptools.NewClient().Connect(starting, &mcp.CommandTransport{Command: command, TerminateDuration: exitWait}, nil)
	s.session = session
	if command.Process == nil {
		s.failure = cannotStart(err)
	} else if err != nil {
		s.failure = refusal(protocol.ToolUnreachable, "The program did not answer as an MCP server. On the machine, agentctl tools test says why.")
	}
	if err != nil {
		close(s.ended)
	}
	close(s.started)
	if err == nil {
		context.AfterFunc(ctx, func() {
			// Close waits for the calls in hand.
			defer time.AfterFunc(exitWait, kill).Stop()
			_ = session.Close()
		})
		_ = session.Wait() // a call in hand reports how it ended
		close(s.ended)
		_ = session.Close()
	}
	if command.Process != nil {
		killStragglers(command)
	}
	return stderr.String()
}

func (s *stdioServer) hasEnded() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

func (s *stdioServer) list(ctx context.Context) (protocol.ToolList, error) {
	select {
	case <-s.started:
	case <-ctx.Done():
		return protocol.ToolList{}, ctx.Err()
	}
	if s.failure != nil {
		return protocol.ToolList{}, s.failure
	}
	return mcptools.List(ctx, s.session)
}

func (s *stdioServer) call(ctx context.Context, name string, arguments json.RawMessage) (protocol.ToolResult, error) {
	result, err := mcptools.Call(ctx, s.session, name, arguments)
	if refused, ok := errors.AsType[*jsonrpc.Error](err); ok && (refused.Code == jsonrpc.CodeInvalidParams || refused.Code == jsonrpc.CodeMethodNotFound) {
		err = refusal(protocol.ToolFailed, "The server refused the call: %s", refused.Message)
	}
	return result, err
}
