package commands

import (
	"cmp"
	"context"
	"strings"
	"time"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/logs"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/policy"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// IntentRequest is the body of a submitted intent.
type IntentRequest struct {
	ClientRequestID      *string             `json:"clientRequestId,omitempty" doc:"Makes a retry safe for 24 hours: the same id never runs twice."`
	EnvironmentID        wire.String         `json:"environmentId,omitempty" doc:"Required of owners. A device's config supplies the default."`
	ThreadID             wire.String         `json:"threadId,omitempty" doc:"Required except for status. A device's config supplies the default."`
	Intent               command.IntentInput `json:"intent"`
	DeliverWithinSeconds *int                `json:"deliverWithinSeconds,omitempty" doc:"Wait this long, up to 86400, for an absent machine. Without it the deadline is 60 s, or for a stop 24 hours."`
	RuntimeMode          wire.String         `json:"runtimeMode,omitempty" doc:"approval-required (the default) sets the thread's mode before a prompt; keep leaves it alone."`
	Steer                bool                `json:"steer,omitempty" doc:"Join the running turn where its agent can, instead of queueing behind it. A turn in a more permissive mode also needs runtimeMode keep."`
	FollowUpInstruction  wire.String         `json:"followUpInstruction,omitempty" doc:"Devices only: text to add to a prompt."`
	command.Uploads
}

// Delivery says how a request wants its command handled.
type Delivery struct {
	// Admit applies the rate limit, if there is one. It is not called when a receipt answers.
	Admit func() error
	// WaitUntil is how long to wait for the connector's word. The zero time waits not at all.
	WaitUntil time.Time
}

func (d Delivery) admit() error {
	if d.Admit == nil {
		return nil
	}
	return d.Admit()
}

// Refuse counts a bad request against the rate limit, whose refusal comes first.
func (d Delivery) Refuse(cause error) error {
	if err := d.admit(); err != nil {
		return err
	}
	return cause
}

// Draft is an intent on its way to being a command.
type Draft struct {
	command.Command
	Receipt  command.Receipt
	Decision policy.Decision
	Env      environment.Environment
	caller   core.Caller
	request  IntentRequest
	// repeat is true when an earlier request made the command.
	repeat bool
	// derived is true when its id comes from its cause, and so is shared with every other attempt.
	derived bool
	// refusal, if set, has it stored as failed.
	refusal *fault.Error
	// plan, if set, completes the command once its environment and policy are known.
	Plan func(context.Context, *Draft) error
	// alongside, if set, adds to the commit that gives the command its first status.
	Alongside func(context.Context, *table.Tx, command.Command, wire.Time) error
}

// Submit accepts an intent exactly once: its receipt, command, audit
// row and place in the outbox are one commit, made before anything is sent.
func (f *Feature) Submit(ctx context.Context, caller core.Caller, request IntentRequest, how Delivery) (Submitted, error) {
	s, err := ReadDraft(caller, request)
	if err != nil {
		return Submitted{}, how.Refuse(err)
	}
	return f.Send(ctx, s, how)
}

// ReadDraft reads a whole request.
func ReadDraft(caller core.Caller, request IntentRequest) (Draft, error) {
	s, err := NewDraft(caller, request, command.SubmitOperation)
	if err != nil {
		return s, err
	}
	request.Intent.Uploads = request.Intent.And(request.Uploads)
	s.Intent, err = request.Intent.Normalize(s.Intent.FollowUp)
	s.Receipt.Hash = s.Intent.Hash()
	return s, err
}

// Send takes a draft through its receipt, the rate limit, policy and its commit.
func (f *Feature) Send(ctx context.Context, s Draft, how Delivery) (Submitted, error) {
	if found, err := f.findRepeat(ctx, f.Table, &s); found || err != nil {
		return f.answer(ctx, s, err)
	}
	made, err := f.admitAndCommit(ctx, s, how)
	if _, refused := fault.As(err); refused {
		// The first of several simultaneous copies may be the cause: it took the last slot, or started the run.
		if found, err := f.findRepeat(ctx, f.Table, &s); found || err != nil {
			return f.answer(ctx, s, err)
		}
	}
	if err == nil && !made.repeat {
		made.Command = f.awaitConnector(ctx, made.Command, made.Env, how.WaitUntil)
	}
	return f.answer(ctx, made, err)
}

func (f *Feature) admitAndCommit(ctx context.Context, s Draft, how Delivery) (Draft, error) {
	if err := how.admit(); err != nil {
		return s, err
	}
	if err := f.Prepare(ctx, &s); err != nil {
		return s, err
	}
	return f.commitSubmission(ctx, s)
}

// NewDraft reads all of a request but its intent.
func NewDraft(caller core.Caller, request IntentRequest, operation string) (s Draft, err error) {
	s.caller = caller
	s.request = request
	s.ID = ident.Rising(command.Records.Prefix) // so that the commands of one commit share pages of the index
	s.UserID = caller.UserID
	s.Submitter = caller.Actor
	s.Network = caller.Network
	s.EnvironmentID = string(request.EnvironmentID)
	s.ThreadID = request.ThreadID
	s.ClientRequestID = ident.New("req")
	if request.ClientRequestID != nil {
		s.ClientRequestID = strings.TrimSpace(*request.ClientRequestID)
	}
	if err := command.CheckRequestID(s.ClientRequestID); err != nil {
		return s, err
	}
	if d := caller.Device; d != nil {
		s.DeviceID = wire.String(d.ID)
		s.Intent.FollowUp = string(request.FollowUpInstruction)
		s.EnvironmentID = request.EnvironmentID.Or(string(d.Config.EnvironmentID))
		s.ThreadID = cmp.Or(request.ThreadID, d.Config.ThreadID)
	}
	switch strings.ToLower(request.RuntimeMode.Or(protocol.ModeApprovalRequired)) {
	case protocol.ModeKeep:
		s.KeepMode = true
	case protocol.ModeApprovalRequired:
	default:
		return s, fault.Field("runtimeMode", "must be approval-required or keep")
	}
	seconds := request.DeliverWithinSeconds
	most := int(command.MaxDeliverWithin.Seconds())
	if seconds != nil {
		s.WaitSeconds = *seconds
		if *seconds < 1 || *seconds > most {
			return s, fault.Field("deliverWithinSeconds", "must be from 1 to %d", most)
		}
	}
	s.Steer = request.Steer
	s.Receipt = command.NewReceipt(caller.Actor, operation, s.ClientRequestID)
	return s, nil
}

// findRepeat looks for a receipt, and with one makes s stand for the first command.
// Ids that the request leaves to a device's config are not compared, since the
// config may have changed between a request and its retry.
func (f *Feature) findRepeat(ctx context.Context, from table.Reader, s *Draft) (bool, error) {
	receipt, first, found, err := f.findReceipt(ctx, from, s.Receipt)
	if !found {
		return false, err
	}
	if receipt.Hash != s.Receipt.Hash || s.request.EnvironmentID.Or(first.EnvironmentID) != first.EnvironmentID ||
		cmp.Or(s.request.ThreadID, first.ThreadID) != first.ThreadID {
		return true, fault.New(fault.Conflict, "idempotency_conflict", "This clientRequestId belongs to a different request. Use a new id.").
			With("code", "idempotency_conflict").With("request", receipt.View(first))
	}
	// When the ids agree, this very request made the command, in an attempt that seemed to fail.
	s.Receipt = receipt
	s.repeat = first.ID != s.ID
	s.Command = first
	return true, nil
}

func (f *Feature) findReceipt(ctx context.Context, from table.Reader, name command.Receipt) (command.Receipt, command.Command, bool, error) {
	receipt, found, err := table.Find[command.Receipt](ctx, from, name.Key())
	if !found || !f.Clock.Now().Before(receipt.Expiry()) {
		return receipt, command.Command{}, false, err
	}
	first, found, err := command.Records.Find(ctx, from, receipt.CommandID)
	return receipt, first, found, err
}

// Prepare checks what the caller may do, and evaluates policy.
func (f *Feature) Prepare(ctx context.Context, s *Draft) (err error) {
	if err := authorize(s.caller, s.Command); err != nil {
		return err
	}
	if _, err := wire.String(s.EnvironmentID).Required("environmentId", wire.MaxID); err != nil {
		return err
	}
	if s.Env, err = f.machines.Owned(ctx, s.UserID, s.EnvironmentID); err != nil {
		return err
	}
	for _, extension := range f.extensions {
		if extension.Prepare == nil {
			continue
		}
		if err := extension.Prepare(ctx, s); err != nil {
			return err
		}
	}
	if err := CheckNotForged(s.Intent.PromptText()); err != nil {
		return err
	}

	context, err := f.accounts.PolicyContext(ctx, s.caller)
	if err != nil {
		return err
	}
	action := s.PolicyAction()
	s.Decision = policy.Evaluate(action, context)
	s.Risk = s.Decision.Risk
	s.HeldByCircumstance = s.Decision.RequiresApproval && policy.HeldByCircumstance(action, context)
	if s.ThreadID != "" || (s.Intent.Type != command.TypeStatus && !s.Decision.Denied()) {
		_, err = s.ThreadID.Required("threadId", wire.MaxID)
	}
	if err == nil && s.Plan != nil && !s.Decision.Denied() {
		err = s.Plan(ctx, s)
	}
	return err
}

// CheckNotForged refuses a prompt that imitates the gateway's own hidden addition.
func CheckNotForged(prompt string) error {
	if _, _, forged := protocol.CutFollowUpRequest(prompt); forged {
		return fault.Field("The prompt", "ends with the gateway's own follow-up request, which would be hidden from its readers. Leave that out")
	}
	return nil
}

func authorize(caller core.Caller, c command.Command) error {
	switch {
	case caller.Device == nil && c.Intent.Type == command.TypeDelete:
		return caller.Scopes.Require(account.Admin)
	// A thread that does not ask is as good as an approval of all that it will do.
	case caller.Device == nil && (c.Intent.Unblocks() || command.Permissive(cmp.Or(c.NewThread.RuntimeMode, c.Intent.RuntimeMode))):
		return caller.Scopes.Require(account.Approve)
	case caller.Device == nil && (c.Intent.ChangesFolder() || c.Waives()):
		return caller.Scopes.Require(account.Approve)
	case caller.Device == nil:
		return caller.Scopes.Require(account.Send)
	case c.KeepMode && !caller.Device.Config.AllowKeepRuntimeMode:
		return fault.New(fault.Forbidden, "runtime_mode_not_allowed",
			"This controller may not keep a thread's mode. Its owner can set allowKeepRuntimeMode in its config.")
	default:
		return nil
	}
}

func (f *Feature) commitSubmission(ctx context.Context, draft Draft) (s Draft, err error) {
	wroteBlobs := false
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		s = draft
		if found, err := f.findRepeat(ctx, tx, &s); found || err != nil {
			return err
		}
		if err := f.store(ctx, tx, &s, now, &wroteBlobs); err != nil {
			return err
		}
		s.Receipt.CommandID = s.ID
		s.Receipt.CreatedAt = now
		tx.Put(s.Receipt)
		return nil
	})
	if _, refused := fault.As(err); wroteBlobs && !draft.derived && (refused || s.repeat) {
		for _, part := range []string{command.IntentBlob, command.PayloadBlob} {
			f.Warn(ctx, "delete a blob", f.Blobs.Delete(ctx, draft.BlobKey(part)))
		}
	}
	return s, err
}

