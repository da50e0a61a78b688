package e2e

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
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/blob"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
)

func TestArchivingEndsWhatWaitsTruthfully(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	other := l.owner.addDevice("agent-controller", l.owner.addEnvironment("Other"), sim.MainThread)
	elsewhere := other.submit(shell("sudo true"))
	running := l.desk.submit(prompt("APPROVE"))
	l.awaitCard("providerApprovals")
	l.owner.awaitStatus(running, "dispatched")
	l.switchOff()
	unsent, held := l.desk.submit(prompt("later"), patiently), l.desk.submit(shell("sudo true"))

	depends := l.owner.get(l.path() + "/dependencies").is(200)
	assert.Equal(t, []string{l.desk.id}, depends.texts("dependencies.devices.#.id"))
	assert.JSONEq(t, `{"devices":1,"actions":0,"macros":0,"onboarding":0}`, depends.get("counts").Raw)
	l.owner.do(http.MethodPut, l.path(), object{"label": " Work laptop "}).is(200)
	refused := l.owner.do(http.MethodDelete, l.path(), object{"confirmationLabel": "Laptop"}).fails(409, "environment_label_confirmation_required")
	assert.Equal(t, "Work laptop", refused.text("error.details.expectedLabel"))
	assert.Equal(t, "queued", l.owner.status(unsent))

	removed := l.owner.do(http.MethodDelete, l.path(), object{"confirmationLabel": "work laptop\n"}).is(200)
	assert.Equal(t, "archived", removed.text("environment.status"))
	assert.Equal(t, 30*24*time.Hour, removed.get("environment.purgeAfter").Time().Sub(removed.get("environment.archivedAt").Time()))
	assert.Equal(t, []string{l.desk.id}, removed.texts("removed.devices"))
	assert.Equal(t, l.owner.get("/v1/connectors").texts(`connectors.#(status=="revoked")#.id`), removed.texts("revokedConnectorIds"))
	for id, want := range map[string][]string{
		running: {"unknown", "connector_gone"}, unsent: {"cancelled", "environment_archived"}, held: {"rejected", "environment_archived"},
	} {
		assert.Equal(t, want, l.owner.command(id).texts("command.[status,result.code]"))
	}
	assert.Equal(t, "approval_required", l.owner.status(elsewhere))
	assert.EqualValues(t, 1, l.desk.get("/v1/device/approvals").get("waiting").Int(), "only the other environment's hold is left")
	assert.JSONEq(t, `[null,null]`, l.desk.get("/v1/device/config").get("config.[environmentId,threadId]").Raw)
	assert.NotEmpty(t, other.get("/v1/device/config").text("config.environmentId"))

	there := object{"environmentId": l.id, "threadId": sim.MainThread}
	l.desk.intend(prompt("hello"), there, patiently).fails(404, "environment_archived")
	l.owner.post("/v1/t3/connect-sessions", there).fails(404, "environment_archived")
	l.owner.do(http.MethodPut, "/v1/devices/"+l.desk.id+"/config", there).fails(404, "environment_archived")
	l.owner.do(http.MethodPut, l.path(), object{"label": "x"}).fails(409, "environment_archived")
	l.owner.post("/v1/commands/"+held+"/approve", nil).fails(409, "not_waiting_for_approval")
	for _, again := range []reply{l.owner.do(http.MethodDelete, l.path(), nil), l.owner.post(l.path()+"/archive", nil)} {
		assert.True(t, again.is(200).get("alreadyRemoved").Bool())
		assert.Equal(t, removed.text("environment.purgeAfter"), again.text("environment.purgeAfter"))
	}
	assert.Equal(t, l.id, l.owner.get("/v1/t3/environments").text("environments.1.id"), "archived ones come last")
}

