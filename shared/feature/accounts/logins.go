package accounts

import (
	"cmp"
	"context"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// LoginRequest asks an owner for a token.
type LoginRequest struct {
	Label  wire.String `json:"label,omitempty"`
	Scopes []string    `json:"scopes,omitempty" doc:"read, send and approve by default."`
}

// StartedLogin is a new login with its secret, which is shown only this once.
type StartedLogin struct {
	Login  account.LoginView `json:"login"`
	Secret string            `json:"secret" doc:"Polls the login, and is the token once it is confirmed."`
	URL    string            `json:"url" doc:"Where to type the code. It holds none, so that nobody can send an owner a link to confirm."`
}

// StartLogin stores a request that nobody is told of: only its code leads to it.
func (f *Feature) StartLogin(ctx context.Context, request LoginRequest, from, baseURL string) (_ StartedLogin, err error) {
	scopes := account.LoginScopes()
	label := request.Label.Or("Command line")
	if request.Scopes != nil {
		scopes, err = account.ParseScopes(request.Scopes)
	}
	if err != nil {
		return StartedLogin{}, err
	}
	if err := wire.Limit("label", label, wire.MaxLabel); err != nil {
		return StartedLogin{}, err
	}
	login, secret := account.NewLogin(label, scopes, from, f.Now())
	return StartedLogin{Login: login.LoginView, Secret: secret, URL: baseURL + "/#/login"}, f.Insert(ctx, login)
}

// Login reads a login for an owner who has typed its code.
func (f *Feature) Login(ctx context.Context, userID, userCode string) (account.LoginView, error) {
	login, err := findLogin(ctx, f.Table, userID, userCode, f.Now())
	return login.LoginView, err
}

func findLogin(ctx context.Context, from table.Reader, userID, userCode string, now wire.Time) (account.Login, error) {
	login, found, err := table.Find[account.Login](ctx, from, account.LoginKey(userCode))
	if err != nil {
		return account.Login{}, err
	}
	if !found || cmp.Or(login.UserID, userID) != userID {
		return login, account.ErrUnknownLogin
	}
	return login, login.Check(now)
}

// DecideLogin denies a login, or confirms it and makes its token.
func (f *Feature) DecideLogin(ctx context.Context, by audit.Actor, userCode string, verdict account.LoginStatus) (view account.LoginView, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		login, err := findLogin(ctx, tx, by.UserID, userCode, now)
		if err != nil {
			return err
		}
		login, changed, err := login.Decide(by.UserID, verdict)
		view = login.LoginView
		if !changed {
			return err
		}
		target := by.UserID
		if verdict == account.LoginConfirmed {
			token := account.NewToken(by.UserID, login.Label, login.Scopes, now)
			tx.Put(tokenRecords(token, login.SecretHash)...)
			target = token.ID
		}
		tx.Put(
			login,
			owned.StrayOf(by.UserID, "login", login),
			audit.New(by, "login."+string(verdict), target, map[string]any{"scopes": login.Scopes, "requestedFrom": login.RequestedFrom}, now),
		)
		return nil
	})
	return view, err
}

// SecretRequest proves itself with a secret in its body.
type SecretRequest struct {
	Secret wire.String `json:"secret"`
}

// PollLogin tells the terminal that started a login where it stands. It writes nothing.
func (f *Feature) PollLogin(ctx context.Context, userCode string, request SecretRequest) (account.LoginView, error) {
	secret, err := request.Secret.Required("secret", wire.MaxID)
	if err != nil {
		return account.LoginView{}, err
	}
	login, _, err := table.Find[account.Login](ctx, f.Table, account.LoginKey(userCode))
	if err != nil {
		return account.LoginView{}, err
	}
	if !ident.Matches(secret, login.SecretHash) {
		return account.LoginView{}, account.ErrUnknownLogin
	}
	return login.LoginView, login.Check(f.Now())
}

// SurrenderToken revokes the token that has this secret, whatever its scopes. A repeat changes nothing.
func (f *Feature) SurrenderToken(ctx context.Context, request SecretRequest) (account.Token, error) {
	secret, err := request.Secret.Required("secret", wire.MaxID)
	if err != nil {
		return account.Token{}, err
	}
	token, _, err := tokenOfSecret(ctx, f.Table, secret)
	if err != nil {
		return token, err
	}
	return f.RevokeToken(ctx, audit.Actor{UserID: token.UserID, Type: audit.User, ID: wire.String(token.ID)}, token.ID)
}
