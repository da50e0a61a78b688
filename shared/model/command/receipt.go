package command

import (
	"cmp"
	"time"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol/lazy"
	"agentcontroller/shared/wire"
)

// Operations that have receipts: an intent, an owner's new thread and a device's.
const (
	SubmitOperation = "intent.submit"
	LaunchOperation = "thread.launch"
	CreateOperation = "thread.create"
)

const receiptLife = 24 * time.Hour

var requestIDPattern = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9._:-]{7,127}$`)

// CheckRequestID refuses a malformed clientRequestId.
func CheckRequestID(id string) error {
	if !requestIDPattern().MatchString(id) {
		return fault.Field("clientRequestId", "must be 8 to 128 letters, digits or . _ : - and start with a letter or digit")
	}
	return nil
}

// Receipt makes a repeated request find its first command. It never changes:
// its status is read from the command, so a crash cannot leave it stuck.
type Receipt struct {
	// Holder is the device, or the account for all of an owner's tokens.
	Holder          string    `json:"holder"`
	Operation       string    `json:"operation"`
	ClientRequestID string    `json:"clientRequestId"`
	Hash            string    `json:"hash"`
	CommandID       string    `json:"commandId"`
	CreatedAt       wire.Time `json:"createdAt"`
}

// NewReceipt names the receipt of an actor's request.
func NewReceipt(by audit.Actor, operation, clientRequestID string) Receipt {
	holder := by.UserID
	if by.Type == audit.Device {
		holder += "#" + string(by.ID)
	}
	return Receipt{Holder: holder, Operation: operation, ClientRequestID: clientRequestID}
}

// Key implements table.Record.
func (r Receipt) Key() table.Key {
	return table.Key{Partition: "receipt#" + r.Holder, Sort: r.Operation + "#" + r.ClientRequestID}
}

// Expiry implements table.Expiring.
func (r Receipt) Expiry() time.Time { return r.CreatedAt.Add(receiptLife) }

// Settlement is a command's first answer to its submitter, which a repeat gets too.
type Settlement struct {
	Status     Status    `json:"status"`
	HTTPStatus int       `json:"httpStatus"`
	At         wire.Time `json:"at"`
}

func (c *Command) settle(now wire.Time) {
	if c.Settlement.Status != "" || c.Status == Queued {
		return
	}
	code := map[Status]int{Dispatched: 202, Blocked: 403, Failed: 502}[c.Status]
	if c.Status == Blocked && c.Result.Code == CodeTokenExpired {
		code = 409
	}
	c.Settlement = Settlement{Status: c.Status, HTTPStatus: cmp.Or(code, 200), At: now}
}

// Refusal returns the error for a command that ended without reaching T3, or nil.
func (c Command) Refusal() *fault.Error {
	switch {
	case c.Status == Blocked && c.Result.Code == CodeTokenExpired:
		return fault.New(fault.Conflict, CodeTokenExpired, "%s", c.Result.Reason).With("reason", CodeTokenExpired)
	case c.Status == Blocked:
		return fault.New(fault.Forbidden, "policy_blocked", "Policy refuses this intent. %s", c.Result.Reason)
	case c.Status == Failed && c.Result.Error != "":
		code := cmp.Or(c.Result.Code, c.Result.Error)
		return fault.New(fault.Upstream, code, "%s", c.Result.Reason).With("code", code).With("cause", c.Result.Reason)
	default:
		return nil
	}
}

// ReceiptView is a receipt as the API shows it.
type ReceiptView struct {
	ClientRequestID string    `json:"clientRequestId"`
	Operation       string    `json:"operation"`
	Status          string    `json:"status" doc:"processing, then for good the command's first status other than queued"`
	CommandID       string    `json:"commandId"`
	HTTPStatus      *int      `json:"httpStatus"`
	CreatedAt       wire.Time `json:"createdAt"`
	UpdatedAt       wire.Time `json:"updatedAt"`
	ExpiresAt       wire.Time `json:"expiresAt"`
}

// View shows the receipt of c.
func (r Receipt) View(c Command) ReceiptView {
	view := ReceiptView{
		ClientRequestID: r.ClientRequestID, Operation: r.Operation, Status: "processing", CommandID: c.ID,
		CreatedAt: r.CreatedAt, UpdatedAt: r.CreatedAt, ExpiresAt: wire.At(r.Expiry()),
	}
	if s := c.Settlement; s.Status != "" {
		view.Status = string(s.Status)
		view.HTTPStatus = &s.HTTPStatus
		view.UpdatedAt = s.At
	}
	return view
}
