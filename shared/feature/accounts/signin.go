package accounts

import (
	"context"
	"slices"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// IssuedLink is a new sign-in link with its code, which is shown only this once.
type IssuedLink struct {
	Link account.LinkView `json:"link"`
	Code string           `json:"code"`
	URL  string           `json:"url" doc:"The code is in the fragment, which a browser sends to no server."`
}

// CreateLink makes a link that signs a browser in to the actor's account.
func (f *Feature) CreateLink(ctx context.Context, by audit.Actor, baseURL string) (IssuedLink, error) {
	now := f.Now()
	link, code := account.NewLink(by, now)
	issued := IssuedLink{Link: link.LinkView, Code: code, URL: baseURL + "/#/sign-in?code=" + code}
	records := append(linkRecords(link, code), audit.New(by, "sign_in_link.created", link.ID, nil, now))
	err := core.CreateOnce(ctx, f.Core, by, &issued, core.PutNew(ctx, records...))
	return issued, err
}

func linkRecords(link account.Link, code string) []table.Record {
	pointer := account.LinkCode{Hash: ident.HashCode(code), LinkID: link.ID, ExpiresAt: link.ExpiresAt}
	return []table.Record{link, pointer, owned.StrayOf(link.Owner(), "signInLink", link), owned.StrayOf(link.Owner(), "", pointer)}
}

// Link reads one of an account's links.
func (f *Feature) Link(ctx context.Context, userID, id string) (account.LinkView, error) {
	link, err := account.Links.Owned(ctx, f.Table, userID, id)
	return link.LinkView, err
}

// SignInRequest spends a link's code.
type SignInRequest struct {
	Code            wire.String `json:"code"`
	ClientRequestID wire.String `json:"clientRequestId" doc:"Random, and kept private: with the code, it gets the same secret again for 15 minutes."`
	Label           wire.String `json:"label,omitempty"`
}

// SignIn turns a link into a session. The first browser wins, and its repeat gets the same answer.
func (f *Feature) SignIn(ctx context.Context, request SignInRequest) (issued IssuedToken, err error) {
	code, err := request.Code.Required("code", wire.MaxLabel)
	if err != nil {
		return issued, err
	}
	label := request.Label.Or("Browser")
	if err := command.CheckRequestID(string(request.ClientRequestID)); err != nil {
		return issued, err
	}
	if err := wire.Limit("label", label, wire.MaxLabel); err != nil {
		return issued, err
	}
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		pointer, _, err := table.Find[account.LinkCode](ctx, tx, account.LinkCodeKey(code))
		if err != nil {
			return err
		}
		link, found, err := account.Links.Find(ctx, tx, pointer.LinkID)
		if err != nil {
			return err
		}
		if !found {
			return account.ErrUnknownLink
		}
		issued.Secret = link.SessionSecret(code, string(request.ClientRequestID))
		if link.TokenID != "" {
			issued.Token, _, err = tokenOfSecret(ctx, tx, issued.Secret)
			if err != nil {
				return err
			}
			if issued.Token.ID != link.TokenID || !issued.Token.Live(now) || !link.Repeatable(now) {
				return account.ErrLinkUsed
			}
			return nil
		}
		if live, err := f.linkLive(ctx, tx, link, now); !live {
			if err != nil {
				return err
			}
			return account.ErrLinkExpired
		}
		issued.Token = account.NewSession(link.Owner(), label, now)
		link.UsedAt = now
		link.TokenID = issued.Token.ID
		tx.Put(link, audit.New(link.MadeBy, "session.created", issued.Token.ID, map[string]any{"linkId": link.ID}, now))
		tx.Put(tokenRecords(issued.Token, ident.Hash(issued.Secret))...)
		return nil
	})
	return issued, err
}

// linkLive ends a link with the token that made it, so that a revoked token leaves no way back in.
func (f *Feature) linkLive(ctx context.Context, tx *table.Tx, link account.Link, now wire.Time) (bool, error) {
	if expired := link.ExpiresAt.Reached(now); expired || link.MadeBy.Type != audit.User {
		return !expired, nil
	}
	_, valid, err := f.StillValid(ctx, tx, link.MadeBy)
	tx.Guard(account.TokenKey(string(link.MadeBy.ID)))
	return valid, err
}

// Whoami returns an owner's account, and the token with which they call.
func (f *Feature) Whoami(ctx context.Context, by audit.Actor) (account.User, account.Token, error) {
	user, err := ReadUser(ctx, f.Table, by.UserID)
	if err != nil {
		return account.User{}, account.Token{}, err
	}
	token, err := account.Tokens.Owned(ctx, f.Table, by.UserID, string(by.ID))
	return user, token, err
}

// SignOut revokes the calling session. An API token that was pasted into a browser may have other users.
func (f *Feature) SignOut(ctx context.Context, by audit.Actor) (account.Token, error) {
	token, err := account.Tokens.Owned(ctx, f.Table, by.UserID, string(by.ID))
	if err != nil {
		return account.Token{}, err
	}
	if token.Kind != account.Session {
		return token, fault.New(fault.Conflict, "not_a_session",
			"This is an API token, which signing out does not revoke. Forget it, or revoke it in Settings.")
	}
	return f.RevokeToken(ctx, by, token.ID)
}

// SignedIn reports whether one of an account's newest tokens is a live session.
func (f *Feature) SignedIn(ctx context.Context, userID string) (bool, error) {
	page, err := f.Tokens(ctx, userID, core.PageRequest{Limit: core.MaxPageLimit})
	return slices.ContainsFunc(page.Items, func(t account.Token) bool { return t.Kind == account.Session && t.Live(f.Now()) }), err
}

// comesWithAccount is true of an account's first token, and of a first sign-in
// that follows only the weak token which the gateway leaves for the CLI.
func (f *Feature) comesWithAccount(ctx context.Context, token account.Token) (bool, error) {
	earlier, err := f.Tokens(ctx, token.UserID, core.PageRequest{Limit: 2})
	if len(earlier.Items) == 1 && token.Kind == account.Session {
		return slices.Equal(earlier.Items[0].Scopes, account.CLIScopes()), err
	}
	return len(earlier.Items) == 0, err
}
