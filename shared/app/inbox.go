package app

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

const (
	maxInboxHolds = 200
	// KindHold is the inbox's name for a held command.
	KindHold = "gateway"
)

// Inbox is all that waits on an owner, on all laptops.
type Inbox struct {
	Items     []InboxItem `json:"items" doc:"Oldest first."`
	Truncated bool        `json:"truncated" doc:"More wait than fit. They appear as these are answered."`
	Stale     bool        `json:"stale" doc:"The gateway's disk is full, so more may wait than it knows of."`
}

// InboxItem is one thing that waits.
type InboxItem struct {
	Kind             string `json:"kind" doc:"gateway (a hold), provider (an approval), question, connection (an intent) or tool (a tool approval). Later releases add kinds."`
	ID               string `json:"id" doc:"The command's id, or the request's."`
	Key              string `json:"key" doc:"A short name for it."`
	EnvironmentID    string `json:"environmentId"`
	EnvironmentLabel string `json:"environmentLabel"`
	ThreadID         string `json:"threadId"`
	ThreadTitle      string `json:"threadTitle"`
	Title            string `json:"title"`
	Detail           string `json:"detail" doc:"The command, file, prompt or question itself."`
	thread.Risk
	Summary      string             `json:"summary,omitempty" doc:"Why the agent asks."`
	DeviceLabel  string             `json:"deviceLabel,omitempty" doc:"The device that sent a held command."`
	Diff         string             `json:"diff,omitempty"`
	Decisions    []string           `json:"decisions,omitempty" doc:"The answers that an approval takes."`
	RequestKind  string             `json:"requestKind,omitempty" doc:"What an approval is for, such as command, file-change, plan or tool."`
	TakesMessage bool               `json:"takesMessage,omitempty" doc:"A decline can carry a note for the agent."`
	Questions    []QuestionView     `json:"questions,omitempty"`
	Intent       *tool.IntentView   `json:"intent,omitempty"`
	Approval     *tool.ApprovalView `json:"approval,omitempty"`
	Truncated    bool               `json:"truncated" doc:"Only its start is here. Its own route has more."`
	Stale        bool               `json:"stale" doc:"Its machine or host is away, so it may have been settled."`
	CreatedAt    string             `json:"createdAt"`
	// host is set for an approval or a question.
	host string
}

