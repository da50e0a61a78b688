package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-lambda-go/events"

	"agentcontroller/shared/app"
	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/billing"
	"agentcontroller/shared/ratelimit"
	"agentcontroller/shared/settings"
)

// Identify checks a request's credential before its body has come, and returns its id.
// That is empty where a route takes none, or finds it in the body.
func Identify(ctx context.Context, gateway *app.App, route Route, event events.APIGatewayV2HTTPRequest) (string, error) {
	if route.Caller == Signature {
		return "", nil
	}
	call, err := newCall(ctx, gateway, event)
	if err != nil {
		return "", errMalformed
	}
	call.route = route
	if err := call.authenticate(ctx); err != nil {
		return "", err
	}
	if route.Caller == Factory || route.Caller == Operator {
		return string(route.Caller), nil
	}
	return string(call.Caller.ID), nil
}

func (c *Call) authenticate(ctx context.Context) (err error) {
	if c.route.Caller == Public {
		return nil
	}
	if err := c.CheckTLS(); err != nil {
		return err
	}
	switch c.route.Caller {
	case Owner:
		c.Caller, err = c.owner(ctx)
	case Device:
		c.Caller, err = c.device(ctx)
	case Connector:
		c.Caller, err = c.connector(ctx)
	case Agent:
		c.Caller, err = c.agent(ctx)
	case Factory:
		err = c.factory()
	case Operator:
		err = c.operator()
	case Signature:
		err = c.App.Plans.AuthenticateBilling(c.Signature(), c.body)
	case Link:
		if c.route.OrDevice && c.Request.Header.Get("X-Device-Id")+c.Request.Header.Get("X-Device-Secret") != "" {
			c.Caller, err = c.device(ctx)
		}
	case Code, Public:
	}
	c.Caller.Network = c.App.Settings.TrustedNetworks.Locate(c.Peer.Addr)
	return err
}

// Signature is that of a billing event.
func (c *Call) Signature() billing.Signature {
	return billing.Signature{Timestamp: c.Request.Header.Get("X-Billing-Timestamp"), Digest: c.Request.Header.Get("X-Billing-Signature")}
}

// CheckTLS applies REQUIRE_TLS.
func (c *Call) CheckTLS() error {
	if bool(c.App.Settings.RequireTLS) && !c.Peer.TLS && !c.Peer.Local {
		return fault.New(fault.Forbidden, "tls_required", "This gateway takes credentials only over HTTPS.")
	}
	return nil
}

// authorization returns the credential of the Authorization header, which must have this scheme.
func (c *Call) authorization(scheme, form string) (string, error) {
	parts := strings.Fields(c.Request.Header.Get("Authorization"))
	if len(parts) != 2 || !strings.EqualFold(parts[0], scheme) {
		return "", fault.New(fault.Unauthenticated, "credential_required", "This route needs the header Authorization: %s %s.", scheme, form)
	}
	return parts[1], nil
}

func (c *Call) owner(ctx context.Context) (core.Caller, error) {
	caller, err := c.bearer(ctx)
	if err != nil || slices.ContainsFunc(c.route.Scopes, func(s account.Scope) bool { return caller.Scopes.Require(s) == nil }) {
		return caller, err
	}
	return caller, caller.Scopes.Require(c.route.Scopes[0])
}

// bearer takes one of our own secrets, which have no dot, or the identity provider's JWT.
func (c *Call) bearer(ctx context.Context) (core.Caller, error) {
	secret, err := c.authorization("Bearer", "TOKEN")
	if cookie := c.clerkCookie(); err != nil && cookie != "" {
		return c.App.Accounts.AuthenticateJWT(ctx, cookie, c.Origins())
	}
	switch {
	case err != nil:
		return core.Caller{}, err
	case c.App.Accounts.IdentityProvider != nil && strings.Contains(secret, "."):
		return c.App.Accounts.AuthenticateJWT(ctx, secret, c.Origins())
	default:
		return c.App.Accounts.AuthenticateToken(ctx, secret)
	}
}

// clerkCookie serves an EventSource, which can send no header. It only reads, so no other site can act with it.
func (c *Call) clerkCookie() string {
	if c.App.Settings.AuthProvider != settings.Clerk || c.Request.Method != http.MethodGet {
		return ""
	}
	cookie, err := c.Request.Cookie("__session")
	if err != nil {
		return ""
	}
	return cookie.Value
}

// Origins are the addresses at which a browser may have the console open.
func (c *Call) Origins() []string { return []string{c.BaseURL(), c.CalledURL()} }

// AccountIfAny is for a public route that shows an owner more. It is empty unless the call has a good token with these scopes.
func (c *Call) AccountIfAny(ctx context.Context, scopes account.Scopes) (userID string, err error) {
	c.route.Scopes = scopes
	caller, err := c.owner(ctx)
	if err == nil {
		err = c.CheckTLS()
	}
	if _, refused := fault.As(err); refused {
		return "", nil
	}
	return caller.UserID, err
}

func (c *Call) device(ctx context.Context) (core.Caller, error) {
	id := strings.TrimSpace(c.Request.Header.Get("X-Device-Id"))
	secret := strings.TrimSpace(c.Request.Header.Get("X-Device-Secret"))
	if c.route.QueryCredentials {
		id = cmp.Or(id, c.Query("deviceId"))
		secret = cmp.Or(secret, c.Query("deviceSecret"))
	}
	if id == "" || secret == "" {
		// Not 401, which firmware takes to mean that it has been revoked.
		return core.Caller{}, fault.New(fault.Invalid, "credential_required", "This route needs the headers x-device-id and x-device-secret.")
	}
	if c.route.Rate == ratelimit.DeviceHeartbeat {
		return c.App.Devices.AuthenticateHeartbeat(ctx, id, secret, c.route.Admits)
	}
	return c.App.Devices.Authenticate(ctx, id, secret, c.route.Admits)
}

func (c *Call) connector(ctx context.Context) (core.Caller, error) {
	credential, err := c.authorization("Connector", "ID.SECRET")
	if err != nil {
		return core.Caller{}, err
	}
	id, secret, _ := strings.Cut(credential, ".")
	return c.App.Machines.AuthenticateConnector(ctx, id, secret, c.route.EvenRevoked)
}

func (c *Call) agent(ctx context.Context) (core.Caller, error) {
	secret, err := c.authorization("Bearer", "AGENT_TOKEN")
	if err != nil {
		return core.Caller{}, err
	}
	return c.App.Threads.AuthenticateAgent(ctx, secret)
}

func (c *Call) factory() error {
	if c.operator() == nil {
		return nil
	}
	token, err := c.authorization("Bearer", "FACTORY_TOKEN")
	if err != nil {
		return err
	}
	return c.App.Accounts.AuthenticateFactory(token)
}

func (c *Call) operator() error {
	key, err := c.authorization("Operator", "KEY")
	if err != nil {
		return err
	}
	return c.App.Accounts.AuthenticateOperator(key)
}
