// Package feed holds live events and who listens to them. An event is a hint:
// a client that missed one is right again after its next read.
package feed

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"agentcontroller/shared/model/device"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// Event is one thing that happened on an account.
type Event struct {
	Name string          `json:"event"`
	Data json.RawMessage `json:"data"`
	// Devices says which devices it concerns. With nil it is for the owner alone.
	Devices *Audience `json:"devices,omitempty"`
}

// Audience selects devices. A field that is empty selects all.
type Audience struct {
	DeviceID      string `json:"deviceId,omitempty"`
	EnvironmentID string `json:"environmentId,omitempty"`
	ThreadID      string `json:"threadId,omitempty"`
	// NotOwner spares the owner an event that comes once for each of many devices.
	NotOwner bool `json:"notOwner,omitempty"`
}

// New makes an event for the owner. Its data must be small, since it travels in one frame.
func New(name string, data any) Event {
	encoded, _ := wire.Encode(data) // our own types always encode
	return Event{Name: name, Data: encoded}
}

// To also sends the event to some devices.
func (e Event) To(devices Audience) Event {
	e.Devices = &devices
	return e
}

// Refresh tells devices to read some of config, threads, controls, approvals and display again.
func Refresh(devices Audience, resources ...string) Event {
	data := map[string]any{"resources": resources}
	if devices.DeviceID != "" {
		data["deviceId"] = devices.DeviceID
	}
	return New("device.refresh", data).To(devices)
}

// Changed tells the owner that something on the account has changed.
func Changed(userID, latestAction string, now wire.Time) Event {
	return New("state.changed", map[string]any{"userId": userID, "changedAt": now, "summary": map[string]any{"latestAction": wire.String(latestAction)}})
}

// Concerns reports whether a listener gets the event. The owner is nil.
func (e Event) Concerns(d *device.Device) bool {
	if d == nil {
		return e.Devices == nil || !e.Devices.NotOwner
	}
	selects := func(wanted string, has wire.String) bool { return wanted == "" || wanted == string(has) }
	return e.Devices != nil && selects(e.Devices.DeviceID, wire.String(d.ID)) &&
		selects(e.Devices.EnvironmentID, d.Config.EnvironmentID) && selects(e.Devices.ThreadID, d.Config.ThreadID)
}

// Frame is the event as a socket carries it.
func (e Event) Frame() []byte {
	e.Devices = nil
	frame, _ := wire.Encode(e)
	return frame
}

// LogLife is how long events are kept for clients that read them by SSE, and how long after their last read.
const LogLife = 5 * time.Minute

// Log numbers an account's stored events. They are stored only while someone reads them.
type Log struct {
	UserID string `json:"userId"`
	Last   int64  `json:"last"`
	// First is the number from which none was left unstored.
	First     int64     `json:"first"`
	ReadUntil wire.Time `json:"readUntil"`
	// OwnerUntil is as ReadUntil, for the owner alone.
	OwnerUntil wire.Time `json:"ownerUntil"`
}

// Key implements table.Record. The log lies beside the subscribers, so that one read finds every listener.
func (l Log) Key() table.Key { return table.Key{Partition: Listeners(l.UserID).Partition, Sort: "log"} }

// Read reports whether the owner reads the log, or else whether anyone does.
func (l Log) Read(byOwner bool, now wire.Time) bool {
	if byOwner {
		return now.Before(l.OwnerUntil.Time)
	}
	return now.Before(l.ReadUntil.Time)
}

// Wants reports whether any of the events has a reader. Storing one wakes every device's stream.
func (l Log) Wants(events []Event, now wire.Time) bool {
	return slices.ContainsFunc(events, func(e Event) bool { return l.Read(e.Devices == nil, now) })
}

// Renew notes a reader.
func (l Log) Renew(byOwner bool, now wire.Time) Log {
	if !l.Read(byOwner, now) {
		l.Last++
		l.First = l.Last
	}
	l.ReadUntil = now.Plus(LogLife)
	if byOwner {
		l.OwnerUntil = l.ReadUntil
	}
	return l
}

// Batch is the stored events of one commit.
type Batch struct {
	UserID    string    `json:"userId"`
	Number    int64     `json:"number"`
	Events    []Event   `json:"events"`
	ExpiresAt wire.Time `json:"expiresAt"`
}

// Key implements table.Record.
func (b Batch) Key() table.Key {
	return table.Key{Partition: "events#" + b.UserID, Sort: fmt.Sprintf("%015d", b.Number)}
}

// Expiry implements table.Expiring.
func (b Batch) Expiry() time.Time { return b.ExpiresAt.Time }
