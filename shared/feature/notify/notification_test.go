package notify_test

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/platform/platformtest"
	"agentcontroller/shared/platform/table"
)

func awaitTold(c rig.Caller, want ...string) {
	c.T.Helper()
	rig.Until(c.T, "the owner is told", func() bool { return len(c.Notifications()) >= len(want) })
	require.Equal(c.T, want, c.Notifications())
}

// turnShown tests whether the gateway's copy of the main thread has caught up with the end of a turn.
func turnShown(l *rig.Laptop, count int) func() bool {
	return func() bool {
		turns := l.Turns(sim.MainThread)
		if len(turns) < count || turns[count-1].CompletedAt == "" {
			return false
		}
		shown := l.Owner.Get("/v1/t3/environments/" + l.ID + "/snapshot").Get(`snapshot.threads.#(id=="` + sim.MainThread + `")`)
		return shown.Get("latestTurn.state").String() == "completed" && shown.Get("latestReply.text").String() == turns[count-1].Reply
	}
}

func TestEachTurnNotifiesOnceWhoeverStartedIt(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		// Either of the two reports of our turn's end is held back until the other has been stored.
		for i, late := range []string{`"type":"event"`, `"status":"completed"`} {
			l.Uplink.SetJudge(func(outbound bool, message string) rig.Fate {
				if outbound && strings.Contains(message, late) {
					return rig.Discard
				}
				return rig.Pass
			})
			id := l.Desk.Submit(rig.Prompt("turn "+strconv.Itoa(i)), rig.Patiently)
			if i == 0 {
				l.Owner.AwaitStatus(id, "completed")
			} else {
				rig.Until(t, "the turn's end is shown", turnShown(l, i+1))
				require.NotEqual(t, "completed", l.Owner.Status(id))
			}
			l.Uplink.SetJudge(nil)
			l.PassTimeUntilStatus(id, "completed")
			l.PassTimeUntil("the turn's end is shown", turnShown(l, i+1))
		}
		l.T3.Type(sim.MainThread, "FAIL")
		awaitTold(l.Owner, "turn.completed", "turn.completed", "turn.failed")
		l.T3.Type(sim.FullAccessThread, "typed")
		awaitTold(l.Owner, "turn.completed", "turn.completed", "turn.failed", "turn.completed")
		failed := l.Desk.Submit(rig.Prompt("FAIL"))
		awaitTold(l.Owner, "turn.completed", "turn.completed", "turn.failed", "turn.completed", "turn.failed")
		assert.Equal(t, []string{failed, "", ""}, l.Owner.Get("/v1/notifications?limit=3").Texts("notifications.#.commandId"))
	})
}

func TestASleepingLaptopIsNoticedAndAReconnectIsNot(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		for range 2 {
			l.SwitchOff()
			l.Clock.Advance(time.Minute)
			l.StartConnector()
			l.AwaitLive()
		}
		l.Uplink.RefuseDials(1 << 20)
		l.Uplink.Silence()
		require.Empty(t, l.Owner.Notifications())

		l.Clock.Advance(3 * time.Minute)
		awaitTold(l.Owner, "connector.offline")
		l.Uplink.RefuseDials(0)
		l.PassTimeUntil("the laptop is back", l.Live)
		awaitTold(l.Owner, "connector.offline", "connector.recovered")
	})
}

func TestAStoppedT3IsNoticedAndARestartIsNot(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		stop := func() {
			l.StopT3()
			rig.Until(t, "T3 is missed", func() bool { return l.Owner.Environment(l.ID).Get("status").String() == "unreachable" })
		}
		stop()
		l.StartT3()
		l.PassTimeUntil("T3 is back", l.Live)
		require.Empty(t, l.Owner.Notifications())

		stop()
		l.PassTimeUntil("the owner is told", func() bool { return len(l.Owner.Notifications()) > 0 })
		l.StartT3()
		l.PassTimeUntil("T3 is back", l.Live)
		awaitTold(l.Owner, "t3.offline", "t3.recovered")
	})
}

func TestNewCredentialsNotifyTheOwner(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		assert.Empty(t, w.Owner.Get("/v1/notifications").Is(200).Texts("notifications"), "the first token comes with the account")
		token, desk := w.Owner.Scoped("read"), w.Owner.AddDevice("agent-controller", "", "")
		enrolled := w.Nobody.Post("/v1/connectors/enroll", object{"code": w.Owner.ConnectCode(""), "protocolVersion": 2}).Is(201)
		desk.Post("/v1/device/heartbeat", object{}).Is(200)
		token.Get("/v1/devices").Is(200)
		assert.Equal(t, []string{enrolled.Text("connector.id"), desk.ID, token.ID}, w.Owner.Get("/v1/notifications").Texts("notifications.#.credentialId"))
	})
}

