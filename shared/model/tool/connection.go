package tool

import (
	"cmp"
	"strings"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/lazy"
	"agentcontroller/shared/wire"
)

// MaxConnections is for each account.
const MaxConnections = 100

// The names of services that are not in the catalogue start with one of these.
const (
	OwnPrefix    = "connection:"
	LaptopPrefix = "laptop:"
	// ViaPrefix is followed by an app that only an aggregator reaches. Which one is the owner's to choose.
	ViaPrefix = "via:"
)

// How a connection stands.
const (
	Working     = "ready"
	NeedsSignIn = "needs_sign_in"
	Failing     = "error"
)

// Auth is how the gateway proves itself to a provider.
type Auth struct {
	Type   string `json:"type" enum:"none,api_key,oauth"`
	Header string `json:"header,omitempty" doc:"Carries the API key. By default it is Authorization: Bearer."`
}

// ConnectionView is a connection as the API shows it. It holds no credential.
type ConnectionView struct {
	ID            string              `json:"id"`
	Name          string              `json:"name"`
	Service       string              `json:"service" doc:"A name in the catalogue, laptop:NAME, or connection:ID. Connections of one service are its accounts."`
	Kind          string              `json:"kind" doc:"remote, aggregator, channel or machine. Later releases may add kinds."`
	URL           wire.String         `json:"url" doc:"Without its query, which may be a secret."`
	EnvironmentID wire.String         `json:"environmentId" doc:"The machine that has it."`
	Auth          Auth                `json:"auth"`
	Enabled       bool                `json:"enabled"`
	Status        string              `json:"status" enum:"ready,needs_sign_in,error"`
	Problem       *protocol.ToolError `json:"problem,omitempty"`
	Account       wire.String         `json:"account" doc:"Who is signed in, where the provider tells."`
	Scopes        []string            `json:"scopes" nullable:"true" doc:"Null where the provider does not tell."`
	ToolCount     int                 `json:"toolCount"`
	CheckedAt     wire.Time           `json:"checkedAt" nullable:"true"`
	CreatedAt     wire.Time           `json:"createdAt"`
	UpdatedAt     wire.Time           `json:"updatedAt"`
}

// Connection is one account at one service.
type Connection struct {
	ConnectionView
	UserID string `json:"userId"`
	// Sealed is its Secret.
	Sealed string `json:"sealed"`
	// Identity rises when it may have become another account, which voids its approvals.
	Identity int `json:"identity"`
	// Revision rises with each change of its catalog, which Digest identifies.
	Revision int    `json:"revision"`
	Digest   string `json:"digest"`
}

// Secret is what is sealed of a connection.
type Secret struct {
	URL    string `json:"url,omitempty"`
	APIKey string `json:"apiKey,omitempty"`
	// ClientID and ClientSecret are for an authorization server that has no dynamic registration.
	ClientID     string `json:"clientId,omitempty"`
	ClientSecret string `json:"clientSecret,omitempty"`
}

// Inventory is the range of an account's connections and their grants, which one query reads.
func Inventory(userID string) table.Query { return table.Query{Partition: "connections#" + userID} }

// ConnectionPrefix starts the sort keys of the connections in an Inventory.
const ConnectionPrefix = "connection#"

// ConnectionKey locates a connection.
func ConnectionKey(userID, id string) table.Key {
	return table.Key{Partition: Inventory(userID).Partition, Sort: ConnectionPrefix + id}
}

// Key implements table.Record.
func (c Connection) Key() table.Key { return ConnectionKey(c.UserID, c.ID) }

// Origin is the same for a connection that is removed and made again, so that denials outlast it.
func (c Connection) Origin() string {
	if strings.HasPrefix(c.Service, OwnPrefix) {
		return protocol.Key(strings.TrimRight(string(c.URL), "/"))
	}
	return protocol.Key(c.Service)
}

// Serves reports whether threads of an environment can reach it at all.
func (c Connection) Serves(environmentID string) bool {
	return c.EnvironmentID.Or(environmentID) == environmentID
}

// Fail records why its provider could not be used.
func (c *Connection) Fail(problem *protocol.ToolError, now wire.Time) {
	c.Status = Failing
	c.Problem = problem
	c.CheckedAt = now
	if problem.Code == protocol.ToolSignIn {
		c.Status = NeedsSignIn
	}
}

// AuthInput is Auth with its secrets, as an owner gives them.
type AuthInput struct {
	Type         wire.String `json:"type,omitempty" doc:"none, api_key or oauth. By default the service's usual one, or none."`
	Header       wire.String `json:"header,omitempty"`
	APIKey       wire.String `json:"apiKey,omitempty"`
	ClientID     wire.String `json:"clientId,omitempty" doc:"For OAuth with a server that has no dynamic registration."`
	ClientSecret wire.String `json:"clientSecret,omitempty"`
}

const maxCredential = 8000

var (
	headerName = lazy.Regexp(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`)
	// These belong to HTTP or to MCP.
	reservedHeader = lazy.Regexp(`(?i)^(host|connection|accept|cookie|transfer-encoding|content-.*|mcp-.*)$`)
	bearerScheme   = lazy.Regexp(`(?i)^bearer +`)
	printable      = lazy.Regexp(`^[ -~]*$`)
)

// Apply replaces a connection's way of signing in. usual is what the input may leave out.
func (in AuthInput) Apply(usual Auth, secret *Secret) (Auth, error) {
	auth := Auth{Type: usual.Type}
	switch strings.NewReplacer("_", "", "-", "", " ", "").Replace(strings.ToLower(string(in.Type))) {
	case "":
		if in.APIKey != "" {
			auth.Type = AuthAPIKey
		}
	case "none":
		auth.Type = AuthNone
	case "apikey":
		auth.Type = AuthAPIKey
	case "oauth":
		auth.Type = AuthOAuth
	default:
		return auth, fault.Field("auth.type", "must be none, api_key or oauth")
	}
	for field, value := range map[string]wire.String{"auth.apiKey": in.APIKey, "auth.clientId": in.ClientID, "auth.clientSecret": in.ClientSecret} {
		if len(value) > maxCredential || !printable().MatchString(string(value)) {
			return auth, fault.Field(field, "must be one line of at most %d ASCII characters", maxCredential)
		}
	}
	*secret = Secret{URL: secret.URL}
	switch auth.Type {
	case AuthOAuth:
		secret.ClientID = string(in.ClientID)
		secret.ClientSecret = string(in.ClientSecret)
	case AuthAPIKey:
		auth.Header = cmp.Or(string(in.Header), usual.Header)
		secret.APIKey = string(in.APIKey)
		if auth.Header != "" && (!headerName().MatchString(auth.Header) || reservedHeader().MatchString(auth.Header)) {
			return auth, fault.Field("auth.header", "must be the name of a header that carries a key, such as X-API-Key")
		}
		if auth.Header == "" {
			secret.APIKey = bearerScheme().ReplaceAllString(secret.APIKey, "")
		}
		if secret.APIKey == "" {
			return auth, fault.Field("auth.apiKey", "is required")
		}
	}
	return auth, nil
}
