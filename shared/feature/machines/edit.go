package machines

import (
	"cmp"
	"context"
	"slices"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// Change renames an environment or, given an address or a token, pairs it again.
func (f *Feature) Change(ctx context.Context, by audit.Actor, id string, request DirectRequest) (environment.View, error) {
	env, err := environment.Records.EvenArchived(ctx, f.Table, by.UserID, id)
	if err == nil && env.Archived() && !env.Purged {
		err = environment.ErrArchivedEdit.With("environmentId", id)
	}
	if err != nil {
		return environment.View{}, err
	}
	if err := wire.Limit("label", request.label(), wire.MaxLabel); err != nil {
		return environment.View{}, err
	}
	// A form sends the address back with a new label, which is no reason to pair again.
	if baseURL, err := environment.CleanURL(request.BaseURL); !request.hasToken() && (request.BaseURL == "" || (err == nil && env.At(baseURL))) {
		if request.Label != nil && request.label() == "" {
			return environment.View{}, fault.Field("label", "must not be blank")
		}
		env, err = f.rename(ctx, by, id, request.label())
		return env.View(f.Now()), err
	}
	env, err = f.pairAgain(ctx, by, env, request)
	return env.View(f.Now()), err
}

func (f *Feature) rename(ctx context.Context, by audit.Actor, id, label string) (env environment.Environment, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		env, err = environment.Records.Owned(ctx, tx, by.UserID, id)
		if err == nil && label != "" && label != env.Label {
			env.Label = label
			env.UpdatedAt = now
			tx.Put(env, audit.New(by, "environment.upserted", id, nil, now))
			f.RefreshDevices(tx, env.UserID, feed.Audience{})
		}
		return err
	})
	return env, err
}

func (f *Feature) pairAgain(ctx context.Context, by audit.Actor, env environment.Environment, request DirectRequest) (_ environment.Environment, err error) {
	if f.InCloud() && env.Direct == nil {
		return env, errMetadataOnly(request)
	}
	if err := f.mayPair(ctx, by.UserID); err != nil {
		return env, err
	}
	knownT3 := ""
	if env.Direct != nil {
		request.BaseURL = cmp.Or(request.BaseURL, wire.String(env.Direct.BaseURL))
	}
	if !request.hasToken() && env.Direct.Paired() {
		token, err := f.Seal.Open(ctx, env.Direct.SealedToken, tokenPurpose(env))
		if err != nil {
			return env, err
		}
		request.AccessToken = wire.String(token)
		knownT3 = env.Direct.T3ID
	}
	p := pairing{by: by, environmentID: env.ID, label: request.label()}
	if p.offer, err = request.offer(); err != nil {
		return env, err
	}
	p.offer.T3ID = knownT3
	return f.pair(ctx, p)
}

func errMetadataOnly(request DirectRequest) error {
	const code = "connector_metadata_only"
	var rejected []string
	for name, value := range map[string]wire.String{"accessToken": request.AccessToken, "baseUrl": request.BaseURL, "pairingToken": request.PairingToken} {
		if value != "" {
			rejected = append(rejected, name)
		}
	}
	slices.Sort(rejected)
	return fault.New(fault.Conflict, code, "Only the label can be changed here. T3 Code's address and token stay on the machine.").
		With("reason", code).With("rejectedFields", rejected)
}
