package privacy

import (
	"context"
	"errors"
	"slices"
	"time"

	"agentcontroller/shared/core"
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
	// Release is the one that noted the places, which mean nothing among the holdings of another.
	Release string    `json:"release,omitempty"`
	DueAt   wire.Time `json:"dueAt"`
}

func (e erasure) Key() table.Key { return account.ErasureKey(e.UserID) }

func (e erasure) Due() table.Due { return table.Due{Queue: work.RetentionQueue, At: e.DueAt.Time} }

// Deletion is an account's deletion, which goes on by itself.
type Deletion struct {
	AccountID string    `json:"accountId"`
	StartedAt wire.Time `json:"startedAt"`
}

// DeleteAccount cannot be undone. The caller names the account, since their identity may lead to a new one by the time a repeat arrives.
func (f *Feature) DeleteAccount(ctx context.Context, userID string, named wire.String) (Deletion, error) {
	if id, err := named.Required("accountId", wire.MaxID); err != nil || id != userID {
		if err != nil {
			return Deletion{}, err
		}
		return Deletion{}, fault.New(
			fault.Conflict,
			"wrong_account",
			"accountId is not this credential's account, so nothing was deleted. GET /v1/session has its id.",
		)
	}
	var deletion erasure
	err := f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		var begun bool
		deletion, begun, err = table.Find[erasure](ctx, tx, erasure{UserID: userID}.Key())
		if begun || err != nil {
			return err
		}
		deletion = erasure{UserID: userID, StartedAt: now, DueAt: now}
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
		tx.Put(deletion)
		f.machines.DirectChanged(tx)
		return nil
	})
	if err != nil {
		return Deletion{}, err
	}
	_, err = f.eraseRows(ctx, deletion, f.HoldingsOf(core.Holder{UserID: userID}).Credentials)
	f.Warn(ctx, "delete an account's credentials", err)
	f.QueueWork(ctx, deletion)
	return Deletion{AccountID: userID, StartedAt: deletion.StartedAt}, nil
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
func (f *Feature) erase(ctx context.Context, deletion erasure) error {
	stopped, err := f.eraseRows(ctx, deletion, f.HoldingsOf(core.Holder{UserID: deletion.UserID}).All())
	passed := false
	if err == nil && stopped == nil {
		passed, err = f.Blobs.DeleteFolder(ctx, deletion.UserID)
	}
	if err != nil {
		return err
	}
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		next, found, err := table.Find[erasure](ctx, tx, deletion.Key())
		if !found || next.Passes != deletion.Passes || !slices.Equal(next.Places, deletion.Places) {
			return err // a repeat of this message was quicker
		}
		next.Places = stopped
		next.Release = core.Version()
		if passed {
			next.Passes = deletion.Passes + 1
			next.DueAt = now.Plus(stragglersEnd)
		}
		switch {
		case next.Passes == erasurePasses:
			tx.Delete(ctx, deletion.Key())
			tx.After(func(ctx context.Context) { f.Log.InfoContext(ctx, "deleted an account", "account", deletion.UserID) })
			return nil
		case passed && next.Passes == erasurePasses-1:
			next.DueAt = now.Plus(max(part.ArriveWithin, settings.Milliseconds(f.Settings.UploadLifeMS)))
		}
		f.PutWork(tx, next)
		return nil
	})
}

// doomed is a row that a deletion has reached.
type doomed struct {
	table.Item
	erase func(context.Context, *table.Tx, table.Key) error
}

func (f *Feature) eraseRows(ctx context.Context, deletion erasure, holdings []core.Holding) ([]place, error) {
	var batch []doomed
	reached := map[table.Key]bool{}
	w := walk{table: f.Table, userID: deletion.UserID, skip: func(core.Holding) bool { return false }}
	w.visit = func(h core.Holding, item table.Item) (_ bool, err error) {

		if reached[item.Key] || (h.Lasting && deletion.Passes < erasurePasses-1) {
			return true, nil
		}
		reached[item.Key] = true
		if h.Parting != nil {
			if err := h.Parting(ctx, item); err != nil {
				return false, err
			}
		}
		batch = append(batch, doomed{item, h.Erase})
		if len(batch) == erasureBatch {
			err = f.eraseBatch(ctx, batch)
			batch = nil
		}
		return len(reached) < erasureRows, err
	}
	if deletion.Release != core.Version() {
		deletion.Places = nil
	}
	stopped, err := w.through(ctx, holdings, deletion.Places)
	if err != nil {
		return nil, err
	}
	return stopped, f.eraseBatch(ctx, batch)
}

// eraseBatch commits past the reactions, which would write more about the account.
// It reads the rows again only if one has changed, as a busy credential's does.
func (f *Feature) eraseBatch(ctx context.Context, batch []doomed) error {
	writes := make([]table.Write, len(batch))
	for i, row := range batch {
		writes[i] = table.Write{Op: table.Delete, Item: table.Item{Key: row.Key}, Expect: row.Version}
	}
	if len(batch) > 0 && !slices.ContainsFunc(batch, func(row doomed) bool { return row.erase != nil }) {
		if err := f.Table.Commit(ctx, writes); !errors.Is(err, table.ErrConflict) {
			return err
		}
	}
	return table.Update(ctx, f.Table, func(tx *table.Tx) error {
		for _, row := range batch {
			if row.erase == nil {
				tx.Delete(ctx, row.Key)
			} else if err := row.erase(ctx, tx, row.Key); err != nil {
				return err
			}
		}
		return nil
	})
}
