package accounts

import (
	"cmp"
	"context"

	"agentcontroller/shared/clients/identity"
	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol/lazy"
	"agentcontroller/shared/wire"
)

const maxProofLength = 8 << 10

var (
	errNoProvider = fault.New(
		fault.Conflict,
		"provider_not_configured",
		"This gateway has no identity provider of that kind. GET /v1/auth/config says how to sign in.",
	)
	// pkceText is RFC 7636's form of a verifier, and of its challenge.
	pkceText = lazy.Regexp(`^[\w.~-]{43,128}$`)
)

// AuthenticateJWT finds the owner behind a provider's token, and signs them up on first use.
func (f *Feature) AuthenticateJWT(ctx context.Context, jwt string, origins []string) (core.Caller, error) {
	person, err := f.IdentityProvider.Verify(ctx, jwt, origins)
	if err != nil {
		return core.Caller{}, err
	}
	session, err := f.sessionOfJWTs(ctx, f.Table, person)
	if err == nil && !session.Live(f.Now()) {
		session, err = f.beginJWTs(ctx, person)
	}
	if err != nil {
		return core.Caller{}, err
	}
	return f.callerOf(ctx, session.Token), nil
}

// jwtSession is the session under which a person's JWTs act, so that all that holds for a session holds for them.
type jwtSession struct {
	account.Token
	// revokedAt is when this one, or else the one before, was revoked.
	revokedAt wire.Time
}

func (s jwtSession) Live(now wire.Time) bool { return s.ID != "" && s.Token.Live(now) }

func (f *Feature) sessionOfJWTs(ctx context.Context, from table.Reader, person identity.Person) (jwtSession, error) {
	id, _, err := findIdentity(ctx, from, f.IdentityProvider.Issuer(), person.Subject)
	if err != nil {
		return jwtSession{}, err
	}
	if id.UserID == "" {
		departure, _, err := table.Find[account.Departure](ctx, from, account.Departure{Of: id.Key()}.Key())
		if err != nil {
			return jwtSession{}, err
		}
		id.RevokedAt = departure.At
	}
	token, _, err := account.Tokens.Find(ctx, from, id.TokenID)
	if err != nil {
		return jwtSession{}, err
	}
	session := jwtSession{Token: token, revokedAt: cmp.Or(token.RevokedAt, id.RevokedAt)}
	if !session.revokedAt.IsZero() && !person.IssuedAt.After(session.revokedAt.Time) {
		return session, core.ErrBadToken
	}
	return session, nil
}

func (f *Feature) beginJWTs(ctx context.Context, person identity.Person) (session jwtSession, err error) {
	if person, err = f.IdentityProvider.Describe(ctx, person); err != nil {
		return session, err
	}
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		session, err = f.sessionOfJWTs(ctx, tx, person)
		if err != nil || session.Live(now) {
			return err
		}
		id, err := f.admit(ctx, tx, person, now)
		if err != nil {
			return err
		}
		session.Token = account.NewSession(id.UserID, "Tokens from the identity provider", now)
		id.TokenID = session.ID
		id.RevokedAt = session.revokedAt
		tx.Put(id, session.Token, account.Tokens.Entry(id.UserID, ident.Ordered(now.Time), session.ID),
			audit.New(audit.Gateway(id.UserID), "session.created", session.ID, nil, now))
		return nil
	})
	return session, err
}

// AuthorizationRequest starts OpenID Connect's code flow.
type AuthorizationRequest struct {
	CodeChallenge wire.String `json:"codeChallenge" doc:"PKCE, by the method S256."`
	State         wire.String `json:"state" doc:"Random. It comes back with the code, and the browser must check it."`
}

// AuthorizationURL is the issuer's sign-in page. Nothing is stored: the browser keeps what the flow needs.
func (f *Feature) AuthorizationURL(ctx context.Context, request AuthorizationRequest, redirectURL string) (string, error) {
	issuer, isOIDC := f.IdentityProvider.(*identity.OIDC)
	state, err := request.State.Required("state", wire.MaxID)
	switch {
	case !isOIDC:
		return "", errNoProvider
	case err != nil:
		return "", err
	case !pkceText().MatchString(string(request.CodeChallenge)):
		return "", fault.Field("codeChallenge", "must be the SHA-256 of a verifier, in base64url")
	}
	return issuer.AuthorizationURL(ctx, redirectURL, state, string(request.CodeChallenge))
}

// ProviderSignIn has either the code flow's code and verifier, or a JWT.
type ProviderSignIn struct {
	Code            wire.String `json:"code,omitempty"`
	CodeVerifier    wire.String `json:"codeVerifier,omitempty"`
	Token           wire.String `json:"token,omitempty" doc:"A JWT of the provider's, in place of code and codeVerifier."`
	ClientRequestID wire.String `json:"clientRequestId" doc:"Random, and kept private: with the same proof, it gets the same secret again for 15 minutes."`
	Label           wire.String `json:"label,omitempty"`
}

// SignInWithProvider makes the provider's word a sign-in link and spends that, so it works once and a repeat gets the same session.
func (f *Feature) SignInWithProvider(ctx context.Context, request ProviderSignIn, redirectURL string, origins []string) (IssuedToken, error) {
	proof, err := cmp.Or(request.Token, request.Code).Required("code or token", maxProofLength)
	if err != nil {
		return IssuedToken{}, err
	}
	if err := command.CheckRequestID(string(request.ClientRequestID)); err != nil {
		return IssuedToken{}, err
	}
	if err := wire.Limit("label", string(request.Label), wire.MaxLabel); err != nil {
		return IssuedToken{}, err
	}
	code := ident.Hash(proof)
	if request.Token == "" {
		code = ident.Hash(proof + "\n" + string(request.CodeVerifier))
	}
	_, linked, err := table.Find[account.LinkCode](ctx, f.Table, account.LinkCodeKey(code))
	if err == nil && !linked {
		var person identity.Person
		person, err = f.askProvider(ctx, request, redirectURL, origins)
		if err == nil {
			err = f.linkPerson(ctx, person, code)
		}
	}
	if err != nil {
		return IssuedToken{}, err
	}
	return f.SignIn(ctx, SignInRequest{Code: wire.String(code), ClientRequestID: request.ClientRequestID, Label: request.Label})
}

func (f *Feature) askProvider(ctx context.Context, request ProviderSignIn, redirectURL string, origins []string) (person identity.Person, err error) {
	switch issuer, isOIDC := f.IdentityProvider.(*identity.OIDC); {
	case f.IdentityProvider != nil && request.Token != "":
		person, err = f.IdentityProvider.Verify(ctx, string(request.Token), origins)
		if err == nil {
			_, err = f.sessionOfJWTs(ctx, f.Table, person)
		}
	case !isOIDC:
		err = errNoProvider
	case !pkceText().MatchString(string(request.CodeVerifier)):
		err = fault.Field("codeVerifier", "must be the PKCE verifier, of 43 to 128 characters")
	default:
		person, err = issuer.Exchange(ctx, redirectURL, string(request.Code), string(request.CodeVerifier))
	}
	if err != nil {
		return person, err
	}
	return f.IdentityProvider.Describe(ctx, person)
}

func (f *Feature) linkPerson(ctx context.Context, person identity.Person, code string) error {
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		if _, linked, err := table.Find[account.LinkCode](ctx, tx, account.LinkCodeKey(code)); linked || err != nil {
			return err
		}
		id, err := f.admit(ctx, tx, person, now)
		link, _ := account.NewLink(audit.Gateway(id.UserID), now)
		tx.Put(linkRecords(link, code)...)
		return err
	})
}
