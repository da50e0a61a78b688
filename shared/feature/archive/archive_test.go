package archive_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/connector/link"
	"agentcontroller/e2e/rig"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/blob"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
)

func TestArchivingEndsWhatWaitsTruthfully(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		other := l.Owner.AddDevice("agent-controller", l.Owner.AddEnvironment("Other"), sim.MainThread)
		elsewhere := other.Submit(rig.Shell("sudo true"))
		running := l.Desk.Submit(rig.Prompt("APPROVE"))
		l.AwaitCard("providerApprovals")
		l.Owner.AwaitStatus(running, "dispatched")
		l.SwitchOff()
		unsent, held := l.Desk.Submit(rig.Prompt("later"), rig.Patiently), l.Desk.Submit(rig.Shell("sudo true"))

		depends := l.Owner.Get(l.Path() + "/dependencies").Is(200)
		assert.Equal(t, []string{l.Desk.ID}, depends.Texts("dependencies.devices.#.id"))
		assert.JSONEq(t, `{"devices":1,"actions":0,"macros":0,"onboarding":0}`, depends.Get("counts").Raw)
		l.Owner.Do(http.MethodPut, l.Path(), object{"label": " Work laptop "}).Is(200)
		refused := l.Owner.Do(http.MethodDelete, l.Path(), object{"confirmationLabel": "Laptop"}).Fails(409, "environment_label_confirmation_required")
		assert.Equal(t, "Work laptop", refused.Text("error.details.expectedLabel"))
		assert.Equal(t, "queued", l.Owner.Status(unsent))

		removed := l.Owner.Do(http.MethodDelete, l.Path(), object{"confirmationLabel": "work laptop\n"}).Is(200)
		assert.Equal(t, "archived", removed.Text("environment.status"))
		assert.Equal(t, 30*24*time.Hour, removed.Get("environment.purgeAfter").Time().Sub(removed.Get("environment.archivedAt").Time()))
		assert.Equal(t, []string{l.Desk.ID}, removed.Texts("removed.devices"))
		assert.Equal(t, l.Owner.Get("/v1/connectors").Texts(`connectors.#(status=="revoked")#.id`), removed.Texts("revokedConnectorIds"))
		for id, want := range map[string][]string{
			running: {"unknown", "connector_gone"}, unsent: {"cancelled", "environment_archived"}, held: {"rejected", "environment_archived"},
		} {
			assert.Equal(t, want, l.Owner.Command(id).Texts("command.[status,result.code]"))
		}
		assert.Equal(t, "approval_required", l.Owner.Status(elsewhere))
		assert.EqualValues(t, 1, l.Desk.Get("/v1/device/approvals").Get("waiting").Int(), "only the other environment's hold is left")
		assert.JSONEq(t, `[null,null]`, l.Desk.Get("/v1/device/config").Get("config.[environmentId,threadId]").Raw)
		assert.NotEmpty(t, other.Get("/v1/device/config").Text("config.environmentId"))

		there := object{"environmentId": l.ID, "threadId": sim.MainThread}
		l.Desk.Intend(rig.Prompt("hello"), there, rig.Patiently).Fails(404, "environment_archived")
		l.Owner.Post("/v1/t3/connect-sessions", there).Fails(404, "environment_archived")
		l.Owner.Do(http.MethodPut, "/v1/devices/"+l.Desk.ID+"/config", there).Fails(404, "environment_archived")
		l.Owner.Do(http.MethodPut, l.Path(), object{"label": "x"}).Fails(409, "environment_archived")
		l.Owner.Post("/v1/commands/"+held+"/approve", nil).Fails(409, "not_waiting_for_approval")
		for _, again := range []rig.Reply{l.Owner.Do(http.MethodDelete, l.Path(), nil), l.Owner.Post(l.Path()+"/archive", nil)} {
			assert.True(t, again.Is(200).Get("alreadyRemoved").Bool())
			assert.Equal(t, removed.Text("environment.purgeAfter"), again.Text("environment.purgeAfter"))
		}
		assert.Equal(t, l.ID, l.Owner.Get("/v1/t3/environments").Text("environments.1.id"), "archived ones come last")
	})
}

func TestARestoredEnvironmentNeedsConnectingAndIsNotPurged(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t, "ENVIRONMENT_RETENTION_DAYS=1").AddLaptop(2)
		l.Owner.Post(l.Path()+"/restore", nil).Fails(404, "environment_not_archived")
		l.Owner.Post(l.Path()+"/archive", nil).Is(200)
		require.ErrorIs(t, <-l.Ended, link.ErrRevoked)
		l.Owner.Get(l.Path()+"/snapshot").Fails(404, "environment_archived")

		for range 2 {
			assert.Equal(t, "needs_repair", l.Owner.Post(l.Path()+"/restore", nil).Is(200).Text("environment.status"))
		}
		l.Clock.Advance(48 * time.Hour)
		require.NoError(t, l.Gateway.Health.Tick(t.Context()))
		kept := l.Owner.Get(l.Path() + "/snapshot").Is(200)
		assert.True(t, kept.Get("stale").Bool())
		assert.Contains(t, kept.Texts("snapshot.threads.#.id"), sim.MainThread)
		enrolled := l.Nobody.Post("/v1/connectors/enroll", object{"code": l.Owner.ConnectCode(l.ID), "protocolVersion": 2}).Is(201)
		assert.Equal(t, []string{l.ID, "paired"}, enrolled.Texts("environment.[id,status]"))
	})
}

