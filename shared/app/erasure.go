package app

import (
	"context"
	"errors"
	"slices"
	"time"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/part"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/settings"
	"agentcontroller/shared/wire"
)

const (
	// stragglersEnd is when requests and workers that were under way have ended.
	stragglersEnd = 5 * time.Minute
	erasurePasses = 3
	// One stretch of a pass deletes at most erasureRows, in commits of erasureBatch.
	erasureRows  = 500
	erasureBatch = 50
)

var errAccountDeleted = fault.New(fault.Gone, "account_deleted", "This account has been deleted.")

// erasure deletes an account in three passes: at once, after the stragglers, and when no signed link can bring a file any more.
type erasure struct {
	UserID    string    `json:"userId"`
	StartedAt wire.Time `json:"startedAt"`
	Passes    int       `json:"passes"`
	Places    []place   `json:"places,omitempty"`
	DueAt     wire.Time `json:"dueAt"`
}

func (e erasure) Key() table.Key { return table.Key{Partition: "erasure#" + e.UserID, Sort: "self"} }

func (e erasure) Due() table.Due { return table.Due{Queue: work.RetentionQueue, At: e.DueAt.Time} }

// Deletion is an account's deletion, which goes on by itself.
type Deletion struct {
	AccountID string    `json:"accountId"`
	StartedAt wire.Time `json:"startedAt"`
}

// DeleteAccount cannot be undone. The caller names the account, since their identity may lead to a new one by the time a repeat arrives.
func (a *App) DeleteAccount(ctx context.Context, userID string, named wire.String) (Deletion, error) {
	if id, err := named.Required("accountId", wire.MaxID); err != nil || id != userID {
		if err != nil {
			return Deletion{}, err
		}
		return Deletion{}, fault.New(fault.Conflict, "wrong_account", "accountId is not this credential's account, so nothing was deleted. GET /v1/session has its id.")
	}
	var job erasure
	err := a.update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		var begun bool
		job, begun, err = table.Find[erasure](ctx, tx, erasure{UserID: userID}.Key())
		if begun || err != nil {
			return err
		}
		job = erasure{UserID: userID, StartedAt: now, DueAt: now}
		// Whoever signs in next gets a new account.
		for entry, err := range table.Range[account.IdentityEntry](ctx, tx, account.Identities(userID)) {
			if err != nil {
				return err
			}
			tx.Delete(ctx, entry.Identity())
			tx.Delete(ctx, entry.Key())
			if entry.Issuer == account.LocalIssuer || entry.Issuer == account.EmailIssuer {
				continue
			}
			departure := account.Departure{Of: entry.Identity(), At: now}
			// An earlier deletion's may still be there, and is replaced.
			if _, _, err := table.Find[account.Departure](ctx, tx, departure.Key()); err != nil {
				return err
			}
			tx.Put(departure)
		}
		tx.Put(job)
		a.directChanged(tx)
		return nil
	})
	if err != nil {
		return Deletion{}, err
	}
	_, err = a.eraseRows(ctx, job, a.credentialsOf(userID))
	a.warn(ctx, "delete an account's credentials", err)
	a.schedule(ctx, job)
	return Deletion{AccountID: userID, StartedAt: job.StartedAt}, nil
}

// refuseDeletedAccounts gives no new credential to an account that is being deleted, whichever use case would.
func refuseDeletedAccounts(ctx context.Context, tx *table.Tx, _ wire.Time) (err error) {
	check := func(added bool, userID string) {
		if key := (erasure{UserID: userID}).Key(); added && err == nil {
			var deleted bool
			_, deleted, err = table.Find[erasure](ctx, tx, key)
			if deleted {
				err = errAccountDeleted
			}
			tx.Guard(key)
		}
	}
	for _, c := range table.Changes[account.Token](tx) {
		check(!c.Existed, c.After.UserID)
	}
	for _, c := range table.Changes[environment.Connector](tx) {
		check(!c.Existed, c.After.UserID)
	}
	for _, c := range table.Changes[device.Device](tx) {
		check(c.After.UserID != "" && c.After.UserID != c.Before().UserID, c.After.UserID)
	}
	return err
}

