package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/rpc"
	"agentcontroller/shared/protocol"
)

// Probe opens a session in the scratch folder, since nothing else lists an agent's models.
func (d *Driver) Probe(ctx context.Context) protocol.Provider {
	provider := agent.Provider(d, "acp", protocol.Capabilities{
		RuntimeModes:     []string{protocol.ModeApprovalRequired, protocol.ModeAcceptEdits, protocol.ModeFullAccess},
		InteractionModes: []string{protocol.InteractionDefault},
	})
	if !agent.Installed(d.Program()) {
		return agent.Missing(provider, d.Program())
	}
	if d.builtIn == geminiCLI && geminiAwaitsSignIn(d.machine) {
		return agent.SignedOut(provider, geminiSignIn)
	}
	pipe, hello, err := d.greet(ctx)
	if err != nil {
		return agent.Broken(provider, "%s does not speak ACP when run as `%s`, and may be too old: %v", d.name, strings.Join(d.words, " "), err)
	}
	defer pipe.Close()
	provider.Version = hello.Get("agentInfo.version").Str
	if problem := versionProblem(d.name, hello); problem != "" {
		return agent.Broken(provider, "%s", problem)
	}
	provider.Capabilities.Pictures = hello.Get("agentCapabilities.promptCapabilities.image").Bool()

	opened, err := rpc.Ask(pipe, methodNew, rpc.Fields{"cwd": d.machine.Scratch, "mcpServers": []any{}})
	switch {
	case err != nil:
		return agent.Broken(provider, "%s could not open a session: %v", d.name, err)
	case needsSignIn(opened.Error):
		return agent.SignedOut(provider, signInRemedy(hello))
	case opened.Error.Exists():
		return agent.Broken(provider, "%s could not open a session: %s", d.name, causeOf(opened.Error))
	}
	d.forget(ctx, pipe, hello, opened.Result.Get("sessionId").Str)

	var offered offer
	offered.open(opened.Result)
	provider.Models = offered.listModels()
	if offered.modes.has(planMode) {
		provider.Capabilities.InteractionModes = append(provider.Capabilities.InteractionModes, protocol.InteractionPlan)
	}
	err = d.checkAsks(ctx, hello, offered)
	if err != nil && ctx.Err() != nil {
		return agent.Broken(provider, "%s did not show its rules in time.", d.name)
	}
	if err != nil {
		provider.Capabilities.RuntimeModes = []string{protocol.ModeFullAccess}
		provider.Message = fmt.Sprintf("%s can run only with full access: %v.", d.name, err)
	}
	return provider
}

func (d *Driver) checkAsks(ctx context.Context, hello gjson.Result, offered offer) error {
	if offered.neverAsks() {
		return errors.New("none of its modes asks before it acts. Give it one in its own settings")
	}
	// OpenCode takes seconds to start, and its rules are read again for each thread.
	if d.builtIn == openCode && openCodeListsRules(hello.Get("agentInfo.version").Str) {
		return nil
	}
	_, err := d.makeAsk(ctx, programOf(hello), d.machine.Scratch, false)
	return err
}

// greet starts the agent in the scratch folder, and returns its reply to initialize.
func (d *Driver) greet(ctx context.Context) (*agent.Pipe, gjson.Result, error) {
	which, _ := d.identified()
	command := d.plainCommand(which)
	// An agent that is signed out must not open a page on the machine at each probe.
	command.Variables = append(command.Variables, "NO_BROWSER=true")
	pipe, err := d.machine.Dial(ctx, d.machine.Scratch, command)
	if err != nil {
		return nil, gjson.Result{}, err
	}
	reply, err := rpc.Ask(pipe, methodInitialize, initializeParams())
	if err != nil {
		return nil, gjson.Result{}, err
	}
	if reply.Error.Exists() {
		pipe.Close()
		return nil, gjson.Result{}, errors.New(causeOf(reply.Error))
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.greeted = new(programOf(reply.Result))
	return pipe, reply.Result, nil
}

// forget takes the probe's session out of the user's history, where the agent has a way.
// Gemini CLI lists no session that has no prompt. A failure leaves only an empty session behind.
func (d *Driver) forget(ctx context.Context, pipe *agent.Pipe, hello gjson.Result, sessionID string) {
	if hello.Get("agentCapabilities.sessionCapabilities.delete").IsObject() {
		_, _ = rpc.Ask(pipe, "session/delete", rpc.Fields{"sessionId": sessionID})
	} else if programOf(hello) == openCode {
		_, _ = d.runOpenCode(ctx, d.machine.Scratch, nil, "session", "delete", sessionID)
	}
}

func signInRemedy(hello gjson.Result) string {
	if programOf(hello) == geminiCLI {
		return geminiSignIn
	}
	method := hello.Get("authMethods.0")
	how := cmp.Or(method.Get("description").Str, method.Get("name").Str)
	if how == "" {
		return "Sign in to it on that machine."
	}
	return "Sign in to it on that machine: " + strings.TrimSuffix(how, ".") + "."
}