func TestNotificationsArePagedReadAndDismissed(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		hold := w.AddIdleLaptop()
		assert.EqualValues(t, 2, w.Owner.Post("/v1/notifications/read-all", nil).Is(200).Get("count").Int())
		start := w.Owner.Get("/v1/notifications").Text("nextCursor")
		first, second, third := hold(), hold(), hold()
		list := func(query string) rig.Reply { return w.Owner.Get("/v1/notifications?" + query).Is(200) }

		newest := list("limit=2")
		assert.Equal(t, []string{third, second}, newest.Texts("notifications.#.commandId"))
		assert.JSONEq(t, `[true,true,false,3]`, newest.Get("[hasMore,hasMoreBefore,hasMoreAfter,unreadCount]").Raw)
		older := list("limit=1&before=" + newest.Text("oldestCursor"))
		assert.Equal(t, []string{first}, older.Texts("notifications.#.commandId"))
		assert.JSONEq(t, `[null,true]`, older.Get("[nextCursor,hasMoreAfter]").Raw)
		newer := list("limit=2&after=" + start)
		assert.Equal(t, []string{first, second}, newer.Texts("notifications.#.commandId"))
		assert.True(t, newer.Get("hasMore").Bool())
		assert.JSONEq(t, `[[],false,"`+newest.Text("nextCursor")+`"]`, list("after="+newest.Text("nextCursor")).Get("[notifications,hasMore,nextCursor]").Raw)
		for _, bad := range []string{"after=x", "before=-1", "after=1&before=2", "limit=0", "limit=101", "after=9007199254740992"} {
			w.Owner.Get("/v1/notifications?"+bad).Fails(400, "invalid_request")
		}

		path := "/v1/notifications/" + newest.Text("notifications.0.id")
		for _, duplicate := range []bool{false, true} {
			assert.Equal(t, duplicate, w.Owner.Post(path+"/read", nil).Is(200).Get("duplicate").Bool())
			assert.Equal(t, duplicate, w.Owner.Do(http.MethodDelete, path, nil).Is(200).Get("duplicate").Bool())
		}
		w.Owner.Post(path+"x/read", nil).Fails(404, "not_found")
		w.Owner.Post("/v1/commands/"+second+"/reject", nil).Is(200)
		assert.Equal(t, []string{first}, list("after="+start).Texts("notifications.#.commandId"), "a settled hold dismisses its own")
		assert.JSONEq(t, `[3,1]`, list("includeDismissed=true&after="+start).Get("[notifications.#,unreadCount]").Raw)

		w.Clock.Advance(30 * 24 * time.Hour)
		assert.Empty(t, list("includeDismissed=true").Texts("notifications"))
		w.Owner.Post(path+"/read", nil).Fails(404, "not_found")
	})
}

func TestConcurrentHoldsEachNotify(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		hold, ids := w.AddIdleLaptop(), make([]string, 8)
		rig.Together(len(ids), func(i int) rig.Reply {
			ids[i] = hold()
			return rig.Reply{}
		})
		assert.ElementsMatch(t, ids, w.Owner.Get("/v1/notifications").Texts(`notifications.#(kind=="gateway.approval_required")#.commandId`))
	})
}

func TestPollingWithAfterMissesNoneThatAreRaisedTogether(t *testing.T) {
	rig.EmbeddedOnly(t) // moto takes one transaction at a time
	w := rig.NewWorld(t)
	hold, raised := w.AddIdleLaptop(), make([]string, 400)
	after := w.Owner.Get("/v1/notifications").Text("nextCursor")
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
		page := w.Owner.Get("/v1/notifications?after=" + after).Is(200)
		polled, after = append(polled, page.Texts("notifications.#.commandId")...), page.Text("nextCursor")
		more = more || page.Get("hasMore").Bool()
	}
	assert.ElementsMatch(t, raised, polled)
}

func TestAnAccountKeepsAThousandNotificationsUnreadFirst(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		if platformtest.OnAWS() {
			t.Skip("moto copies its whole table for each transaction")
		}
		w := rig.NewWorld(t)
		w.Owner.Scoped("read")
		oldest := w.Owner.Get("/v1/notifications").Text("notifications.0.id")
		for range 18 {
			require.NoError(t, table.Update(t.Context(), w.Gateway.Table, func(tx *table.Tx) error {
				latest := rig.Must(table.Read[notification.Latest](t.Context(), tx, notification.Latest{UserID: w.Owner.ID}.Key()))
				for range 61 {
					read, _ := latest.Raise(notification.Event{Kind: notification.TurnCompleted}, w.Gateway.Now()).Read(w.Gateway.Now())
					tx.Put(read, latest)
				}
				return nil
			}))
		}
		w.Owner.Scoped("read") // the 1,100th
		assert.Equal(t, oldest, w.Owner.Get("/v1/notifications?after=0").Text("notifications.0.id"))
		w.Clock.Advance(time.Minute)
		rig.Until(t, "the rest is deleted", func() bool {
			return len(rig.Must(w.Gateway.Table.Query(t.Context(), notification.All(w.Owner.ID))).Items) == 1000
		})
		assert.EqualValues(t, 2, w.Owner.Get("/v1/notifications").Get("unreadCount").Int())
	})
}
