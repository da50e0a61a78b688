package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// tool is one use of a tool, ready to run.
type tool struct {
	// shown is the fields of its tool_call.
	shown object
	asks  bool
	// run returns what the model is told, and the exit code of a command.
	run func(context.Context) (output string, exitCode *int, err error)
}

// use asks for a tool where it must, runs it, and returns its result.
func (s *session) use(ctx context.Context, call toolCall) message {
	t := s.toolFor(call.Function.Name, gjson.Parse(call.Function.Arguments))
	t.shown["toolCallId"] = call.ID
	t.shown["status"] = "pending"
	s.update("tool_call", maps.Clone(t.shown))

	ended := object{"toolCallId": call.ID, "status": "completed"}
	output, exitCode, err := s.runIfAllowed(ctx, t)
	if err != nil {
		ended["status"] = "failed"
		output = err.Error()
	}
	if exitCode != nil {
		ended["rawOutput"] = object{"exit_code": *exitCode}
	}
	ended["content"] = []object{{"type": "content", "content": textBlock(output)}}
	s.update("tool_call_update", ended)

	result := textMessage("tool", output)
	result.CallID = call.ID
	return result
}

func (s *session) runIfAllowed(ctx context.Context, t tool) (string, *int, error) {
	if t.asks && s.mode == "plan" {
		return "", nil, errors.New("this tool is not for plan mode")
	}
	if t.asks && !s.asksNothing {
		answer := s.client.ask("session/request_permission", object{"sessionId": s.id, "toolCall": t.shown, "options": []object{
			{"optionId": "ever", "name": "Always", "kind": "allow_always"},
			{"optionId": "yes", "name": "Yes", "kind": "allow_once"},
			{"optionId": "no", "name": "No", "kind": "reject_once"},
		}})
		if chosen := answer.Get("outcome.optionId").Str; chosen != "yes" && chosen != "ever" {
			return "", nil, errors.New("the user did not allow this tool")
		}
	}
	s.update("tool_call_update", object{"toolCallId": t.shown["toolCallId"], "status": "in_progress"})
	return t.run(ctx)
}

func (s *session) toolFor(name string, input gjson.Result) tool {
	switch name {
	case "bash":
		return s.bash(input)
	case "write":
		return s.write(input)
	case "task":
		return s.task(input)
	default:
		return s.serverTool(name, input)
	}
}

func (s *session) bash(input gjson.Result) tool {
	command := input.Get("command").Str
	run := func(ctx context.Context) (string, *int, error) {
		shell := exec.CommandContext(ctx, "sh", "-c", command)
		shell.Dir = s.folder
		shell.Cancel = func() error { return endGroup(shell) }
		shell.WaitDelay = time.Second
		ownGroup(shell)
		output, err := shell.CombinedOutput()
		if shell.ProcessState == nil || !shell.ProcessState.Exited() {
			return "", nil, err
		}
		return string(output), new(shell.ProcessState.ExitCode()), nil
	}
	return tool{shown: object{"kind": "execute", "title": command, "rawInput": input.Value()}, asks: true, run: run}
}

func (s *session) write(input gjson.Result) tool {
	path := input.Get("filePath").Str
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.folder, path)
	}
	before, _ := os.ReadFile(path) // a new file has no text
	after := input.Get("content").Str
	run := func(context.Context) (string, *int, error) {
		return "Wrote the file.", nil, os.WriteFile(path, []byte(after), 0o644)
	}
	diff := object{"type": "diff", "path": path, "oldText": string(before), "newText": after}
	shown := object{"kind": "edit", "title": "Write " + filepath.Base(path), "locations": []object{{"path": path}}, "content": []object{diff}}
	return tool{shown: shown, asks: true, run: run}
}

// task is a subagent, whose tools show and ask as its parent's do.
func (s *session) task(input gjson.Result) tool {
	run := func(ctx context.Context) (string, *int, error) {
		messages := []message{textMessage("user", input.Get("prompt").Str)}
		for {
			reply, err := complete(ctx, s.modelURL, s.model, messages, func(string) {})
			if err != nil || len(reply.Calls) == 0 {
				return reply.text(), nil, err
			}
			messages = append(messages, reply, s.use(ctx, reply.Calls[0]))
		}
	}
	return tool{shown: object{"kind": "think", "title": input.Get("description").Str}, run: run}
}

// serverTool calls the tool of an MCP server, which is named SERVER_TOOL.
func (s *session) serverTool(name string, input gjson.Result) tool {
	run := func(ctx context.Context) (string, *int, error) {
		for _, server := range s.servers {
			if toolName, found := strings.CutPrefix(name, server.Get("name").Str+"_"); found {
				output, err := s.callServer(ctx, server, &mcp.CallToolParams{Name: toolName, Arguments: input.Value()})
				return output, nil, err
			}
		}
		return "", nil, fmt.Errorf("there is no tool %s", name)
	}
	return tool{shown: object{"kind": "other", "title": name, "rawInput": input.Value()}, asks: true, run: run}
}

func (s *session) callServer(ctx context.Context, server gjson.Result, call *mcp.CallToolParams) (output string, err error) {
	command := exec.CommandContext(ctx, server.Get("command").Str)
	command.Dir = s.folder
	for _, argument := range server.Get("args").Array() {
		command.Args = append(command.Args, argument.Str)
	}
	connection, err := mcp.NewClient(&mcp.Implementation{Name: "standin"}, nil).Connect(ctx, &mcp.CommandTransport{Command: command}, nil)
	if err != nil {
		return "", err
	}
	defer connection.Close()
	result, err := connection.CallTool(ctx, call)
	if err != nil {
		return "", err
	}
	for _, content := range result.Content {
		if text, isText := content.(*mcp.TextContent); isText {
			output += text.Text
		}
	}
	return output, nil
}
