package command

import (
	"fmt"
	"strconv"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/policy"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// Event is one change of status.
type Event struct {
	ID string `json:"id"`
	audit.Actor
	CommandID      string      `json:"commandId"`
	DeviceID       wire.String `json:"deviceId"`
	Status         Status      `json:"status"`
	PreviousStatus wire.String `json:"previousStatus"`
	Risk           policy.Risk `json:"risk"`
	Result         *Result     `json:"result"`
	Metrics        Metrics     `json:"metrics"`
	CreatedAt      wire.Time   `json:"createdAt"`
}

// Change is an Event as its command keeps it, without what the command itself says. A row of its own would cost two write units.
type Change struct {
	From      Status      `json:"from,omitempty"`
	To        Status      `json:"to"`
	ActorType string      `json:"actorType"`
	ActorID   string      `json:"actorId,omitempty"`
	Risk      policy.Risk `json:"risk"`
	// Result is left out for a final status, whose result is the command's.
	Result *Result   `json:"result,omitempty"`
	At     wire.Time `json:"at"`
}

// EventRow is an Event in its place.
type EventRow struct {
	Event
	Number int `json:"number"`
}

// Key gives a page of events its cursor. No event is stored under it.
func (e EventRow) Key() table.Key {
	return table.Key{Partition: e.CommandID, Sort: fmt.Sprintf("event#%04d", e.Number)}
}

// History turns the command's Changes into events.
func (c Command) History() (rows []EventRow) {
	for i, change := range c.Changes {
		number := i + 1
		event := Event{
			ID: ident.From("cmdevt", c.ID, strconv.Itoa(number)), CommandID: c.ID, DeviceID: c.DeviceID,
			Actor:  audit.Actor{UserID: c.UserID, Type: change.ActorType, ID: wire.String(change.ActorID)},
			Status: change.To, PreviousStatus: wire.String(change.From), Risk: change.Risk, Result: change.Result, CreatedAt: change.At,
		}
		switch {
		case change.To.Final():
			event.Result = c.Result.Preview()
			event.Metrics = c.Metrics
		case change.To == Dispatched:
			event.Metrics = Metrics{AcknowledgementDurationMs: c.Metrics.AcknowledgementDurationMs, DispatchDurationMs: c.Metrics.DispatchDurationMs}
		case change.To == Held || change.From == Held:
			event.Metrics.AcknowledgementDurationMs = c.Metrics.AcknowledgementDurationMs
		}
		rows = append(rows, EventRow{Event: event, Number: number})
	}
	return rows
}
