package inbox

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/commands"
	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/feature/threads"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/shellrules"
	"agentcontroller/shared/wire"
)

const maxInboxHolds = 200

// Inbox is all that waits on an owner, on all machines.
type Inbox struct {
	Items     []core.InboxItem `json:"items" doc:"Oldest first."`
	Truncated bool             `json:"truncated" doc:"More wait than fit. They appear as these are answered."`
	Stale     bool             `json:"stale" doc:"The gateway's disk is full, so more may wait than it knows of."`
}

// Inbox reads from the table alone. The first items are whole; when half a page is used, long ones are only begun.
func (f *Feature) Inbox(ctx context.Context, caller core.Caller) (Inbox, error) {
	environmentOf := f.machines.EnvironmentReader(ctx)
	waiting, err := f.AllWaiting(ctx, caller.UserID)
	if err != nil {
		return Inbox{}, err
	}
	slices.SortStableFunc(waiting.Items, func(x, y core.WaitingItem) int { return strings.Compare(x.Since, y.Since) })
	inbox := Inbox{Items: []core.InboxItem{}, Truncated: waiting.More}
	budget := core.MaxPageBytes
	inbox.Stale = f.Disk.Full()
	for _, next := range waiting.Items {
		item, err := next.Read(ctx, budget > core.MaxPageBytes/2)
		if err != nil {
			return Inbox{}, err
		}
		if err := f.place(ctx, &item, environmentOf); err != nil {
			return inbox, err
		}
		if !caller.SeesSecrets() {
			item.Diff, item.DiffWithheld = shellrules.RequestDiff(item.Detail, item.Diff)
		}
		budget -= protocol.Size(item)
		if budget < 0 && len(inbox.Items) > 0 {
			inbox.Truncated = true
			break
		}
		inbox.Items = append(inbox.Items, item)
	}
	return inbox, nil
}

// Waiting lists the holds, approvals and questions.
func (f *Feature) Waiting(ctx context.Context, userID string) (core.Waiting, error) {
	holds, held, err := f.commands.Held(ctx, userID, maxInboxHolds+1, maxInboxHolds)
	if err != nil {
		return core.Waiting{}, err
	}
	blockers, more, err := f.threads.OpenBlockers(ctx, thread.Blockers(userID), f.machines.EnvironmentReader(ctx))
	if err != nil {
		return core.Waiting{}, err
	}
	items := slices.Concat(
		core.WaitingItems(holds, func(c command.Command) string { return c.CreatedAt.String() }, f.holdItem),
		core.WaitingItems(blockers, func(row thread.Row) string { return row.Record.Blocker.RequestedAt }, f.blockerItem))
	return core.Waiting{Items: items, More: more || held > maxInboxHolds}, nil
}

func (f *Feature) place(ctx context.Context, item *core.InboxItem, environmentOf machines.EnvironmentReader) error {
	env, err := environmentOf(item.EnvironmentID)
	if err != nil {
		return err
	}
	item.EnvironmentLabel = env.Label
	item.Stale = item.Host != "" && !env.On(item.Host).Current(f.Now())
	shown, err := f.threads.Find(ctx, env, protocol.Key(item.ThreadID))
	if shown == nil {
		return err
	}
	item.ThreadTitle = shown.Title
	item.ProjectID = shown.ProjectID
	item.Branch = *cmp.Or(shown.Branch, new(""))
	item.Agent = shown.Agent()
	project, _, err := table.Find[thread.Row](ctx, f.Table, env.Scope().LiveKey(protocol.KindProject, protocol.Key(shown.ProjectID)))
	item.Project = cmp.Or(project.Record.Project, &protocol.Project{}).Title
	return err
}

