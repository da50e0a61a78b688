// Package codex drives OpenAI's Codex through a private "codex app-server" for each thread.
// It follows the sessions of Codex's own terminals through their files, and joins the daemon that they share if one runs.
package codex

import (
	"context"
	"fmt"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/rpc"
)

const program = "codex"

type driver struct{ machine agent.Machine }

var (
	_ agent.Watcher  = driver{}
	_ agent.Joinable = driver{}
)

// New returns the driver for the Codex on a machine's PATH.
func New(machine agent.Machine) agent.Driver { return driver{machine: machine} }

func (driver) ID() string      { return "codex-cli" }
func (driver) Name() string    { return "Codex" }
func (driver) Program() string { return program }

// Command is the same for every thread, whose settings go in its requests.
func (driver) Command(agent.Launch) (agent.Command, error) { return appServer(), nil }

func appServer() agent.Command {
	return agent.Command{Words: []string{program, "app-server"}, Prose: `"item/agentMessage/delta"`}
}

// greeting asks for the experimental API, which has plan mode and background commands.
func greeting() rpc.Fields {
	return rpc.Fields{
		"clientInfo":   rpc.Fields{"name": "agentctl", "title": "Agent Controller", "version": "1"},
		"capabilities": rpc.Fields{"experimentalApi": true},
	}
}

// dial starts a Codex that only answers questions. It runs in our own folder, so that no project's settings apply.
func (d driver) dial(ctx context.Context) (*agent.Pipe, error) {
	pipe, err := d.machine.Dial(ctx, d.machine.Scratch, appServer())
	if err != nil {
		return nil, err
	}
	_, err = ask(pipe, "initialize", greeting())
	if err == nil {
		_, err = pipe.Ask(rpc.Notification("initialized", rpc.Fields{}), nil)
	}
	if err != nil {
		pipe.Close()
		return nil, err
	}
	return pipe, nil
}

// ask returns a call's result, or the refusal as an error.
func ask(pipe *agent.Pipe, method string, params rpc.Fields) (gjson.Result, error) {
	reply, err := rpc.Ask(pipe, method, params)
	if err != nil {
		return gjson.Result{}, err
	}
	if reply.Error.Exists() {
		return gjson.Result{}, fmt.Errorf("%s: %s", method, reply.Error.Get("message").Str)
	}
	return reply.Result, nil
}

// maxPages bounds the reading of one list.
const maxPages = 500

// eachListed calls visit with the entries of a paged list, until it returns false.
func eachListed(pipe *agent.Pipe, method string, params rpc.Fields, visit func(entry gjson.Result) bool) error {
	for range maxPages {
		page, err := ask(pipe, method, params)
		if err != nil {
			return err
		}
		for _, entry := range page.Get("data").Array() {
			if !visit(entry) {
				return nil
			}
		}
		cursor := page.Get("nextCursor").Str
		if cursor == "" {
			return nil
		}
		params["cursor"] = cursor
	}
	return fmt.Errorf("%s has more than %d pages", method, maxPages)
}

// texts returns the strings of a JSON list.
func texts(list gjson.Result) (all []string) {
	for _, entry := range list.Array() {
		all = append(all, entry.String())
	}
	return all
}
