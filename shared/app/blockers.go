package app

import (
	"cmp"
	"context"
	"slices"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// maxClosedShown is how many of a thread's closed blockers are listed with the open ones.
const maxClosedShown = 20

// BlockerView is an approval or a question as its owner sees it: whole while it is open.
type BlockerView struct {
	protocol.Blocker
	thread.Risk
	Key           string         `json:"key" doc:"A short name that the answer routes take in place of requestId."`
	EnvironmentID string         `json:"environmentId"`
	Status        string         `json:"status" enum:"pending,resolved,stale" doc:"stale: it closed with no sign that its agent got an answer."`
	ResolvedAt    wire.Time      `json:"resolvedAt" nullable:"true"`
	Failure       wire.String    `json:"failure"`
	Questions     []QuestionView `json:"questions,omitempty"`

	Decision      wire.String  `json:"decision" doc:"Approvals: ours, once its host has resolved the request."`
	LocalDecision *VerdictView `json:"localDecision" doc:"Approvals: the answer that won here."`

	Answers          map[string]any `json:"answers,omitempty" doc:"Questions: ours, once its host has resolved the request."`
	LocalAnswer      *VerdictView   `json:"localAnswer" doc:"Questions: the answer that won here."`
	Answerable       bool           `json:"answerable"`
	DeviceAnswerable bool           `json:"deviceAnswerable"`
}

// QuestionView adds how a question is answered.
type QuestionView struct {
	protocol.Question
	Shape string `json:"shape" enum:"free-text,single-choice,multi-choice"`
}

// VerdictView is an answer, and how far it has come.
type VerdictView struct {
	RequestID   string      `json:"requestId"`
	Decision    string      `json:"decision,omitempty"`
	AnswersHash string      `json:"answersHash,omitempty"`
	Status      string      `json:"status" enum:"held,claimed,dispatched,failed,unknown" doc:"claimed until the host has it, then dispatched."`
	ActorType   string      `json:"actorType"`
	CommandID   string      `json:"commandId"`
	Error       wire.String `json:"error"`
	DecidedAt   wire.Time   `json:"decidedAt"`
	AnsweredAt  wire.Time   `json:"answeredAt"`
	UpdatedAt   wire.Time   `json:"updatedAt"`
}

func viewVerdict(c command.Command) *VerdictView {
	statuses := map[command.Status]string{
		command.Held: "held", command.Queued: "claimed", command.Dispatched: "dispatched", command.Completed: "dispatched", command.Unknown: "unknown",
	}
	view := &VerdictView{
		RequestID: c.Intent.RequestID, Decision: c.Intent.Decision, Status: cmp.Or(statuses[c.Status], "failed"), ActorType: c.Submitter.Type,
		CommandID: c.ID, DecidedAt: c.CreatedAt, AnsweredAt: c.CreatedAt, UpdatedAt: c.UpdatedAt,
	}
	if c.Intent.Type == command.TypeAnswer {
		view.AnswersHash = c.Intent.VerdictHash()
	}
	if view.Status == "failed" || view.Status == "unknown" {
		view.Error = wire.String(c.Result.Reason)
	}
	return view
}

// viewBlocker shows a row that is open, or a tombstone that has its Last. With whole false, a long one is only begun.
func (a *App) viewBlocker(ctx context.Context, row thread.Row, whole bool) (view BlockerView, err error) {
	view = BlockerView{
		Blocker: *cmp.Or(row.Record.Blocker, row.Last), Risk: row.Risk, Key: row.Record.Key,
		EnvironmentID: row.EnvironmentID, Status: row.Status(), ResolvedAt: row.ClosedAt(),
	}
	if view.Status == thread.Pending && whole {
		// Its blob goes when it closes. The start, which is marked as cut, then does for this one read.
		blocker, err := a.wholeBlocker(ctx, row)
		a.warn(ctx, "read a long blocker", err)
		if err == nil {
			view.Blocker = blocker
		}
	}
	for _, question := range view.Blocker.Questions {
		view.Questions = append(view.Questions, QuestionView{question, thread.Shape(question)})
	}
	view.Answerable = view.Status == thread.Pending && (view.Kind == protocol.BlockerApproval || len(view.Questions) > 0)
	view.DeviceAnswerable = view.Answerable && (view.Kind == protocol.BlockerApproval || row.QuestionCard(false).Answerable)
	if view.FailedAnswers > 0 {
		view.Failure = "An answer reached the machine, but could not be given to the agent."
	}
	if row.Verdict == nil {
		return view, nil
	}
	answer, found, err := commands.find(ctx, a.Table, row.Verdict.CommandID)
	switch {
	case !found:
	case view.Kind == protocol.BlockerQuestion:
		view.LocalAnswer = viewVerdict(answer)
	default:
		view.LocalDecision = viewVerdict(answer)
	}
	if view.Status == thread.Resolved && answer.Status == command.Completed {
		view.Decision = wire.String(answer.Intent.Decision)
		view.Answers = answer.ResolvedAnswers
	}
	return view, err
}

// ThreadBlockers lists a thread's approvals or its questions, oldest first: all that are open, and the last that closed.
func (a *App) ThreadBlockers(ctx context.Context, userID, environmentID, threadID, kind string) ([]BlockerView, thread.Freshness, error) {
	env, err := a.environmentWithThread(ctx, userID, environmentID, threadID)
	if err != nil {
		return nil, thread.Freshness{}, err
	}
	views := []BlockerView{}
	budget := maxPageBytes
	add := func(row thread.Row) error {
		b := cmp.Or(row.Record.Blocker, row.Last)
		if b == nil || b.ThreadID != threadID || b.Kind != kind || budget < 0 || slices.ContainsFunc(views, func(v BlockerView) bool { return v.Key == row.Record.Key }) {
			return nil
		}
		view, err := a.viewBlocker(ctx, row, budget > maxPageBytes/2)
		views = append(views, view)
		budget -= protocol.Size(view)
		return err
	}
	if err := each(ctx, a, scopeOf(env).Range(protocol.KindBlocker), add); err != nil {
		return nil, thread.Freshness{}, err
	}
	closures := thread.Closures(env.ID, threadID)
	closures.Limit = maxClosedShown
	closed, _, err := readPage[thread.Closure](ctx, a.Table, closures)
	if err != nil {
		return nil, thread.Freshness{}, err
	}
	for _, closure := range closed {
		row, _, err := findRow(ctx, a.Table, scopeOf(env), protocol.KindBlocker, closure.BlockerKey)
		if err != nil {
			return nil, thread.Freshness{}, err
		}
		if err := add(row); err != nil {
			return nil, thread.Freshness{}, err
		}
	}
	slices.SortStableFunc(views, func(x, y BlockerView) int { return cmp.Compare(x.RequestedAt, y.RequestedAt) })
	return views, env.Freshness(a.Now()), nil
}

// environmentWithThread reads an environment as it is for a thread, if the projection has that thread.
func (a *App) environmentWithThread(ctx context.Context, userID, environmentID, threadID string) (environment.Environment, error) {
	env, err := a.ownedEnvironment(ctx, userID, environmentID)
	if err != nil {
		return env, err
	}
	shown, err := a.findThread(ctx, env, protocol.Key(threadID))
	if err != nil {
		return env, err
	}
	if shown == nil {
		return env, fault.Missing("thread")
	}
	return env.On(protocol.HostName(shown.Host)), nil
}

// Answered is the reply to an answer.
type Answered struct {
	Blocker BlockerView
	Verdict *VerdictView
	Submitted
}

// Answer gives an approval its decision, or a question its answers. The first one wins.
func (a *App) Answer(ctx context.Context, caller Caller, request IntentRequest, how Delivery) (out Answered, err error) {
	row, err := a.locateBlocker(ctx, caller, request)
	if err != nil {
		return out, how.refuse(err)
	}
	blocker := cmp.Or(row.Record.Blocker, row.Last)
	request.EnvironmentID = wire.String(row.EnvironmentID)
	request.ThreadID = wire.String(blocker.ThreadID)
	request.Intent.RequestID = wire.String(blocker.RequestID)
	out.Submitted, err = a.Submit(ctx, caller, request, how)
	refusal, refused := fault.As(err)
	if err != nil && !refused {
		return out, err
	}
	// The command stands whatever happens here, so the row as it was will do.
	if now, _, err := findRow(ctx, a.Table, row.Scope, protocol.KindBlocker, row.Record.Key); err == nil {
		row = now
	}
	out.Blocker, err = a.viewBlocker(ctx, row, caller.Device == nil)
	a.warn(ctx, "read a blocker", err)
	switch {
	case !refused:
		out.Verdict = viewVerdict(out.record)
		return out, nil
	case refusal.Details["field"] == "answers":
		unfit := refusal.With("request", out.Blocker)
		unfit.Kind = fault.Unprocessable
		return out, unfit
	case refusal.Kind == fault.Conflict && blocker.Kind == protocol.BlockerQuestion:
		return out, refusal.With("request", out.Blocker).With("answer", out.Blocker.LocalAnswer)
	case refusal.Kind == fault.Conflict:
		return out, refusal.With("approval", out.Blocker).With("decision", out.Blocker.LocalDecision)
	default:
		return out, refusal
	}
}

// locateBlocker finds a request by its id or its key. A device shows the cards of
// every thread, so what it does not name is sought in all of them.
func (a *App) locateBlocker(ctx context.Context, caller Caller, request IntentRequest) (row thread.Row, err error) {
	name := string(request.Intent.RequestID)
	environmentID := string(request.EnvironmentID)
	threadID := string(request.ThreadID)
	matches := func(row thread.Row) bool {
		b := cmp.Or(row.Record.Blocker, row.Last)
		return b != nil && (b.RequestID == name || row.Record.Key == name) &&
			request.EnvironmentID.Or(row.EnvironmentID) == row.EnvironmentID && request.ThreadID.Or(b.ThreadID) == b.ThreadID
	}
	if d := caller.Device; d != nil {
		environmentID = cmp.Or(environmentID, string(d.Config.EnvironmentID))
		threadID = cmp.Or(threadID, string(d.Config.ThreadID))
	}
	if environmentID != "" {
		env, err := a.ownedEnvironment(ctx, caller.UserID, environmentID)
		if err != nil {
			return row, err
		}
		keys := []string{protocol.Key(threadID, name)}
		if len(name) == protocol.KeyLength {
			keys = append(keys, name)
		}
		for _, key := range keys {
			row, _, err = findRow(ctx, a.Table, scopeOf(env), protocol.KindBlocker, key)
			if err != nil || matches(row) {
				return row, err
			}
		}
	}
	for row, err := range table.Range[thread.Row](ctx, a.Table, thread.Blockers(caller.UserID)) {
		if err != nil || matches(row) {
			return row, err
		}
	}
	return row, errNoRequest
}
