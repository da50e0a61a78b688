// Package httpapi is what every HTTP function shares: the route declaration,
// and the steps between a Lambda event and a route's handler.
package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"reflect"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/ratelimit"
)

// Caller is the kind of credential that a route takes.
type Caller string

// The callers.
const (
	Public    Caller = "public"
	Owner     Caller = "owner"
	Device    Caller = "device"
	Connector Caller = "connector"
	// Agent has a token for one thread.
	Agent Caller = "agent"
	// Factory has FACTORY_TOKEN, or is the Operator.
	Factory Caller = "factory"
	// Code carries a one-use code, or a secret, in its body.
	Code Caller = "code"
	// Link carries a signed token in its query.
	Link Caller = "link"
	// Signature signs its body with BILLING_WEBHOOK_SECRET.
	Signature Caller = "signature"
	// Operator can read the data folder, and so exists only when self-hosted.
	Operator Caller = "operator"
)

// Route is the one declaration of a route. The router, the OpenAPI document,
// API Gateway's definition and the API reference all come from it.
type Route struct {
	// Pattern is a method and a path, as for http.ServeMux.
	Pattern string
	Summary string
	// Details is Markdown for the OpenAPI document: the rules that a client cannot tell from the types.
	Details string
	Caller  Caller
	// Scopes admits an owner who has any one of them.
	Scopes account.Scopes
	Rate   ratelimit.Class
	// Statuses lists the successes, the usual one first. The default is 200.
	Statuses []int
	// Query documents the query parameters, by name.
	Query map[string]string
	// Paged adds limit and cursor, which the handler finds in Call.Page.
	Paged bool
	// Vital gives an owner's reads of it an allowance of their own, so that its other reads cannot hide a blocked agent.
	Vital bool
	// MaxBody replaces MaxBodyBytes, for a route that takes a file.
	MaxBody int
	// ReceiptFirst leaves the rate limit to the handler, so that a repeat is never refused.
	ReceiptFirst bool
	// ShortCode counts an owner's calls by account, so that more tokens give no more guesses.
	ShortCode bool
	// LongCode counts only the calls that fail. Nobody can guess its code, and nobody at the same address can lock its holder out.
	LongCode bool
	// QueryCredentials also takes a device's id and secret from the query, as older firmware sends them.
	QueryCredentials bool
	// Admits lets in a device that has no owner, or a secret that is on its way in or out.
	Admits device.Standing
	// OrDevice lets a device show its own credential instead of a Link's token.
	OrDevice bool
	// EvenRevoked admits a revoked connector.
	EvenRevoked bool

	Handler Handler
}

// Status is the route's usual success.
func (r Route) Status() int {
	if len(r.Statuses) == 0 {
		return http.StatusOK
	}
	return r.Statuses[0]
}

// CheckBody refuses a body of this size, if it is over the route's limit.
func (r Route) CheckBody(size int64) error {
	if limit := r.BodyLimit(); size > limit {
		return fault.New(fault.TooLarge, "payload_too_large", "The body is over the limit of %.2g MiB (%d bytes).", float64(limit)/(1<<20), limit).
			With("limit", limit)
	}
	return nil
}

// BodyLimit is in bytes.
func (r Route) BodyLimit() int64 { return int64(cmp.Or(r.MaxBody, MaxBodyBytes)) }

// Handler is a typed function with its types.
type Handler struct {
	In, Out reflect.Type
	// Repeatable adds that type's fields to In.
	Repeatable bool
	run        func(context.Context, *Call) (any, error)
}

// NoBody is the request type of a route that reads no body.
type NoBody struct{}

// Bytes is the request type of a route whose body is a file.
type Bytes []byte

// Handle makes a Handler that decodes In and replies with Out.
func Handle[In, Out any](handle func(context.Context, *Call, In) (Out, error)) Handler {
	return Handler{In: reflect.TypeFor[In](), Out: reflect.TypeFor[Out](), run: func(ctx context.Context, call *Call) (any, error) {
		var in In
		switch body := any(&in).(type) {
		case *NoBody:
		case *Bytes:
			*body = Bytes(call.body)
		default:
			if err := decodeBody(call.body, &in); err != nil {
				if err := call.Admit(ctx); err != nil {
					return nil, err
				}
				return nil, err
			}
		}
		return handle(ctx, call, in)
	}}
}

// Scope is shorthand for a route's scopes.
func Scope(anyOf ...account.Scope) account.Scopes { return anyOf }
