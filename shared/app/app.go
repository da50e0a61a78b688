// Package app holds the use cases: each reads records, applies the subject
// packages' rules, and commits the result in one conditional write.
package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/jonboulle/clockwork"

	"agentcontroller/shared/clients/identity"
	"agentcontroller/shared/clients/provider"
	"agentcontroller/shared/clients/push"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/blob"
	"agentcontroller/shared/platform/disk"
	"agentcontroller/shared/platform/queue"
	"agentcontroller/shared/platform/socket"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/ratelimit"
	"agentcontroller/shared/seal"
	"agentcontroller/shared/settings"
	"agentcontroller/shared/wire"
)

// FormatVersion is the newest layout of stored data that this release understands.
const FormatVersion = 2

// App is the gateway on some platform. It keeps no state of its own.
type App struct {
	Table table.Table
	Blobs blob.Store
	Work  queue.Queue
	// These are apart from Work, so that none delays another.
	Push, Transcription, Retention, Tools queue.Queue
	Sockets                               socket.Sockets
	Seal                                  *seal.Sealer
	// Outbound is the only client for URLs that users supply.
	Outbound *http.Client
	// PublicOnly is Outbound as it is without ALLOW_PRIVATE_URLS.
	PublicOnly  *http.Client
	Pusher      *push.Sender
	Transcriber provider.Transcriber
	Describer   provider.Describer
	// Provider is nil where nobody signs in through one.
	Provider identity.Provider
	Limiter  *ratelimit.Limiter
	Catalogs CatalogCache
	Clock    clockwork.Clock
	Log      *slog.Logger
	Settings settings.Settings
	// Direct is nil where no process lasts long enough to hold a connection to T3, as on Lambda.
	Direct DirectHost
	// Disk is nil where there is no data folder.
	Disk *disk.Watch
	// OperatorKeyHash is empty where there is no data folder, as on Lambda.
	OperatorKeyHash string
}

// Now is the gateway's time.
func (a *App) Now() wire.Time { return wire.At(a.Clock.Now()) }

// update commits what change writes. The clock is read once, so that all rows of one change agree.
// What follows from a change, whichever use case made it, joins the same commit.
func (a *App) update(ctx context.Context, change func(tx *table.Tx, now wire.Time) error) error {
	err := table.Update(ctx, a.Table, func(tx *table.Tx) error {
		now := a.Now()
		if err := change(tx, now); err != nil {
			return err
		}
		for _, react := range a.reactions() {
			if err := react(ctx, tx, now); err != nil {
				return err
			}
		}
		return nil
	})
	a.Disk.Note(err)
	return err
}

// reaction looks at a commit's table.Changes, and may add to it.
type reaction func(ctx context.Context, tx *table.Tx, now wire.Time) error

func (a *App) reactions() []reaction {
	return []reaction{
		refuseDeletedAccounts,
		a.holdToPlans,
		a.bindDevices,
		followDevices,
		followActions,
		a.followRuns,
		a.followSchedules,
		a.followRollouts,
		a.noticeSignIns,
		a.followCards,
		a.stopOrphanedJobs,
		a.announceParts,
		a.announceOffers,
		noteListening,
		a.announceChanges,
		a.announceMedia,
		a.announceDevices,
		trackGatewayUses,
		a.notifyChanges,
		noteLaunches,
		countFiles,
		a.logCommands,
	}
}

// warn logs a failure that a later retry will mend, and so need not fail the request.
func (a *App) warn(ctx context.Context, doing string, err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		a.Log.WarnContext(ctx, "could not "+doing, "error", err)
	}
}

// Format records the layout of the stored data.
type Format struct {
	Version int `json:"version"`
}

// Key implements table.Record.
func (Format) Key() table.Key { return table.Key{Partition: "format", Sort: "self"} }

// CheckFormat refuses data from a newer release, without touching it.
func (a *App) CheckFormat(ctx context.Context) error {
	format, _, err := table.Find[Format](ctx, a.Table, Format{}.Key())
	if err == nil && format.Version > FormatVersion {
		return fmt.Errorf("the data has format %d, and this release reads up to format %d: run a newer agentctl", format.Version, FormatVersion)
	}
	return err
}

// kind says how records of one type are found from a caller's id.
type kind[T interface{ Owner() string }] struct {
	prefix, noun string
	key          func(id string) table.Key
}

// find reads a record whoever owns it.
func (k kind[T]) find(ctx context.Context, from table.Reader, id string) (record T, found bool, err error) {
	if !ident.Valid(k.prefix, id) {
		return record, false, nil
	}
	return table.Find[T](ctx, from, k.key(id))
}

// owned reads an account's record. Another account's reads as not found.
func (k kind[T]) owned(ctx context.Context, from table.Reader, userID, id string) (T, error) {
	record, found, err := k.find(ctx, from, id)
	if err == nil && (!found || record.Owner() != userID) {
		var none T
		return none, fault.Missing(k.noun)
	}
	return record, err
}
