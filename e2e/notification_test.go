package e2e

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/platform/platformtest"
	"agentcontroller/shared/platform/table"
)

// told lists the kinds that the owner was told of, dismissed or not, oldest first. Credentials are left out.
func (c caller) told() []string {
	kinds := c.get("/v1/notifications?after=0&limit=100&includeDismissed=true").is(200).texts("notifications.#.kind")
	return slices.DeleteFunc(kinds, func(kind string) bool { return kind == "credential.created" })
}

func (c caller) awaitTold(want ...string) {
	c.t.Helper()
	until(c.t, "the owner is told", func() bool { return len(c.told()) >= len(want) })
	require.Equal(c.t, want, c.told())
}

// addIdleLaptop enrols a connector that never dials, and returns a way to raise holds for it.
func (w *world) addIdleLaptop() (hold func() (commandID string)) {
	enrolled := w.nobody.post("/v1/connectors/enroll", object{"code": w.owner.connectCode(""), "protocolVersion": 2}).is(201)
	there := object{"environmentId": enrolled.text("environment.id"), "threadId": "thread"}
	desk := w.owner.addDevice("agent-controller", enrolled.text("environment.id"), "thread")
	return func() string { return desk.submit(shell("sudo true"), there) }
}

// turnShown tests whether the gateway's copy of the main thread has caught up with the end of a turn.
func (l *laptop) turnShown(count int) func() bool {
	return func() bool {
		turns := l.turns(sim.MainThread)
		if len(turns) < count || turns[count-1].CompletedAt == "" {
			return false
		}
		shown := l.owner.get("/v1/t3/environments/" + l.id + "/snapshot").get(`snapshot.threads.#(id=="` + sim.MainThread + `")`)
		return shown.Get("latestTurn.state").String() == "completed" && shown.Get("latestReply.text").String() == turns[count-1].Reply
	}
}

func TestEachTurnNotifiesOnceWhoeverStartedIt(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		// Either of the two reports of our turn's end is held back until the other has been stored.
		for i, late := range []string{`"type":"event"`, `"status":"completed"`} {
			l.uplink.setJudge(func(outbound bool, message string) fate {
				if outbound && strings.Contains(message, late) {
					return discard
				}
				return pass
			})
			id := l.desk.submit(prompt("turn "+strconv.Itoa(i)), patiently)
			if i == 0 {
				l.owner.awaitStatus(id, "completed")
			} else {
				until(t, "the turn's end is shown", l.turnShown(i+1))
				require.NotEqual(t, "completed", l.owner.status(id))
			}
			l.uplink.setJudge(nil)
			l.passTimeUntilStatus(id, "completed")
			l.passTimeUntil("the turn's end is shown", l.turnShown(i+1))
		}
		l.t3.Type(sim.MainThread, "FAIL")
		l.owner.awaitTold("turn.completed", "turn.completed", "turn.failed")
		l.t3.Type(sim.FullAccessThread, "typed")
		l.owner.awaitTold("turn.completed", "turn.completed", "turn.failed", "turn.completed")
		failed := l.desk.submit(prompt("FAIL"))
		l.owner.awaitTold("turn.completed", "turn.completed", "turn.failed", "turn.completed", "turn.failed")
		assert.Equal(t, []string{failed, "", ""}, l.owner.get("/v1/notifications?limit=3").texts("notifications.#.commandId"))
	})
}

func TestASleepingLaptopIsNoticedAndAReconnectIsNot(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	for range 2 {
		l.switchOff()
		l.clock.Advance(time.Minute)
		l.startConnector()
		l.awaitLive()
	}
	l.uplink.refuseDials(1 << 20)
	l.uplink.silence()
	require.Empty(t, l.owner.told())

	l.clock.Advance(3 * time.Minute)
	l.owner.awaitTold("connector.offline")
	l.uplink.refuseDials(0)
	l.passTimeUntil("the laptop is back", l.live)
	l.owner.awaitTold("connector.offline", "connector.recovered")
}

func TestAStoppedT3IsNoticedAndARestartIsNot(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	stop := func() {
		l.stopT3()
		until(t, "T3 is missed", func() bool { return l.owner.environment(l.id).Get("status").String() == "unreachable" })
	}
	stop()
	l.startT3()
	l.passTimeUntil("T3 is back", l.live)
	require.Empty(t, l.owner.told())

	stop()
	l.passTimeUntil("the owner is told", func() bool { return len(l.owner.told()) > 0 })
	l.startT3()
	l.passTimeUntil("T3 is back", l.live)
	l.owner.awaitTold("t3.offline", "t3.recovered")
}

func TestNewCredentialsNotifyTheOwner(t *testing.T) {
	w := newWorld(t)
	assert.Empty(t, w.owner.get("/v1/notifications").is(200).texts("notifications"), "the first token comes with the account")
	token, desk := w.owner.scoped("read"), w.owner.addDevice("agent-controller", "", "")
	enrolled := w.nobody.post("/v1/connectors/enroll", object{"code": w.owner.connectCode(""), "protocolVersion": 2}).is(201)
	desk.post("/v1/device/heartbeat", object{}).is(200)
	token.get("/v1/devices").is(200)
	assert.Equal(t, []string{enrolled.text("connector.id"), desk.id, token.id}, w.owner.get("/v1/notifications").texts("notifications.#.credentialId"))
}