func TestARestoredEnvironmentNeedsConnectingAndIsNotPurged(t *testing.T) {
	l := newWorld(t, "ENVIRONMENT_RETENTION_DAYS=1").addLaptop(2)
	l.owner.post(l.path()+"/restore", nil).fails(404, "environment_not_archived")
	l.owner.post(l.path()+"/archive", nil).is(200)
	require.ErrorIs(t, <-l.ended, link.ErrRevoked)
	l.owner.get(l.path()+"/snapshot").fails(404, "environment_archived")

	for range 2 {
		assert.Equal(t, "needs_repair", l.owner.post(l.path()+"/restore", nil).is(200).text("environment.status"))
	}
	l.clock.Advance(48 * time.Hour)
	require.NoError(t, l.gateway.Health.Tick(t.Context()))
	kept := l.owner.get(l.path() + "/snapshot").is(200)
	assert.True(t, kept.get("stale").Bool())
	assert.Contains(t, kept.texts("snapshot.threads.#.id"), sim.MainThread)
	enrolled := l.nobody.post("/v1/connectors/enroll", object{"code": l.owner.connectCode(l.id), "protocolVersion": 2}).is(201)
	assert.Equal(t, []string{l.id, "paired"}, enrolled.texts("environment.[id,status]"))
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
	w := prepareWorld(t, "ENVIRONMENT_RETENTION_DAYS=2")
	faulty := &failingDeletes{Table: w.gateway.Table}
	w.gateway.Table, w.gateway.Log = faulty, slog.New(slog.NewTextHandler(t.Output(), nil)) // one error is expected
	w.serve()
	l := w.addLaptop(2)
	done := l.desk.submit(prompt("ECHO kept"))
	l.owner.awaitStatus(done, "completed")
	l.t3.Type(sim.MainThread, "APPROVE: echo "+strings.Repeat("long ", 10_000))
	l.awaitCard("providerApprovals")
	l.owner.do(http.MethodPut, l.path()+"/catalogue", object{"instances": []object{{"instanceId": "own"}}}).is(200)

	// No route shows what is left behind, so this test looks at the stores.
	scope := thread.Scope{UserID: l.owner.id, EnvironmentID: l.id}
	rows := func(query table.Query) (found []thread.Row) {
		for row, err := range table.Range[thread.Row](t.Context(), w.gateway.Table, query) {
			require.NoError(t, err)
			found = append(found, row)
		}
		return found
	}
	longCard := rows(scope.Range(protocol.KindBlocker))[0].Blob
	require.NotEmpty(t, longCard)
	for batch := range 10 { // more than one run of the worker deletes
		require.NoError(t, table.Update(t.Context(), w.gateway.Table, func(tx *table.Tx) error {
			for i := range 45 {
				tx.Put(thread.Row{Scope: scope, Record: protocol.Record{Kind: protocol.KindThread, Key: fmt.Sprint("old", batch, "-", i)}})
			}
			return nil
		}))
	}

	l.owner.post(l.path()+"/archive", nil).is(200)
	require.NotEmpty(t, rows(scope.Range(protocol.KindThread)))
	l.clock.Advance(48 * time.Hour)
	l.owner.post(l.path()+"/restore", nil).fails(410, "environment_retention_expired")
	until(t, "the purge has been cut off", faulty.failed.Load)
	until(t, "the purge is done", func() bool {
		l.clock.Advance(time.Minute)
		return len(rows(table.Query{Partition: "disposal#" + l.id})) == 0
	})

	for _, query := range []table.Query{{Partition: "view#" + l.id}, {Partition: "gone#" + l.id}, scope.Range(protocol.KindBlocker)} {
		assert.Empty(t, rows(query), query.Partition)
	}
	assert.Len(t, rows(table.Query{Partition: l.id}), 1, "only the stub is left")
	_, err := w.gateway.Blobs.Get(t.Context(), longCard)
	require.ErrorIs(t, err, blob.ErrNotFound)
	assert.Empty(t, l.owner.get("/v1/t3/environments").texts("environments"))
	l.owner.get(l.path()+"/snapshot").fails(404, "not_found")
	l.owner.post(l.path()+"/restore", nil).fails(410, "environment_retention_expired")
	assert.JSONEq(t, `[null,true]`, l.owner.do(http.MethodDelete, l.path(), nil).is(200).get("[environment,alreadyRemoved]").Raw)
	assert.Contains(t, l.owner.command(done).text("command.result.response"), "kept")
	l.owner.post("/v1/commands/"+done+"/approve", nil).fails(409, "not_waiting_for_approval")
}

func TestArchivingWithAnAnswerOnItsWayCallsItUnknownAndAsksNoMore(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	phone := l.owner.subscribe("/v1")
	_, id := l.raise("APPROVE")
	until(t, "the phone is told", func() bool { return len(phone.named("notification.created")) > 0 })
	l.uplink.silence()
	answer := l.owner.with("Prefer", "respond-async").post(l.threadPath(sim.MainThread)+"/approvals/"+id, object{"decision": "accept"}).is(202)
	l.owner.post("/v1/t3/environments/"+l.id+"/archive", nil).is(200)
	l.owner.awaitStatus(answer.text("command.id"), "unknown")
	phone.await("t3.approval.decided", `"status":"unknown"`)
	phone.await("notification.created", `"kind":"command.failed"`)
	assert.Len(t, phone.named("notification.created"), 2, "the request is not raised again")
}