// StoreWithin adds a prepared draft to the commit of its cause, which must be what keeps it from being made twice. A refusal has written nothing.
func (f *Feature) StoreWithin(ctx context.Context, tx *table.Tx, s *Draft, now wire.Time) error {
	lane, err := readLane(ctx, tx, s.Command)
	if err == nil && s.refusal == nil {
		err = lane.Join(new(s.Command))
	}
	if err != nil {
		return err
	}
	return f.store(ctx, tx, s, now, new(bool))
}

func (f *Feature) store(ctx context.Context, tx *table.Tx, s *Draft, now wire.Time, wroteBlobs *bool) error {
	s.CreatedAt = now
	s.Order = ident.Ordered(now.Time)
	s.TraceID = logs.Request(ctx)
	if s.Intent.Unblocks() && !s.Decision.Denied() {
		if err := f.takeAnswer(ctx, tx, s, now); err != nil || s.repeat {
			return err
		}
	}
	for _, extension := range f.extensions {
		if extension.Commit == nil {
			continue
		}
		if err := extension.Commit(ctx, tx, s, now); err != nil {
			return err
		}
	}
	if err := f.storeLongIntent(ctx, &s.Command, wroteBlobs); err != nil {
		return err
	}
	tx.Put(command.Records.Entry(s.UserID, s.Order, s.ID))
	listOnThread(tx, s.Command)
	if err := f.start(ctx, tx, s, now); err != nil || s.Alongside == nil {
		return err
	}
	return s.Alongside(ctx, tx, s.Command, now)
}