// erase does one stretch of a pass, and stores how far it came.
func (a *App) erase(ctx context.Context, job erasure) error {
	stopped, err := a.eraseRows(ctx, job, a.holdingsOf(job.UserID))
	passed := false
	if err == nil && stopped == nil {
		passed, err = a.Blobs.DeleteFolder(ctx, job.UserID)
	}
	if err != nil {
		return err
	}
	return a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		next, found, err := table.Find[erasure](ctx, tx, job.Key())
		if !found || next.Passes != job.Passes || !slices.Equal(next.Places, job.Places) {
			return err // a repeat of this message was quicker
		}
		next.Places = stopped
		if passed {
			next.Passes = job.Passes + 1
			next.DueAt = now.Plus(stragglersEnd)
		}
		switch {
		case next.Passes == erasurePasses:
			tx.Delete(ctx, job.Key())
			tx.After(func(ctx context.Context) { a.Log.InfoContext(ctx, "deleted an account", "account", job.UserID) })
			return nil
		case passed && next.Passes == erasurePasses-1:
			next.DueAt = now.Plus(max(part.ArriveWithin, settings.Milliseconds(a.Settings.UploadLifeMS)))
		}
		a.putWork(tx, next)
		return nil
	})
}

// doomed is a row that a deletion has reached.
type doomed struct {
	table.Item
	kind string
}

func (a *App) eraseRows(ctx context.Context, job erasure, holdings []holding) ([]place, error) {
	var batch []doomed
	reached := map[table.Key]bool{}
	w := walk{table: a.Table, userID: job.UserID, skip: func(holding) bool { return false }}
	w.visit = func(h holding, item table.Item) (_ bool, err error) {

		if reached[item.Key] || (h.lasting && job.Passes < erasurePasses-1) {
			return true, nil
		}
		reached[item.Key] = true
		if h.parting != nil {
			if err := h.parting(ctx, item); err != nil {
				return false, err
			}
		}
		batch = append(batch, doomed{item, h.kind})
		if len(batch) == erasureBatch {
			err = a.eraseBatch(ctx, job.UserID, batch)
			batch = nil
		}
		return len(reached) < erasureRows, err
	}
	stopped, err := w.through(ctx, holdings, job.Places)
	if err != nil {
		return nil, err
	}
	return stopped, a.eraseBatch(ctx, job.UserID, batch)
}

// eraseBatch commits past the reactions, which would write more about the account.
// It reads the rows again only if one has changed, as a busy credential's does.
func (a *App) eraseBatch(ctx context.Context, userID string, batch []doomed) error {
	writes := make([]table.Write, len(batch))
	for i, row := range batch {
		writes[i] = table.Write{Op: table.Delete, Item: table.Item{Key: row.Key}, Expect: row.Version}
	}
	if len(batch) > 0 && !slices.ContainsFunc(batch, func(row doomed) bool { return row.kind == "device" }) {
		if err := a.Table.Commit(ctx, writes); !errors.Is(err, table.ErrConflict) {
			return err
		}
	}
	return table.Update(ctx, a.Table, func(tx *table.Tx) error {
		for _, row := range batch {
			if err := a.eraseRow(ctx, tx, userID, row); err != nil {
				return err
			}
		}
		return nil
	})
}

// eraseRow leaves a unit from the factory unclaimed, since without its record it could never be set up again.
func (a *App) eraseRow(ctx context.Context, tx *table.Tx, userID string, row doomed) error {
	if row.kind != "device" {
		tx.Delete(ctx, row.Key)
		return nil
	}
	d, _, err := table.Find[device.Device](ctx, tx, row.Key)
	switch {
	case d.UserID != userID:
	case d.ClaimCodeHash != "" && !d.Revoked():
		tx.Put(d.Release("", a.Now()))
	default:
		tx.Delete(ctx, row.Key)
	}
	return err
}
