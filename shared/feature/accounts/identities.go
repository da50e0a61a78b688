package accounts

import (
	"cmp"
	"context"
	"strings"

	"agentcontroller/shared/clients/identity"
	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/wire"
)

var errUnverified = fault.New(
	fault.Forbidden,
	"email_unverified",
	"The identity provider showed no verified e-mail address of yours. Verify one there, then sign in again.",
)

// findIdentity returns the identity and its account. One whose account is gone has neither id.
func findIdentity(ctx context.Context, from table.Reader, issuer, subject string) (account.Identity, account.User, error) {
	unknown := account.Identity{Issuer: issuer, Subject: subject}
	known, found, err := table.Find[account.Identity](ctx, from, unknown.Key())
	if !found {
		return unknown, account.User{}, err
	}
	user, found, err := table.Find[account.User](ctx, from, account.UserKey(known.UserID))
	if !found {
		return unknown, user, err
	}
	return known, user, nil
}

func putIdentity(ctx context.Context, tx *table.Tx, id account.Identity) error {
	_, _, err := table.Find[account.IdentityEntry](ctx, tx, id.Entry().Key())
	tx.Put(id, id.Entry())
	return err
}

func newAccount(ctx context.Context, tx *table.Tx, email string, now wire.Time) (account.User, error) {
	user := account.NewUser(email, now)
	tx.Put(user, audit.New(audit.Gateway(user.ID), "user.created", user.ID, nil, now))

	// An account brings the format mark, since all that matters is stored after one.
	_, marked, err := table.Find[core.Format](ctx, tx, core.Format{}.Key())
	if !marked {
		tx.Put(core.Format{Version: core.FormatVersion})
	}
	return user, err
}

// LocalUser returns the account that an operator knows by this name, creating it on first use.
func (f *Feature) LocalUser(ctx context.Context, name, email string) (user account.User, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		user, err = localUser(ctx, tx, name, email, now)
		return err
	})
	return user, err
}

func localUser(ctx context.Context, tx *table.Tx, name, email string, now wire.Time) (account.User, error) {
	local, user, err := findIdentity(ctx, tx, account.LocalIssuer, name)
	if err != nil || user.ID != "" {
		return user, err
	}
	user, err = newAccount(ctx, tx, email, now)
	if err != nil {
		return user, err
	}
	local.UserID = user.ID
	return user, putIdentity(ctx, tx, local)
}

// FindAccount takes an account's id, or its subject at the first of the issuers that knows it.
func (f *Feature) FindAccount(ctx context.Context, name string, issuers ...string) (account.User, bool, error) {
	if ident.Valid("user", name) {
		if user, found, err := table.Find[account.User](ctx, f.Table, account.UserKey(name)); found || err != nil {
			return user, found, err
		}
	}
	for _, issuer := range issuers {
		subject := name
		if issuer == account.EmailIssuer {
			subject = strings.ToLower(name)
		}
		if _, user, err := findIdentity(ctx, f.Table, issuer, subject); user.ID != "" || err != nil {
			return user, err == nil, err
		}
	}
	return account.User{}, false, nil
}

// admit finds or makes the account of someone for whom the provider vouches, and brings its address and name up to date.
func (f *Feature) admit(ctx context.Context, tx *table.Tx, person identity.Person, now wire.Time) (account.Identity, error) {
	if err := wire.Limit("The subject", person.Subject, wire.MaxID); err != nil {
		return account.Identity{}, err
	}
	if err := wire.Limit("The address", person.Email, wire.MaxID); err != nil {
		return account.Identity{}, err
	}
	id, user, err := findIdentity(ctx, tx, f.IdentityProvider.Issuer(), person.Subject)
	if err == nil && user.ID == "" {
		user, err = f.accountFor(ctx, tx, person, now)
		if err == nil {
			id.UserID = user.ID
			id, err = linkIdentity(ctx, tx, id, now)
		}
	}
	if err != nil {
		return id, err
	}
	name, _ := clip.JSON(person.Name, wire.MaxLabel)
	user.Email = cmp.Or(wire.String(person.Email), user.Email)
	user.Name = cmp.Or(wire.String(name), user.Name)
	tx.Put(user)
	return id, fileAddress(ctx, tx, user.ID, person.Email)
}

// linkIdentity stores a new identity. One that has had an account before goes on refusing the JWTs of that time.
func linkIdentity(ctx context.Context, tx *table.Tx, id account.Identity, now wire.Time) (account.Identity, error) {
	departure, departed, err := table.Find[account.Departure](ctx, tx, account.Departure{Of: id.Key()}.Key())
	if err != nil {
		return id, err
	}
	if departed {
		id.RevokedAt = departure.At
		tx.Delete(ctx, departure.Key())
	}
	tx.Put(audit.New(audit.Gateway(id.UserID), "identity.linked", id.UserID, map[string]any{"issuer": id.Issuer}, now))
	return id, putIdentity(ctx, tx, id)
}

// accountFor decides about an identity that is new.
func (f *Feature) accountFor(ctx context.Context, tx *table.Tx, person identity.Person, now wire.Time) (user account.User, err error) {
	switch person.Email {
	case "":
		if err := person.Unasked; err != nil {
			return user, err
		}
		return user, errUnverified
	case f.Settings.OperatorEmail:
		user, err = localUser(ctx, tx, account.DefaultSubject, "", now)
	default:
		_, user, err = findIdentity(ctx, tx, account.EmailIssuer, person.Email)
	}
	if err == nil && user.ID != "" {
		// Another subject of the same issuer is another person, to whom the address has passed.
		_, taken, err := table.Find[account.IdentityEntry](ctx, tx, account.IdentityEntry{UserID: user.ID, Issuer: f.IdentityProvider.Issuer()}.Key())
		if !taken {
			return user, err
		}
	}
	if err != nil || !f.Settings.AllowedEmails.Admit(person.Email) {
		if err != nil {
			return user, err
		}
		return user, fault.New(
			fault.Forbidden,
			"sign_up_closed",
			"Sign-up is not open to %s. Ask whoever runs this gateway to add it to ALLOWED_EMAILS.",
			person.Email,
		)
	}
	return newAccount(ctx, tx, person.Email, now)
}

// fileAddress makes an address lead to the account that last showed it, and the account's former address to none.
func fileAddress(ctx context.Context, tx *table.Tx, userID, email string) error {
	former, filed, err := table.Find[account.IdentityEntry](ctx, tx, account.IdentityEntry{UserID: userID, Issuer: account.EmailIssuer}.Key())
	if err != nil || email == "" || former.Subject == email {
		return err
	}
	if filed {
		tx.Delete(ctx, former.Identity())
	}
	address, _, err := findIdentity(ctx, tx, account.EmailIssuer, email)
	if err != nil {
		return err
	}
	if address.UserID != "" {
		tx.Delete(ctx, address.Entry().Key())
	}
	address.UserID = userID
	return putIdentity(ctx, tx, address)
}
