package tool

import (
	"encoding/json"
	"strings"
	"time"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/policy"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// Kinds of card, as the inbox names them.
const (
	RequestCard  = "connection"
	ApprovalCard = "tool"
)

// Statuses of a card. An intent is accepted, and an approval is approved and then used.
const (
	Pending  = "pending"
	Accepted = "accepted"
	Approved = "approved"
	Used     = "used"
	Rejected = "rejected"
	Expired  = "expired"
)

// Phases of a pending intent.
const (
	Requested = "requested"
	// ChooseProvider waits for the owner to agree to an aggregator.
	ChooseProvider = "choose_provider"
	Authorizing    = "authorizing"
	NeedsRetry     = "needs_retry"
)

// Purposes of an intent.
const (
	ForTools   = "tool"
	ForChannel = "channel"
	// ForModel is the agent's own sign-in with its model's provider.
	ForModel = "ai"
)

const (
	// ApprovalLife is the time to decide, and then again the time to use it.
	ApprovalLife = 10 * time.Minute
	intentLife   = 7 * 24 * time.Hour
	cardKept     = 30 * 24 * time.Hour
	// wakeGrace is for the request that settles a card to send its prompt, before a worker does.
	wakeGrace = 3 * time.Second
	// MaxAskedTools is for one card.
	MaxAskedTools = 20
)

var cardPrefixes = map[string]string{RequestCard: "intent", ApprovalCard: "approval"}

// CardView is what both kinds of card show.
type CardView struct {
	ID            string      `json:"id"`
	Status        string      `json:"status" enum:"pending,accepted,approved,used,rejected,expired"`
	EnvironmentID string      `json:"environmentId"`
	ProjectID     string      `json:"projectId"`
	ThreadID      string      `json:"threadId"`
	Service       string      `json:"service"`
	ServiceName   string      `json:"serviceName"`
	ConnectionID  wire.String `json:"connectionId" doc:"The account that it is about, or that completed it."`
	Reason        wire.String `json:"reason" doc:"Why it was rejected, or has expired."`
	CommandID     wire.String `json:"commandId" doc:"The prompt that tells the agent."`
	CreatedAt     wire.Time   `json:"createdAt"`
	SettledAt     wire.Time   `json:"settledAt" nullable:"true"`
	ExpiresAt     wire.Time   `json:"expiresAt"`
}

// AskedTool pins a definition.
type AskedTool struct {
	Name       string `json:"name"`
	Title      string `json:"title"`
	Version    string `json:"version" doc:"The hash of its definition."`
	Permission string `json:"permission" enum:"allowed,ask_first"`
}

// Request is an agent's request for a service.
type Request struct {
	Purpose   string      `json:"purpose" enum:"tool,channel,ai"`
	Phase     string      `json:"phase" enum:"requested,choose_provider,authorizing,needs_retry"`
	Problem   string      `json:"problem,omitempty" doc:"Why it needs another try."`
	Tools     []AskedTool `json:"tools,omitempty" doc:"Without any, it asks for all."`
	App       string      `json:"app,omitempty" doc:"What is to be reached through an aggregator."`
	Providers []string    `json:"providers,omitempty" doc:"The aggregators to choose from."`
	Provider  string      `json:"provider,omitempty" doc:"The one that the owner has chosen."`
	HowTo     string      `json:"howTo,omitempty" doc:"For purpose ai: how to sign in again."`
	TurnID    string      `json:"turnId,omitempty" doc:"For purpose ai: the turn that failed."`
}

// Approval is leave to make one exact call.
type Approval struct {
	ToolRef        string          `json:"toolRef"`
	Title          string          `json:"title"`
	Scope          string          `json:"scope" enum:"read,write"`
	ToolVersion    string          `json:"toolVersion"`
	ConnectionName string          `json:"connectionName"`
	Account        wire.String     `json:"account"`
	Arguments      json.RawMessage `json:"arguments,omitempty" doc:"Absent in the inbox, whose detail has them."`
	CallID         wire.String     `json:"callId" doc:"The call that used it."`
	Job            *AskedJob       `json:"job,omitempty" doc:"For job_start."`
}

// Card is something of an agent's that waits for its owner.
type Card struct {
	CardView
	UserID string `json:"userId"`
	Kind   string `json:"kind"`
	// Topic is the same for requests that one card answers. An approval's is its binding.
	Topic    string   `json:"topic"`
	Intent   Request  `json:"intent,omitzero"`
	Approval Approval `json:"approval,omitzero"`
	// Wake is there from its settling until the prompt that tells the agent is stored.
	Wake *Wake `json:"wake,omitempty"`
	// Network is where a job was approved from.
	Network policy.Network `json:"network,omitempty"`
}

// Wake is a prompt that is owed to a thread.
type Wake struct {
	Text    string         `json:"text"`
	Network policy.Network `json:"network"`
	DueAt   wire.Time      `json:"dueAt"`
	// OwedAt is zero when that is the card's SettledAt.
	OwedAt wire.Time `json:"owedAt,omitzero"`
}

// NewCard is pending.
func NewCard(kind, topic string, place Place, service, serviceName string, now wire.Time) Card {
	life := map[string]time.Duration{RequestCard: intentLife, ApprovalCard: ApprovalLife}[kind]
	return Card{UserID: place.UserID, Kind: kind, Topic: topic, CardView: CardView{
		ID: ident.Rising(cardPrefixes[kind]), Status: Pending, EnvironmentID: place.EnvironmentID, ProjectID: place.ProjectID, ThreadID: place.ThreadID,
		Service: service, ServiceName: serviceName, CreatedAt: now, ExpiresAt: now.Plus(life),
	}}
}

// Cards is the range of an account's cards of one kind, oldest first.
func Cards(userID, kind string) table.Query {
	return table.Query{Partition: "cards#" + userID, Prefix: cardPrefixes[kind] + "_"}
}

// CardKey locates a card. It is false for an id that no card of that kind can have.
func CardKey(userID, kind, id string) (table.Key, bool) {
	return table.Key{Partition: Cards(userID, kind).Partition, Sort: id}, ident.Valid(cardPrefixes[kind], id)
}

// Key implements table.Record.
func (c Card) Key() table.Key {
	key, _ := CardKey(c.UserID, c.Kind, c.ID)
	return key
}

// KeptUntil is when it can no longer be read.
func (c Card) KeptUntil() wire.Time { return c.CreatedAt.Plus(cardKept) }

// Expiry implements table.Expiring. The store must not drop a pending one, whose Listed row and notification would stay for good.
func (c Card) Expiry() time.Time {
	if c.Status == Pending {
		return time.Time{}
	}
	return c.KeptUntil().Time
}

// Due implements table.Work.
func (c Card) Due() table.Due {
	switch {
	case c.Wake != nil:
		return work.At(c.Wake.DueAt)
	case c.Status == Pending:
		return work.At(c.ExpiresAt)
	default:
		return table.Due{}
	}
}

// Place is where its agent works.
func (c Card) Place() Place { return Place{c.UserID, c.EnvironmentID, c.ProjectID, c.ThreadID} }

// At is the card as it stands at a time, whether or not its expiry has been stored.
func (c Card) At(now wire.Time) Card {
	if (c.Status == Pending || c.Status == Approved) && c.ExpiresAt.Reached(now) {
		c.Expire("Its time ran out.", c.ExpiresAt)
	}
	return c
}

// Expire ends it without a word to the agent, which would only ask again.
func (c *Card) Expire(reason string, now wire.Time) {
	c.Status = Expired
	c.Reason = wire.String(reason)
	c.SettledAt = now
}

// CheckPending refuses a second, different verdict.
func (c Card) CheckPending() error {
	switch c.Status {
	case Pending:
		return nil
	case Expired:
		return fault.New(fault.Gone, "card_expired", "This request has expired. %s", c.Reason)
	default:
		return fault.New(fault.Conflict, "already_settled", "This request is already %s.", c.Status).With("status", c.Status)
	}
}

// Settle gives it the owner's verdict, and returns the audit entry.
func (c *Card) Settle(status string, by audit.Actor, network policy.Network, now wire.Time) audit.Row {
	c.Status = status
	c.SettledAt = now
	if status == Approved && c.Approval.Job != nil {
		c.Status = Used
		c.Network = network
		return c.Audit(status, by, now)
	}
	if status == Approved {
		c.ExpiresAt = now.Plus(ApprovalLife)
	}
	// An agent that cannot sign in cannot be told anything.
	if c.Intent.Purpose != ForModel || status == Accepted {
		c.Wake = &Wake{Text: c.news(), Network: network, DueAt: now.Plus(wakeGrace)}
	}
	return c.Audit(status, by, now)
}

// Audit records what happened to it.
func (c Card) Audit(what string, by audit.Actor, now wire.Time) audit.Row {
	subject := map[string]string{RequestCard: "connection_intent.", ApprovalCard: "tool_approval."}[c.Kind]
	return audit.New(by, subject+what, c.ID, map[string]any{"service": c.Service, "environmentId": c.EnvironmentID, "threadId": c.ThreadID}, now)
}

// Title is one line for a list or a small screen.
func (c Card) Title() string {
	switch {
	case c.Kind == ApprovalCard:
		return c.ServiceName + ": " + c.Approval.Title
	case c.Intent.Purpose == ForModel:
		return "Sign in to " + c.ServiceName + " again"
	default:
		return "The agent needs " + c.ServiceName
	}
}

// Detail is what the owner would agree to.
func (c Card) Detail() string {
	var titles []string
	for _, asked := range c.Intent.Tools {
		titles = append(titles, asked.Title)
	}
	switch {
	case c.Approval.Job != nil:
		return c.Approval.Job.Command
	case c.Kind == ApprovalCard:
		return string(c.Approval.Arguments)
	case c.Intent.Purpose == ForModel:
		return c.Intent.HowTo
	case len(titles) > 0:
		return "It asks for: " + strings.Join(titles, ", ")
	default:
		return "Connect it, and the agent goes on."
	}
}

// IntentView is a card of kind connection, as the API shows it.
type IntentView struct {
	CardView
	Request
}

// ApprovalView is a card of kind tool, as the API shows it.
type ApprovalView struct {
	CardView
	Approval
}

// IntentView shows it.
func (c Card) IntentView() IntentView { return IntentView{c.CardView, c.Intent} }

// ApprovalView shows it.
func (c Card) ApprovalView() ApprovalView { return ApprovalView{c.CardView, c.Approval} }
