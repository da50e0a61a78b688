package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentcontroller/cmd/agentctl/internal/apiclient"
	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/shared/feature/commands"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/schedule"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// Polls start quick, for a short turn, and slow down to stay well within the read limit.
const (
	firstPoll   = 50 * time.Millisecond
	slowestPoll = time.Second
)

type sendFlags struct {
	apiclient.Client
	threadID, mode        string
	within                time.Duration
	asJSON, noWait, steer bool
}

func sendCommand() *cobra.Command {
	var f sendFlags
	command := &cobra.Command{
		Use: "send PROMPT", Short: "Send a prompt, and print the agent's reply", Args: cobra.MinimumNArgs(1),
		Long:    "Send a prompt, and print the agent's reply. Progress goes to standard error.\nA - among the arguments stands for standard input.",
		Example: `  go test ./... | agentctl send "explain this failure" -`,
		RunE:    action(f.run),
	}
	addClientFlags(command, &f.Client)
	flags := command.Flags()
	flags.StringVar(&f.threadID, "thread", "", "the thread's id (default: the most recently active)")
	flags.StringVar(&f.mode, "mode", protocol.ModeKeep, "keep the thread's mode, or set it to approval-required first")
	flags.DurationVar(&f.within, "deliver-within", 0, "how long to wait for a machine that is away, up to 24h")
	flags.BoolVar(&f.steer, "steer", false, "join the running turn where its agent can, instead of queueing behind it")
	flags.BoolVar(&f.noWait, "no-wait", false, "print the command's id, and do not wait for the reply")
	flags.BoolVar(&f.asJSON, "json", false, "print the command as JSON")
	return command
}

func (f *sendFlags) run(ctx context.Context, args []string) error {
	text, err := promptText(ctx, args)
	if err != nil {
		return err
	}
	if err := f.Resolve(); err != nil {
		return err
	}
	target, err := f.target(ctx)
	if err != nil {
		return err
	}
	request := commands.IntentRequest{
		ClientRequestID: new(ident.New("cli")), EnvironmentID: wire.String(target.EnvironmentID), ThreadID: wire.String(target.ID),
		Intent: command.IntentInput{Type: command.TypePrompt, Text: wire.String(text), Source: "cli"}, RuntimeMode: wire.String(f.mode), Steer: f.steer,
	}
	if f.within != 0 {
		request.DeliverWithinSeconds = new(int(f.within.Seconds()))
	}
	cli.Note("Sending to %q on %s.", target.Title, target.EnvironmentLabel)
	var submitted commands.Submitted
	if err := f.Call(ctx, http.MethodPost, "/v1/intents", request, &submitted); err != nil {
		return err
	}
	sent := submitted.Command
	if f.noWait && target.Terminal != nil && target.Terminal.Obstacle != "" {
		cli.Note("%s", whyWaiting(target.Terminal.Obstacle))
	}
	if !f.noWait {
		sent, err = f.follow(ctx, sent)
		if ctx.Err() != nil {
			return fmt.Errorf("stopped watching command %s, which goes on", sent.ID)
		} else if err != nil {
			return fmt.Errorf("stopped watching command %s, which goes on: %w", sent.ID, err)
		}
	}
	return f.print(sent)
}

func (f *sendFlags) target(ctx context.Context) (apiclient.Thread, error) {
	threads, err := f.Threads(ctx)
	id := strings.TrimSpace(f.threadID)
	usual := func(t apiclient.Thread) bool {
		_, scheduled := schedule.OfThread(t.ID)
		return !scheduled && (!t.Simulated || !t.Stale)
	}
	switch at := slices.IndexFunc(threads, func(t apiclient.Thread) bool { return t.ID == id || (id == "" && usual(t)) }); {
	case err != nil:
		return apiclient.Thread{}, err
	case at >= 0:
		return threads[at], nil
	case id != "":
		return apiclient.Thread{}, fmt.Errorf("there is no thread %q. Run agentctl threads to see the ids", id)
	default:
		return apiclient.Thread{}, errors.New("there is no thread to send to. Connect a machine, and start one in the console")
	}
}

// follow says each change of a command until it has ended.
func (f *sendFlags) follow(ctx context.Context, sent command.View) (command.View, error) {
	var said []string
	for pause := firstPoll; ; pause = min(pause*3/2, slowestPoll) {
		var progress commands.Progress
		if err := f.Call(ctx, http.MethodGet, "/v1/commands/"+sent.ID, nil, &progress); err != nil {
			return sent, err
		}
		if progress.Command.Status.Final() {
			return progress.Command, nil
		}
		news := describe(progress)
		for _, line := range news {
			if !slices.Contains(said, line) {
				cli.Note("%s", line)
			}
		}
		said = news
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func whyWaiting(obstacle string) string { return "The prompt waits. " + cli.OneLine(obstacle) }

func describe(progress commands.Progress) (lines []string) {
	if progress.Obstacle != "" {
		lines = append(lines, whyWaiting(progress.Obstacle))
	}
	answerable := false
	for _, blocker := range progress.Blockers {
		answerable = answerable || !blocker.OnlyInTerminal
		if blocker.OnlyInTerminal {
			lines = append(lines, "The agent is blocked. Answer it in its terminal. "+cmp.Or(blocker.Detail, blocker.Summary))
		} else if blocker.Kind == protocol.BlockerApproval {
			lines = append(lines, "The agent is blocked. It asks for approval: "+cmp.Or(blocker.Detail, blocker.Summary))
		}
		for _, question := range blocker.Questions {
			lines = append(lines, "The agent is blocked. It asks: "+question.Question)
		}
	}
	switch c := progress.Command; {
	case c.Status == command.Held:
		return []string{"Held until someone approves it. " + c.Result.Reason}
	case progress.Stale:
		return append(lines, "Waiting for its machine, or what runs its agent, to come back.")
	case answerable:
		return append(lines, "Answer it in the console, on a controller, or with agentctl approve. Waiting.")
	case len(lines) > 0:
		return lines
	case c.Status == command.Queued:
		return []string{"Queued."}
	default:
		return []string{"Delivered. The agent is working."}
	}
}

func (f *sendFlags) print(c command.View) (err error) {
	result := cmp.Or(c.Result, &command.Result{})
	if result.PreviousRuntimeMode != "" {
		cli.Note("The thread's mode was changed from %s to %s.", result.PreviousRuntimeMode, result.RuntimeMode)
	}
	switch {
	case f.asJSON:
		err = cli.PrintJSON(map[string]any{"command": c})
	case f.noWait:
		cli.Say("%s", c.ID)
	case result.Response != "":
		cli.Say("%s", protocol.WithoutFollowUpMarker(result.Response))
	case c.Status == command.Completed:
		cli.Note("The turn ended with no reply.")
	}
	if result.ResponseTruncated {
		cli.Note("The reply is cut short here. The thread has all of it.")
	}
	if c.Status.Final() && c.Status != command.Completed {
		return fmt.Errorf("%s: %s", c.Status, result.Reason)
	}
	return err
}
