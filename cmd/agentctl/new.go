package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentcontroller/cmd/agentctl/internal/apiclient"
	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/cmd/agentctl/internal/live"
	"agentcontroller/cmd/agentctl/internal/workspace"
	"agentcontroller/shared/feature/commands"
	"agentcontroller/shared/feature/threads"
	"agentcontroller/shared/model/catalogue"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// listedWithin bounds the wait for a thread that has started to show in the gateway's list.
const listedWithin = 5 * time.Second

type newFlags struct {
	sendFlags
	agent, model, title string
	inWorktree          bool
	worktree            protocol.Worktree
}

func newCommand() *cobra.Command {
	var f newFlags
	command := &cobra.Command{
		Use: "new PROMPT", Short: "Start a thread in this folder's project", Args: cobra.MinimumNArgs(1),
		Long:    "Start a thread in this folder's project, and show its first turn as send does.\nA - among the arguments stands for standard input.",
		Example: `  agentctl new --agent codex --worktree "fix the flaky upload test"`,
		RunE:    action(f.run),
	}
	f.addProjectFlags(command)
	f.addDeliveryFlags(command)
	flags := command.Flags()
	cobra.CheckErr(flags.MarkHidden("steer")) // a new thread has no turn to join
	flags.StringVar(&f.agent, "agent", "", "the agent's id or name, such as claude-code or codex (default: the project's)")
	flags.StringVar(&f.model, "model", "", "one of that agent's models (default: its own)")
	flags.StringVar(&f.title, "title", "", "the thread's title (default: the start of the prompt)")
	flags.BoolVar(&f.inWorktree, "worktree", false, "work in a Git worktree of its own, on a new branch")
	flags.StringVar(&f.worktree.Branch, "branch", "", "the name of that branch; implies --worktree")
	flags.StringVar(&f.worktree.Base, "base", "", "the branch that it starts from; implies --worktree")
	flags.StringVar(&f.mode, "mode", protocol.ModeApprovalRequired, "or auto-accept-edits, auto or full-access, which need agentctl login")
	flags.BoolVar(&f.noWait, "no-wait", false, "print the thread's id once it has started, and do not wait for the reply")
	return command
}

func (f *newFlags) run(ctx context.Context, args []string) error {
	text, err := promptText(ctx, args)
	if err != nil {
		return err
	}
	project, err := f.project(ctx)
	if err != nil {
		return err
	}
	launch := f.request(project, text)
	if launch.ModelSelection, err = f.selection(ctx, project); err != nil {
		return err
	}
	var made commands.NewThread
	if err := f.Order(ctx, apiclient.MachinePath(project.EnvironmentID)+"/threads", launch, &made); err != nil {
		return err
	}
	cli.Note("Starting %s in %s on %s, as %s.", made.ModelSelection.InstanceID, project.Title, project.EnvironmentLabel, made.ThreadID)
	if !f.noWait {
		return f.showTurn(ctx, made.Command)
	}
	started, err := f.awaitStart(ctx, made.Command)
	if err != nil {
		return err
	}
	return f.printUnfinished(started, string(made.ThreadID))
}

func (f *newFlags) request(project workspace.Project, text string) commands.LaunchRequest {
	launch := commands.LaunchRequest{ProjectID: wire.String(project.ID), Text: wire.String(text)}
	launch.ClientRequestID = apiclient.NewRequestID()
	launch.DeliverWithinSeconds = f.deliverWithin()
	launch.Title = wire.String(f.title)
	if !strings.EqualFold(strings.TrimSpace(f.mode), protocol.ModeKeep) {
		launch.RuntimeMode = wire.String(f.mode)
	}
	if f.inWorktree || f.worktree != (protocol.Worktree{}) {
		launch.Worktree = &f.worktree
	}
	return launch
}

// selection refuses what cannot run, where the gateway might put another agent or model in its place.
func (f *newFlags) selection(ctx context.Context, project workspace.Project) (*protocol.ModelSelection, error) {
	if f.agent == "" && f.model == "" {
		return nil, nil
	}
	var known threads.Harnesses
	if err := f.Get(ctx, apiclient.MachinePath(project.EnvironmentID)+"/harnesses?projectId="+url.QueryEscape(project.ID), &known); err != nil {
		return nil, err
	}
	usual := cmp.Or(known.ModelSelection, &protocol.ModelSelection{})
	wish := protocol.ModelSelection{InstanceID: agentNamed(known.Harnesses, cmp.Or(f.agent, usual.InstanceID)), Model: strings.TrimSpace(f.model)}
	if own := known.Harnesses.Resolve(&wish); wish.Model == "" && own != nil {
		wish.Model = own.Model
	}
	spelled, invalid := known.Harnesses.Validate(wish)
	if invalid != nil {
		return nil, fmt.Errorf("%s Choose from: %s", invalid.Reason, cmp.Or(strings.Join(invalid.Known, ", "), "none"))
	}
	return &spelled, nil
}

// agentNamed takes an id, or the start of an id or a label. Where T3 Code has the same agent, a start means the machine's own.
func agentNamed(agents catalogue.Harnesses, typed string) string {
	name := strings.ToLower(strings.TrimSpace(typed))
	var like, own []string
	for _, agent := range agents {
		switch id := strings.ToLower(agent.InstanceID); {
		case !agent.Available:
		case id == name:
			return agent.InstanceID
		case strings.HasPrefix(id, name) || strings.HasPrefix(strings.ToLower(agent.Label), name):
			like = append(like, agent.InstanceID)
			if agent.Host == protocol.HostLocal {
				own = append(own, agent.InstanceID)
			}
		}
	}
	if len(own) > 0 {
		like = own
	}
	if len(like) == 1 {
		return like[0]
	}
	return strings.TrimSpace(typed)
}

// awaitStart lets the next command find this thread as the folder's latest, and not an older one.
func (f *newFlags) awaitStart(ctx context.Context, launch command.View) (command.View, error) {
	moved := func(progress commands.Progress) bool {
		return progress.Command.Status != command.Queued || progress.Stale
	}
	launch, err := tracker{gateway: &f.Client, until: moved}.follow(ctx, launch)
	if err != nil || (launch.Status.Final() && launch.Status != command.Completed) {
		return launch, err
	}
	if launch.Status == command.Queued || launch.Status == command.Held {
		cli.Note("It starts when its machine is back, or its hold is released. Until then no command finds the thread.")
		return launch, nil
	}
	ctx, cancel := context.WithTimeout(ctx, listedWithin)
	defer cancel()
	place := placeOfCommand(launch)
	listed := func(ctx context.Context) (bool, error) { return f.Glance(ctx, place.Path(), new(struct{})) == nil, nil }
	if err := (live.Watch{Gateway: &f.Client, Concerns: live.ChangesTo(place), Look: listed}).Run(ctx); err != nil {
		cli.Note("It has started, but its machine has not listed it yet.")
	}
	return launch, nil
}
