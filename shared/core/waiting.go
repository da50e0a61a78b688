package core

import (
	"context"
	"slices"

	"agentcontroller/shared/model/rule"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/protocol"
)

// QuestionView adds how a question is answered.
type QuestionView struct {
	protocol.Question
	Shape string `json:"shape" enum:"free-text,single-choice,multi-choice"`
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
	ProjectID        string `json:"projectId,omitempty"`
	Project          string `json:"project,omitempty"`
	Branch           string `json:"branch,omitempty"`
	Agent            string `json:"agent,omitempty" doc:"Its instanceId."`
	Title            string `json:"title"`
	Detail           string `json:"detail" doc:"The command, file, prompt or question itself."`
	thread.Risk
	Summary        string                `json:"summary,omitempty" doc:"Why the agent asks."`
	DeviceLabel    string                `json:"deviceLabel,omitempty" doc:"The device that sent a held command."`
	Diff           string                `json:"diff,omitempty"`
	DiffWithheld   bool                  `json:"diffWithheld,omitempty" doc:"The change is to a credential file. Without the admin scope, diff only says so."`
	Consequence    *protocol.Consequence `json:"consequence,omitempty" doc:"What allowing it would destroy, and whether undo covers that. It comes a moment after the item."`
	Decisions      []string              `json:"decisions,omitempty" doc:"The answers that an approval takes."`
	OutsideSandbox bool                  `json:"outsideSandbox,omitempty" doc:"The agent asks to leave its sandbox for this command."`
	Rule           *rule.Offer           `json:"rule,omitempty" doc:"The standing rule that would allow it. Absent where none may."`
	RequestKind    string                `json:"requestKind,omitempty" doc:"What an approval is for, such as command, file-change, plan or tool."`
	Root           string                `json:"root,omitempty" doc:"The thread's folder, for a command or a change to a file."`
	TakesMessage   bool                  `json:"takesMessage,omitempty" doc:"A decline can carry a note for the agent."`
	OnlyInTerminal bool                  `json:"onlyInTerminal,omitempty" doc:"It can be answered only in its terminal. Its summary says why."`
	Questions      []QuestionView        `json:"questions,omitempty"`
	Intent         *tool.IntentView      `json:"intent,omitempty"`
	Approval       *tool.ApprovalView    `json:"approval,omitempty"`
	Truncated      bool                  `json:"truncated" doc:"Only its start is here. Its own route has more."`
	Stale          bool                  `json:"stale" doc:"Its machine or host is away, so it may have been settled."`
	CreatedAt      string                `json:"createdAt"`
	// Host is set for an approval or a question.
	Host string `json:"-"`
}

// Waiting is what waits on an owner.
type Waiting struct {
	Items []WaitingItem
	// More is true when some were left out.
	More bool
}

// AllWaiting asks every feature, the highest first.
func (c *Core) AllWaiting(ctx context.Context, userID string) (all Waiting, err error) {
	for _, module := range slices.Backward(c.registry.modules) {
		own, err := module.Waiting(ctx, userID)
		if err != nil {
			return all, err
		}
		all.Items = append(all.Items, own.Items...)
		all.More = all.More || own.More
	}
	return all, nil
}

// WaitingItem is read only if the page has room for it.
type WaitingItem struct {
	Since string
	Read  func(ctx context.Context, whole bool) (InboxItem, error)
}

// WaitingItems lists rows for the inbox. since says when one began to wait, and read shows it, whole or only begun.
func WaitingItems[T any](rows []T, since func(T) string, read func(context.Context, T, bool) (InboxItem, error)) (items []WaitingItem) {
	for _, row := range rows {
		items = append(items, WaitingItem{Since: since(row), Read: func(ctx context.Context, whole bool) (InboxItem, error) { return read(ctx, row, whole) }})
	}
	return items
}
