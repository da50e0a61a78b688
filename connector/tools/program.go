package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"agentcontroller/shared/protocol"
)

const (
	// maxOutputBytes stays within a result's limit, however much escaping it needs.
	maxOutputBytes    = protocol.MaxToolResultBytes / 8
	maxComplaintBytes = 16 << 10
)

// program is a source with actions.
type program struct{ Source }

// ran is what a program that was started has left.
type ran struct {
	stdout, stderr string
	exitCode       int
}

func (p program) list(ctx context.Context) (list protocol.ToolList, err error) {
	for _, action := range p.Actions {
		list.Tools = append(list.Tools, action.definition(p.Source))
	}
	if p.Builtin == GitHub {
		list.Account, list.Scopes, err = p.gitHubAccount(ctx)
	} else if command := p.command(ctx); command.Err != nil {
		err = cannotStart(command.Err)
	}
	return list, err
}

func (p program) call(ctx context.Context, name string, arguments json.RawMessage) (protocol.ToolResult, error) {
	action := p.Actions[slices.IndexFunc(p.Actions, func(a Action) bool { return a.Name == name })]
	args, stdin, err := action.fill(arguments)
	if err != nil {
		return protocol.ToolResult{}, refusal(protocol.ToolFailed, "The machine refused the arguments: %v.", err)
	}
	out, err := p.run(ctx, stdin, args...)
	if err != nil {
		return protocol.ToolResult{}, err
	}
	// An exit code does not tell a write that was refused from one whose answer was lost.
	if out.exitCode != 0 {
		return protocol.ToolResult{}, uncertain(protocol.ToolFailed, "The program ended with status %d: %s", out.exitCode, cmp.Or(out.stderr, out.stdout))
	}
	content, err := json.Marshal([]map[string]string{{"type": "text", "text": cmp.Or(out.stdout, p.maskError(out.stderr))}})
	return protocol.ToolResult{Content: content}, err
}

func (p program) run(ctx context.Context, stdin string, args ...string) (ran, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	command := p.command(ctx, args...)
	if extension := strings.ToLower(filepath.Ext(command.Path)); extension == ".bat" || extension == ".cmd" {
		return ran{}, refusal(protocol.ToolFailed, "A batch file cannot have actions, since Windows gives its arguments to a shell.")
	}
	stdout := &bounded{limit: maxOutputBytes, full: func() { cancel(errTooMuch) }}
	stderr := &bounded{limit: maxComplaintBytes}
	command.Stdin = strings.NewReader(stdin)
	command.Stdout = stdout
	command.Stderr = stderr
	if err := command.Start(); err != nil {
		return ran{}, cannotStart(err)
	}
	_ = command.Wait() // the state says how it ended
	killStragglers(command)
	switch {
	case errors.Is(context.Cause(ctx), errTooMuch):
		return ran{}, uncertain(protocol.ToolFailed, "The program's output is over the limit of %d MiB.", maxOutputBytes>>20)
	case ctx.Err() != nil && !command.ProcessState.Success():
		return ran{}, ctx.Err()
	}
	return ran{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}, nil
}

func cannotStart(err error) error {
	return refusal(protocol.ToolUnreachable, "The program cannot be started on the machine: %v.", err)
}
