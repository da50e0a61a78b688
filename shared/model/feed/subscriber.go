package feed

import (
	"strings"
	"time"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

const (
	// SocketPath is where a self-hosted gateway accepts a listener's socket.
	SocketPath = "/v1/events/socket"
	// MaxSubscribers bounds an account's sockets. The oldest of its devices' or of its owner's makes room.
	MaxSubscribers = 50
	ticketLife     = time.Minute
	// socketLife outlasts API Gateway's two hours.
	socketLife = 3 * time.Hour
	// ticketPrefix holds a character that no other secret does.
	ticketPrefix = "ev."
)

// Listener is an owner's token or a device.
type Listener struct {
	audit.Actor
	// CredentialVersion is that of a device's secret, with which its tickets and sockets end.
	CredentialVersion int `json:"credentialVersion,omitempty"`
}

// Ticket opens one socket for a listener.
type Ticket struct {
	Listener
	Hash      string    `json:"hash"`
	ExpiresAt wire.Time `json:"expiresAt"`
}

// NewTicket also returns the ticket's secret.
func NewTicket(listener Listener, now wire.Time) (Ticket, string) {
	secret := ticketPrefix + ident.Secret()
	return Ticket{Listener: listener, Hash: ident.Hash(secret), ExpiresAt: now.Plus(ticketLife)}, secret
}

// TicketKey locates the ticket of a presented secret.
func TicketKey(secret string) table.Key { return Ticket{Hash: ident.Hash(secret)}.Key() }

// IsTicket tells a listener's ticket from a connector's.
func IsTicket(secret string) bool { return strings.HasPrefix(secret, ticketPrefix) }

// Key implements table.Record.
func (t Ticket) Key() table.Key { return table.Key{Partition: "feedticket#" + t.Hash, Sort: "self"} }

// Expiry implements table.Expiring.
func (t Ticket) Expiry() time.Time { return t.ExpiresAt.Time }

// Open turns the ticket into the socket that used it.
func (t Ticket) Open(connectionID string, now wire.Time) Socket {
	return Socket{Listener: t.Listener, ConnectionID: connectionID, ExpiresAt: now.Plus(socketLife)}
}

// Socket says whose an open socket is.
type Socket struct {
	Listener
	ConnectionID string    `json:"connectionId"`
	ExpiresAt    wire.Time `json:"expiresAt"`
}

// Key implements table.Record.
func (s Socket) Key() table.Key {
	return table.Key{Partition: "feedsocket#" + s.ConnectionID, Sort: "self"}
}

// Expiry implements table.Expiring.
func (s Socket) Expiry() time.Time { return s.ExpiresAt.Time }

// Subscriber is a socket that has spoken, and so can be posted to.
type Subscriber struct{ Socket }

// Key implements table.Record. The oldest sorts first.
func (s Subscriber) Key() table.Key {
	return table.Key{Partition: Listeners(s.UserID).Partition, Sort: Subscribers(s.UserID).Prefix + s.ExpiresAt.String() + s.ConnectionID}
}

// Listeners selects an account's Log and its subscribers.
func Listeners(userID string) table.Query { return table.Query{Partition: "feed#" + userID} }

// Subscribers selects an account's subscribers.
func Subscribers(userID string) table.Query {
	return table.Query{Partition: Listeners(userID).Partition, Prefix: "socket#"}
}
