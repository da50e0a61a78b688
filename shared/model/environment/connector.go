package environment

import (
	"cmp"
	"time"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

const (
	ticketLife = time.Minute
	// connectionLife outlasts API Gateway's two hours.
	connectionLife     = 3 * time.Hour
	secretPrefixLength = 8
)

// Connector is the credential of one machine.
type Connector struct {
	ID                string    `json:"id"`
	UserID            string    `json:"userId"`
	EnvironmentID     string    `json:"environmentId"`
	Label             string    `json:"label"`
	SecretHash        string    `json:"secretHash"`
	SecretPrefix      string    `json:"secretPrefix"`
	CredentialVersion int       `json:"credentialVersion"`
	Enrolment         Enrolment `json:"enrolment,omitzero"`
	Rotation          Rotation  `json:"rotation,omitzero"`
	// PresentedHash is that of the secret that a caller has just authenticated with.
	PresentedHash string `json:"-"`
	// Link is what was known at enrolment or revocation. In between, the environment has the live one.
	Link      Link      `json:"link"`
	RevokedAt wire.Time `json:"revokedAt"`
	CreatedAt wire.Time `json:"createdAt"`
	UpdatedAt wire.Time `json:"updatedAt"`
}

// NewConnector makes a credential and returns its secret, which is not kept.
func NewConnector(env Environment, label string, about protocol.Hello, now wire.Time) (Connector, string) {
	secret := ident.Secret()
	return Connector{
		ID: ident.New("ctr"), UserID: env.UserID, EnvironmentID: env.ID, Label: label,
		SecretHash: ident.Hash(secret), SecretPrefix: secret[:secretPrefixLength], CredentialVersion: 1,
		Link: Link{Hello: about}, CreatedAt: now, UpdatedAt: now,
	}, secret
}

// ConnectorKey locates a connector.
func ConnectorKey(id string) table.Key { return table.Key{Partition: id, Sort: "self"} }

// Key implements table.Record.
func (c Connector) Key() table.Key { return ConnectorKey(c.ID) }

// Owner is the account that the connector belongs to.
func (c Connector) Owner() string { return c.UserID }

// Revoked reports whether the credential is dead.
func (c Connector) Revoked() bool { return !c.RevokedAt.IsZero() }

// Revoke kills the credential, keeping what its last link showed.
func (c Connector) Revoke(env Environment, reason string, now wire.Time) Connector {
	c.Link = c.link(env)
	c.Link.ConnectionID = ""
	c.Link.DisconnectReason = reason
	c.RevokedAt = now
	c.UpdatedAt = now
	return c
}

func (c Connector) link(env Environment) Link {
	if env.ConnectorID == c.ID && env.Link.Generation > 0 {
		return env.Link
	}
	return c.Link
}

// ConnectorView is a connector as the API shows it.
type ConnectorView struct {
	ID                   string      `json:"id"`
	UserID               string      `json:"userId"`
	EnvironmentID        string      `json:"environmentId"`
	Label                string      `json:"label"`
	SecretPrefix         string      `json:"secretPrefix"`
	CredentialVersion    int         `json:"credentialVersion"`
	Scopes               []string    `json:"scopes"`
	Status               string      `json:"status" enum:"enrolled,online,offline,revoked"`
	ProtocolVersion      int         `json:"protocolVersion"`
	ConnectorVersion     wire.String `json:"connectorVersion"`
	T3Version            wire.String `json:"t3Version"`
	Platform             wire.String `json:"platform"`
	Capabilities         []string    `json:"capabilities"`
	RotationPending      bool        `json:"rotationPending"`
	RotationID           wire.String `json:"rotationId"`
	RotationStartedAt    wire.Time   `json:"rotationStartedAt" nullable:"true"`
	RotationExpiresAt    wire.Time   `json:"rotationExpiresAt" nullable:"true"`
	RotationCompletedAt  wire.Time   `json:"rotationCompletedAt" nullable:"true"`
	LastSeenAt           wire.Time   `json:"lastSeenAt" nullable:"true"`
	LastConnectedAt      wire.Time   `json:"lastConnectedAt" nullable:"true"`
	LastDisconnectReason wire.String `json:"lastDisconnectReason"`
	LastT3Health         string      `json:"lastT3Health"`
	LastT3HealthAt       wire.Time   `json:"lastT3HealthAt" nullable:"true"`
	ActiveRequests       int         `json:"activeRequests"`
	QueueDepth           int         `json:"queueDepth"`
	LastConnectionID     wire.String `json:"lastConnectionId"`
	RevokedAt            wire.Time   `json:"revokedAt" nullable:"true"`
	CreatedAt            wire.Time   `json:"createdAt"`
	UpdatedAt            wire.Time   `json:"updatedAt"`
}

// View shows the connector as of now.
func (c Connector) View(env Environment, now wire.Time) ConnectorView {
	link := c.link(env)
	view := ConnectorView{
		ID: c.ID, UserID: c.UserID, EnvironmentID: c.EnvironmentID, Label: c.Label, SecretPrefix: c.SecretPrefix,
		CredentialVersion: c.CredentialVersion, Scopes: []string{"connector:connect", "t3:proxy"}, ProtocolVersion: protocol.Version,
		ConnectorVersion: wire.String(link.Hello.ConnectorVersion), Platform: wire.String(link.Hello.Platform),
		Capabilities: append([]string{}, link.Hello.Capabilities...),
		LastSeenAt:   link.LastSeenAt, LastConnectedAt: link.ConnectedAt, LastDisconnectReason: wire.String(link.DisconnectReason),
		ActiveRequests: link.Load.ActiveRequests, QueueDepth: link.Load.QueueDepth, LastConnectionID: wire.String(link.ConnectionID),
		RotationPending: c.Rotation.Pending(now) && !c.Revoked(), RotationID: wire.String(c.Rotation.ID),
		RotationStartedAt: c.Rotation.StartedAt, RotationExpiresAt: c.Rotation.ExpiresAt, RotationCompletedAt: c.Rotation.CompletedAt,
		RevokedAt: c.RevokedAt, CreatedAt: c.CreatedAt, UpdatedAt: c.UpdatedAt,
	}
	switch {
	case c.Revoked():
		view.Status = "revoked"
	case link.Generation == 0:
		view.Status = "enrolled"
	case env.Online(now):
		view.Status = "online"
	default:
		view.Status = "offline"
	}
	if env.ConnectorID == c.ID && link.Generation > 0 && env.Workspace != nil {
		view.T3Version = wire.String(env.Workspace.T3Version)
		view.LastT3Health = env.t3Health()
		view.LastT3HealthAt = link.LastSeenAt
	}
	view.LastT3Health = cmp.Or(view.LastT3Health, "unknown")
	return view
}

// Grant is the right of one connector to be the link of one generation.
type Grant struct {
	EnvironmentID string    `json:"environmentId"`
	ConnectorID   string    `json:"connectorId"`
	Generation    int64     `json:"generation"`
	ExpiresAt     wire.Time `json:"expiresAt"`
}

// Expiry implements table.Expiring.
func (g Grant) Expiry() time.Time { return g.ExpiresAt.Time }

// Ticket opens one socket.
type Ticket struct {
	Grant
	Hash string `json:"hash"`
	// CredentialHash is that of the secret that got it. The ticket dies with that secret.
	CredentialHash string `json:"credentialHash"`
}

// NewTicket starts the next generation and returns the ticket's secret.
func (e Environment) NewTicket(credentialHash string, now wire.Time) (Environment, Ticket, string) {
	e.LastGeneration++
	secret := ident.Secret()
	grant := Grant{EnvironmentID: e.ID, ConnectorID: e.ConnectorID, Generation: e.LastGeneration, ExpiresAt: now.Plus(ticketLife)}
	return e, Ticket{Grant: grant, Hash: ident.Hash(secret), CredentialHash: credentialHash}, secret
}

// TicketKey locates the ticket of a presented secret.
func TicketKey(secret string) table.Key { return Ticket{Hash: ident.Hash(secret)}.Key() }

// Key implements table.Record.
func (t Ticket) Key() table.Key { return table.Key{Partition: "ticket#" + t.Hash, Sort: "self"} }

// Open turns the ticket into the connection that used it.
func (t Ticket) Open(connectionID string, now wire.Time) Connection {
	t.ExpiresAt = now.Plus(connectionLife)
	return Connection{Grant: t.Grant, ID: connectionID}
}

// Connection says whose an open socket is.
type Connection struct {
	Grant
	ID string `json:"id"`
}

// ConnectionKey locates a connection.
func ConnectionKey(id string) table.Key {
	return table.Key{Partition: "connection#" + id, Sort: "self"}
}

// Key implements table.Record.
func (c Connection) Key() table.Key { return ConnectionKey(c.ID) }

// Reply carries a connector's answer to the handler that waits for it.
type Reply struct {
	EnvironmentID string           `json:"environmentId"`
	Outcome       protocol.Outcome `json:"outcome"`
	ExpiresAt     wire.Time        `json:"expiresAt"`
}

// ReplyKey locates the reply to a request.
func ReplyKey(environmentID, requestID string) table.Key {
	return table.Key{Partition: environmentID, Sort: "reply#" + requestID}
}

// Key implements table.Record.
func (r Reply) Key() table.Key { return ReplyKey(r.EnvironmentID, r.Outcome.RequestID) }

// Expiry implements table.Expiring.
func (r Reply) Expiry() time.Time { return r.ExpiresAt.Time }

// CheckHello bounds what a connector says about itself, which is stored with its environment.
func CheckHello(hello protocol.Hello) error {
	const maxHelloBytes = 4096
	if size := protocol.Size(hello); size > maxHelloBytes {
		return fault.Field("The connector's description", "has %d bytes; the limit is %d", size, maxHelloBytes)
	}
	return nil
}
