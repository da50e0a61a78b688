package machines

import (
	"cmp"
	"context"
	"encoding/json"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/catalogue"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// RedeemRequest pairs a direct environment on the strength of a connect code.
type RedeemRequest struct {
	Code wire.String `json:"code"`
	DirectRequest
	Instances       []json.RawMessage `json:"instances,omitempty" doc:"T3's provider status records, used if T3 itself reports none."`
	CatalogueSource wire.String       `json:"catalogueSource,omitempty"`
}

// Redemption is a direct environment and its first health check.
type Redemption struct {
	Session     environment.ConnectSession `json:"session"`
	Environment environment.View           `json:"environment"`
	Screen      *thread.Screen             `json:"screen"`
	Failure     *environment.Failure       `json:"failure"`
	Catalogue   *catalogue.Catalogue       `json:"catalogue"`
}

// Redeem spends a connect code on a direct environment. A request that is refused before T3 is called leaves the code unspent.
func (f *Feature) Redeem(ctx context.Context, request RedeemRequest) (out Redemption, err error) {
	if f.InCloud() {
		return out, errNoDirect(fault.NotFound, "direct_t3_disabled")
	}
	code, err := request.Code.Required("code", wire.MaxLabel)
	if err != nil {
		return out, err
	}
	offer, err := request.offer()
	if err != nil {
		return out, err
	}
	session, err := sessionOfCode(ctx, f.Table, code)
	if err == nil {
		session, err = session.Redeem(environment.PurposeEnrolment, string(session.EnvironmentID), f.Now())
	}
	if err == nil {
		err = f.mayPair(ctx, session.UserID)
	}
	if err != nil {
		return out, err
	}
	by := audit.Actor{UserID: session.UserID, Type: audit.User, ID: wire.String(session.ID)}
	label := cmp.Or(session.Label, request.label())
	env, err := f.pair(ctx, pairing{
		by: by, environmentID: string(session.EnvironmentID), label: label, offer: offer,
		also: func(tx *table.Tx, env environment.Environment) error {
			// A copy of this request that lost the pairing token to it may have marked the session failed.
			stored, _, err := environment.Sessions.Find(ctx, tx, session.ID)
			if !stored.CompletedAt.IsZero() {
				return environment.ErrUnknownCode
			}
			out.Session = session
			out.Session.Label = env.Label
			out.Session.EnvironmentID = wire.String(env.ID)
			out.Session.BaseURL = wire.String(offer.BaseURL)
			tx.Put(out.Session)
			return err
		},
	})
	if err != nil {
		f.Warn(ctx, "note a failed pairing", f.failSession(ctx, session.ID, err))
		return out, err
	}
	check := checkOf(env, f.Now())
	out.Environment = check.Environment
	out.Screen = check.Screen
	out.Failure = check.Failure
	out.Catalogue, err = StoredCatalogue(ctx, f.Table, env)
	if out.Catalogue == nil && len(request.Instances) > 0 {
		// The pairing stands even if these are of no use.
		if _, own, err := f.RegisterCatalogue(ctx, by, env.ID, request.Instances, request.CatalogueSource); err == nil {
			out.Catalogue = &own
		}
	}
	return out, err
}

// failSession tells whoever watches the session why it failed, and spends its code.
func (f *Feature) failSession(ctx context.Context, id string, cause error) error {
	refusal, refused := fault.As(cause)
	if !refused {
		return nil // the fault was ours, so the code can be tried again
	}
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		session, _, err := environment.Sessions.Find(ctx, tx, id)
		if session.Status == "pending" {
			session.Status = "failed"
			session.Error = wire.String(refusal.Message)
			session.UpdatedAt = now
			tx.Put(session)
		}
		return err
	})
}