// Inbox reads from the table alone. The first items are whole; when half a page is used, long ones are only begun.
func (a *App) Inbox(ctx context.Context, userID string) (Inbox, error) {
	environmentOf := a.environmentReader(ctx)
	holds, held, err := a.heldCommands(ctx, userID, maxInboxHolds+1, maxInboxHolds)
	if err != nil {
		return Inbox{}, err
	}
	blockers, more, err := a.openBlockers(ctx, thread.Blockers(userID), environmentOf)
	if err != nil {
		return Inbox{}, err
	}
	cards, moreCards, err := a.pendingCards(ctx, userID)
	if err != nil {
		return Inbox{}, err
	}
	waiting := slices.Concat(
		waitingItems(holds, func(c command.Command) string { return c.CreatedAt.String() }, a.holdItem),
		waitingItems(blockers, func(row thread.Row) string { return row.Record.Blocker.RequestedAt }, a.blockerItem),
		waitingItems(cards, func(listed tool.Listed) string { return listed.CreatedAt.String() }, a.cardItem))
	slices.SortStableFunc(waiting, func(x, y waitingItem) int { return strings.Compare(x.since, y.since) })
	inbox := Inbox{Items: []InboxItem{}, Truncated: more || moreCards || held > maxInboxHolds}
	budget := maxPageBytes
	inbox.Stale = a.Disk.Full()
	for _, next := range waiting {
		item, err := next.read(ctx, budget > maxPageBytes/2)
		if err != nil {
			return Inbox{}, err
		}
		if err := a.place(ctx, &item, environmentOf); err != nil {
			return inbox, err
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

// waitingItem is read only if the page has room for it.
type waitingItem struct {
	since string
	read  func(ctx context.Context, whole bool) (InboxItem, error)
}

func waitingItems[T any](rows []T, since func(T) string, read func(context.Context, T, bool) (InboxItem, error)) (items []waitingItem) {
	for _, row := range rows {
		items = append(items, waitingItem{since(row), func(ctx context.Context, whole bool) (InboxItem, error) { return read(ctx, row, whole) }})
	}
	return items
}

func (a *App) place(ctx context.Context, item *InboxItem, environmentOf environmentReader) error {
	env, err := environmentOf(item.EnvironmentID)
	if err != nil {
		return err
	}
	item.EnvironmentLabel = env.Label
	item.Stale = item.host != "" && !env.On(item.host).Current(a.Now())
	shown, err := a.findThread(ctx, env, protocol.Key(item.ThreadID))
	if shown != nil {
		item.ThreadTitle = shown.Title
	}
	return err
}

func holdKey(c command.Command) string { return strings.TrimPrefix(c.ID, "cmd_") }

func (a *App) holdItem(ctx context.Context, c command.Command, whole bool) (item InboxItem, err error) {
	view := c.View()
	if whole {
		view, err = a.view(ctx, c)
	}
	intent := view.Intent
	detail := cmp.Or(intent.Command, intent.Text, intent.Data, intent.Action, intent.Decision, intent.Title, describeSettings(intent.Settings))
	item = InboxItem{
		Kind: KindHold, ID: c.ID, Key: holdKey(c), EnvironmentID: c.EnvironmentID, ThreadID: string(c.ThreadID),
		Title: "Held: " + strings.ReplaceAll(intent.Type, "_", " "), Detail: strings.TrimSuffix(detail+"\n\n"+intent.FollowUp, "\n\n"),
		Risk:      thread.Risk{Level: string(c.Risk), MatchedRule: c.Result.MatchedRule, RiskReason: c.Result.Reason},
		Truncated: c.LongIntent && !whole, CreatedAt: c.CreatedAt.String(),
	}
	if err != nil {
		return item, err
	}
	sender, _, err := devices.find(ctx, a.Table, string(c.DeviceID))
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
	return a.withRequest(ctx, item, c, intent, whole)
}

// withRequest adds to a held answer what it answers, since releasing it lets that go ahead.
func (a *App) withRequest(ctx context.Context, item InboxItem, c command.Command, answer command.Intent, whole bool) (InboxItem, error) {
	row, _, err := findRow(ctx, a.Table, thread.Scope{UserID: c.UserID, EnvironmentID: c.EnvironmentID}, protocol.KindBlocker, blockerKey(c))
	if err != nil || row.Record.Blocker == nil {
		return item, err
	}
	request, err := a.blockerItem(ctx, row, whole)
	if err != nil {
		return InboxItem{}, err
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
	item.Truncated = item.Truncated || request.Truncated
	if request.Level == "high" {
		item.Risk = request.Risk
	}
	return item, nil
}

func (a *App) blockerItem(ctx context.Context, row thread.Row, whole bool) (InboxItem, error) {
	view, err := a.viewBlocker(ctx, row, whole)
	item := InboxItem{
		Kind: view.Kind, ID: view.RequestID, Key: view.Key, EnvironmentID: row.EnvironmentID, ThreadID: view.ThreadID,
		Title: thread.Title(view.Blocker), Detail: view.Detail, Risk: view.Risk, Summary: view.Summary, Diff: view.Diff,
		Questions: view.Questions, Truncated: view.Truncated, CreatedAt: view.RequestedAt,
		RequestKind: view.RequestKind, TakesMessage: view.TakesMessage, host: protocol.HostName(view.Host),
	}
	for _, question := range view.Questions {
		item.Detail = strings.TrimPrefix(item.Detail+"\n"+question.Question.Question, "\n")
	}
	if view.Kind == protocol.BlockerApproval {
		item.Decisions = slices.DeleteFunc([]string{command.Accept, command.AcceptForSession, command.Decline, command.Cancel}, func(decision string) bool {
			return thread.CheckDecision(view.Blocker, decision) != nil
		})
	}
	return item, err
}