// failingDeletes fails one commit, partway through the deletion of the old tombstones.
type failingDeletes struct {
	table.Table
	deleted atomic.Int64
	failed  atomic.Bool
}

func (f *failingDeletes) Commit(ctx context.Context, writes []table.Write) error {
	for _, write := range writes {
		if write.Op == table.Delete && strings.HasPrefix(write.Item.Key.Sort, "thread#old") && f.deleted.Add(1) == 75 {
			f.failed.Store(true)
			return errors.New("cut off on purpose")
		}
	}
	return f.Table.Commit(ctx, writes)
}

func TestAPurgeThatIsCutOffGoesOnAndLeavesOnlyCommands(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.PrepareWorld(t, "ENVIRONMENT_RETENTION_DAYS=2")
		faulty := &failingDeletes{Table: w.Gateway.Table}
		w.Gateway.Table, w.Gateway.Log = faulty, slog.New(slog.NewTextHandler(t.Output(), nil)) // one error is expected
		w.Serve()
		l := w.AddLaptop(2)
		done := l.Desk.Submit(rig.Prompt("ECHO kept"))
		l.Owner.AwaitStatus(done, "completed")
		l.T3.Type(sim.MainThread, "APPROVE: echo "+strings.Repeat("long ", 10_000))
		l.AwaitCard("providerApprovals")
		l.Owner.Do(http.MethodPut, l.Path()+"/catalogue", object{"instances": []object{{"instanceId": "own"}}}).Is(200)

		// No route shows what is left behind, so this test looks at the stores.
		scope := thread.Scope{UserID: l.Owner.ID, EnvironmentID: l.ID}
		rows := func(query table.Query) (found []thread.Row) {
			for row, err := range table.Range[thread.Row](t.Context(), w.Gateway.Table, query) {
				require.NoError(t, err)
				found = append(found, row)
			}
			return found
		}
		longCard := rows(scope.Range(protocol.KindBlocker))[0].Blob
		require.NotEmpty(t, longCard)
		for batch := range 10 { // more than one run of the worker deletes
			require.NoError(t, table.Update(t.Context(), w.Gateway.Table, func(tx *table.Tx) error {
				for i := range 45 {
					tx.Put(thread.Row{Scope: scope, Record: protocol.Record{Kind: protocol.KindThread, Key: fmt.Sprint("old", batch, "-", i)}})
				}
				return nil
			}))
		}

		l.Owner.Post(l.Path()+"/archive", nil).Is(200)
		require.NotEmpty(t, rows(scope.Range(protocol.KindThread)))
		l.Clock.Advance(48 * time.Hour)
		l.Owner.Post(l.Path()+"/restore", nil).Fails(410, "environment_retention_expired")
		rig.Until(t, "the purge has been cut off", faulty.failed.Load)
		rig.Until(t, "the purge is done", func() bool {
			l.Clock.Advance(time.Minute)
			return len(rows(table.Query{Partition: "disposal#" + l.ID})) == 0
		})

		for _, query := range []table.Query{{Partition: "view#" + l.ID}, {Partition: "gone#" + l.ID}, scope.Range(protocol.KindBlocker)} {
			assert.Empty(t, rows(query), query.Partition)
		}
		assert.Len(t, rows(table.Query{Partition: l.ID}), 1, "only the stub is left")
		_, err := w.Gateway.Blobs.Get(t.Context(), longCard)
		require.ErrorIs(t, err, blob.ErrNotFound)
		assert.Empty(t, l.Owner.Get("/v1/t3/environments").Texts("environments"))
		l.Owner.Get(l.Path()+"/snapshot").Fails(404, "not_found")
		l.Owner.Post(l.Path()+"/restore", nil).Fails(410, "environment_retention_expired")
		assert.JSONEq(t, `[null,true]`, l.Owner.Do(http.MethodDelete, l.Path(), nil).Is(200).Get("[environment,alreadyRemoved]").Raw)
		assert.Contains(t, l.Owner.Command(done).Text("command.result.response"), "kept")
		l.Owner.Post("/v1/commands/"+done+"/approve", nil).Fails(409, "not_waiting_for_approval")
	})
}

func TestArchivingWithAnAnswerOnItsWayCallsItUnknownAndAsksNoMore(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		phone := l.Owner.Subscribe("/v1")
		_, id := l.Raise("APPROVE")
		rig.Until(t, "the phone is told", func() bool { return len(phone.Named("notification.created")) > 0 })
		l.Uplink.Silence()
		answer := l.Owner.With("Prefer", "respond-async").Post(l.ThreadPath(sim.MainThread)+"/approvals/"+id, object{"decision": "accept"}).Is(202)
		l.Owner.Post("/v1/t3/environments/"+l.ID+"/archive", nil).Is(200)
		l.Owner.AwaitStatus(answer.Text("command.id"), "unknown")
		phone.Await("t3.approval.decided", `"status":"unknown"`)
		phone.Await("notification.created", `"kind":"command.failed"`)
		assert.Len(t, phone.Named("notification.created"), 2, "the request is not raised again")
	})
}