// storeLongIntent moves a long intent to the blob store, leaving a preview in the command.
func (f *Feature) storeLongIntent(ctx context.Context, c *command.Command, written *bool) error {
	payload := c.Payload()
	if max(protocol.Size(payload), protocol.Size(c.Intent)) <= command.MaxInlineBytes {
		return nil
	}
	if !*written {
		*written = true
		if err := f.PutJSON(ctx, c.BlobKey(command.IntentBlob), c.Intent); err != nil {
			return err
		}
		if err := f.PutJSON(ctx, c.BlobKey(command.PayloadBlob), payload); err != nil {
			return err
		}
	}
	c.Intent, _ = c.Intent.Start(command.PreviewBytes)
	c.LongIntent = true
	c.ResolvedAnswers = nil
	return nil
}

// start gives a new command its first status.
func (f *Feature) start(ctx context.Context, tx *table.Tx, s *Draft, now wire.Time) error {
	switch {
	case s.refusal != nil:
		result := command.Result{Code: s.refusal.Code, Reason: s.refusal.Message}
		tx.Put(s.Move(command.Failed, result.Undelivered(), s.Submitter, now)...)
	case s.Decision.Denied():
		tx.Put(s.Move(command.Blocked, command.ByPolicy(s.Decision), s.Submitter, now)...)
	case s.Decision.RequiresApproval:
		tx.Put(s.Move(command.Held, command.ByPolicy(s.Decision), s.Submitter, now)...)
		tx.Put(s.Hold())
	default:
		return f.run(ctx, tx, &s.Command, s.Env, s.Submitter, now)
	}
	return nil
}

// Repeat answers a draft whose receipt is there already, and reports whether it was.
func (f *Feature) Repeat(ctx context.Context, s Draft) (Submitted, bool, error) {
	found, err := f.findRepeat(ctx, f.Table, &s)
	if err != nil || !found {
		return Submitted{}, false, err
	}
	first, err := f.answer(ctx, s, nil)
	return first, true, err
}

// StoreRefused stores a draft as a failed command, so that its owner hears of it.
func (f *Feature) StoreRefused(ctx context.Context, s Draft, refusal *fault.Error) error {
	s.refusal = refusal
	s.Risk = policy.Evaluate(s.PolicyAction(), policy.Context{}).Risk
	_, err := f.commitSubmission(ctx, s)
	return err
}

// DeriveID is for a command that the gateway sends by itself. After a restore the same cause
// gives the same id, so the machine knows a repeat.
func (f *Feature) DeriveID(ctx context.Context, s *Draft, causedAt wire.Time, cause string) error {
	restoredAt, err := f.RestoredAt(ctx)
	s.ID = ident.From(command.Records.Prefix, cause)
	s.derived = true
	s.Restored = causedAt.Before(restoredAt.Time)
	return err
}