func (f *Feature) holdItem(ctx context.Context, c command.Command, whole bool) (item core.InboxItem, err error) {
	view := c.View()
	if whole {
		view, err = f.commands.View(ctx, c)
	}
	intent := view.Intent
	detail := cmp.Or(
		intent.Command,
		intent.Text,
		intent.Data,
		intent.Action,
		intent.Decision,
		intent.Title,
		describeSettings(intent.Settings),
		describeChange(intent),
	)
	item = core.InboxItem{
		Kind: commands.KindHold, ID: c.ID, Key: commands.HoldKey(c), EnvironmentID: c.EnvironmentID, ThreadID: string(c.ThreadID),
		Title: "Held: " + strings.ReplaceAll(intent.Type, "_", " "), Detail: strings.TrimSuffix(detail+"\n\n"+intent.FollowUp, "\n\n"),
		Risk:      thread.Risk{Level: string(c.Risk), MatchedRule: c.Result.MatchedRule, RiskReason: c.Result.Reason},
		Truncated: c.LongIntent && !whole, CreatedAt: c.CreatedAt.String(),
	}
	if err != nil {
		return item, err
	}
	sender, _, err := device.Records.Find(ctx, f.Table, string(c.DeviceID))
	if err != nil {
		return item, err
	}
	// One that has been handed on bears its next owner's label.
	if sender.UserID == c.UserID {
		item.DeviceLabel = sender.Label
	}
	if !intent.Unblocks() {
		return item, nil
	}
	return f.withRequest(ctx, item, c, intent, whole)
}

// withRequest adds to a held answer what it answers, since releasing it lets that go ahead.
func (f *Feature) withRequest(ctx context.Context, item core.InboxItem, c command.Command, answer command.Intent, whole bool) (core.InboxItem, error) {
	row, _, err := threads.FindRow(ctx, f.Table, thread.Scope{UserID: c.UserID, EnvironmentID: c.EnvironmentID}, protocol.KindBlocker, commands.BlockerKey(c))
	if err != nil || row.Record.Blocker == nil {
		return item, err
	}
	request, err := f.blockerItem(ctx, row, whole)
	if err != nil {
		return core.InboxItem{}, err
	}
	given, err := wire.Encode(answer.GivenAnswers())
	if err != nil {
		return item, err
	}
	item.Detail = request.Detail + "\n\nAnswer: " + cmp.Or(answer.Decision, string(given))
	if answer.Message != "" {
		item.Detail += "\nNote: " + answer.Message
	}
	item.Diff = request.Diff
	item.Consequence = request.Consequence
	item.Truncated = item.Truncated || request.Truncated
	if request.Level == "high" {
		item.Risk = request.Risk
	}
	return item, nil
}

func (f *Feature) blockerItem(ctx context.Context, row thread.Row, whole bool) (core.InboxItem, error) {
	view, err := f.viewBlocker(ctx, row, whole)
	item := core.InboxItem{
		Kind: view.Kind, ID: view.RequestID, Key: view.Key, EnvironmentID: row.EnvironmentID, ThreadID: view.ThreadID,
		Title: thread.Title(view.Blocker), Detail: view.Detail, Risk: view.Risk, Summary: view.Summary, Diff: view.Diff,
		Questions: view.Questions, Truncated: view.Truncated, CreatedAt: view.RequestedAt,
		RequestKind: view.RequestKind, TakesMessage: view.TakesMessage, OnlyInTerminal: view.OnlyInTerminal,
		Host: protocol.HostName(view.Host), Consequence: view.Consequence, OutsideSandbox: view.OutsideSandbox, Root: view.Root,
	}
	for _, question := range view.Questions {
		item.Detail = strings.TrimPrefix(item.Detail+"\n"+question.Question.Question, "\n")
	}
	if view.Kind == protocol.BlockerApproval && !view.OnlyInTerminal {
		item.Decisions = slices.DeleteFunc([]string{command.Accept, command.AcceptForSession, command.Decline, command.Cancel}, func(decision string) bool {
			return thread.CheckDecision(view.Blocker, decision) != nil
		})
	}
	if whole && err == nil {
		item.Rule, err = f.rules.Offer(ctx, row)
	}
	return item, err
}

func describeSettings(s protocol.Settings) string {
	parts := []string{s.RuntimeMode, s.InteractionMode, cmp.Or(s.ModelSelection, &protocol.ModelSelection{}).Model}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// describeChange says what a held Git command or restore would do to its folder.
func describeChange(intent command.Intent) string {
	if order := intent.Git; order != nil {
		return strings.TrimSpace(strings.ReplaceAll(order.Action, "_", " ") + "\n\n" + cmp.Or(order.Message, order.Title))
	}
	if intent.CheckpointID != "" {
		return "Put the thread's folder back as it was at checkpoint " + intent.CheckpointID
	}
	return ""
}