func TestNotificationsArePagedReadAndDismissed(t *testing.T) {
	w := newWorld(t)
	hold := w.addIdleLaptop()
	assert.EqualValues(t, 2, w.owner.post("/v1/notifications/read-all", nil).is(200).get("count").Int())
	start := w.owner.get("/v1/notifications").text("nextCursor")
	first, second, third := hold(), hold(), hold()
	list := func(query string) reply { return w.owner.get("/v1/notifications?" + query).is(200) }

	newest := list("limit=2")
	assert.Equal(t, []string{third, second}, newest.texts("notifications.#.commandId"))
	assert.JSONEq(t, `[true,true,false,3]`, newest.get("[hasMore,hasMoreBefore,hasMoreAfter,unreadCount]").Raw)
	older := list("limit=1&before=" + newest.text("oldestCursor"))
	assert.Equal(t, []string{first}, older.texts("notifications.#.commandId"))
	assert.JSONEq(t, `[null,true]`, older.get("[nextCursor,hasMoreAfter]").Raw)
	newer := list("limit=2&after=" + start)
	assert.Equal(t, []string{first, second}, newer.texts("notifications.#.commandId"))
	assert.True(t, newer.get("hasMore").Bool())
	assert.JSONEq(t, `[[],false,"`+newest.text("nextCursor")+`"]`, list("after="+newest.text("nextCursor")).get("[notifications,hasMore,nextCursor]").Raw)
	for _, bad := range []string{"after=x", "before=-1", "after=1&before=2", "limit=0", "limit=101", "after=9007199254740992"} {
		w.owner.get("/v1/notifications?"+bad).fails(400, "invalid_request")
	}

	path := "/v1/notifications/" + newest.text("notifications.0.id")
	for _, duplicate := range []bool{false, true} {
		assert.Equal(t, duplicate, w.owner.post(path+"/read", nil).is(200).get("duplicate").Bool())
		assert.Equal(t, duplicate, w.owner.do(http.MethodDelete, path, nil).is(200).get("duplicate").Bool())
	}
	w.owner.post(path+"x/read", nil).fails(404, "not_found")
	w.owner.post("/v1/commands/"+second+"/reject", nil).is(200)
	assert.Equal(t, []string{first}, list("after="+start).texts("notifications.#.commandId"), "a settled hold dismisses its own")
	assert.JSONEq(t, `[3,1]`, list("includeDismissed=true&after="+start).get("[notifications.#,unreadCount]").Raw)

	w.clock.Advance(30 * 24 * time.Hour)
	assert.Empty(t, list("includeDismissed=true").texts("notifications"))
	w.owner.post(path+"/read", nil).fails(404, "not_found")
}

func TestConcurrentHoldsEachNotify(t *testing.T) {
	w := newWorld(t)
	hold, ids := w.addIdleLaptop(), make([]string, 8)
	together(len(ids), func(i int) reply {
		ids[i] = hold()
		return reply{}
	})
	assert.ElementsMatch(t, ids, w.owner.get("/v1/notifications").texts(`notifications.#(kind=="gateway.approval_required")#.commandId`))
}

func TestPollingWithAfterMissesNoneThatAreRaisedTogether(t *testing.T) {
	embeddedOnly(t) // moto takes one transaction at a time
	w := newWorld(t)
	hold, raised := w.addIdleLaptop(), make([]string, 400)
	after := w.owner.get("/v1/notifications").text("nextCursor")
	var raising sync.WaitGroup
	for first := range 16 {
		raising.Go(func() {
			for i := first; i < len(raised); i += 16 {
				raised[i] = hold()
			}
		})
	}
	var finished atomic.Bool
	go func() {
		raising.Wait()
		finished.Store(true)
	}()
	var polled []string
	for more := true; more; {
		more = !finished.Load()
		page := w.owner.get("/v1/notifications?after=" + after).is(200)
		polled, after = append(polled, page.texts("notifications.#.commandId")...), page.text("nextCursor")
		more = more || page.get("hasMore").Bool()
	}
	assert.ElementsMatch(t, raised, polled)
}

func TestAnAccountKeepsAThousandNotificationsUnreadFirst(t *testing.T) {
	if platformtest.OnAWS() {
		t.Skip("moto copies its whole table for each transaction")
	}
	w := newWorld(t)
	w.owner.scoped("read")
	oldest := w.owner.get("/v1/notifications").text("notifications.0.id")
	for range 18 {
		require.NoError(t, table.Update(t.Context(), w.gateway.Table, func(tx *table.Tx) error {
			latest := must(table.Read[notification.Latest](t.Context(), tx, notification.Latest{UserID: w.owner.id}.Key()))
			for range 61 {
				read, _ := latest.Raise(notification.Event{Kind: notification.TurnCompleted}, w.gateway.Now()).Read(w.gateway.Now())
				tx.Put(read, latest)
			}
			return nil
		}))
	}
	w.owner.scoped("read") // the 1,100th
	assert.Equal(t, oldest, w.owner.get("/v1/notifications?after=0").text("notifications.0.id"))
	w.clock.Advance(time.Minute)
	until(t, "the rest is deleted", func() bool {
		return len(must(w.gateway.Table.Query(t.Context(), notification.All(w.owner.id))).Items) == 1000
	})
	assert.EqualValues(t, 2, w.owner.get("/v1/notifications").get("unreadCount").Int())
}
