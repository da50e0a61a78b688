package e2e

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/functions/push"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/model/vapid"
	"agentcontroller/shared/platform/queue"
	"agentcontroller/shared/settings"
)

func TestAnApprovalThatNobodyWatchesIsOneNotificationAndOnePush(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t, allowLoopback, "WEB_PUSH_SUBJECT=MailTo:ops@example.com").addLaptop(version)
		phone := l.owner.addBrowser()
		l.t3.Type(sim.MainThread, "APPROVE")
		message := phone.await(1)[0]

		raised := l.owner.get("/v1/notifications").get("notifications.0")
		assert.JSONEq(t, `["provider.approval_required","attention","`+l.id+`","`+sim.MainThread+`"]`, raised.Get("[kind,severity,environmentId,threadId]").Raw)
		id := raised.Get("id").String()
		assert.JSONEq(t, `{"title":"An agent needs approval","body":"It is waiting for your decision.","tag":"agent-controller-`+id+
			`","url":"/#activity?view=notifications&notification=`+id+`"}`, phone.decrypt(message).Raw)
		assert.Equal(t, []string{"86400", "high"}, []string{message.header.Get("TTL"), message.header.Get("Urgency")})
		claims := phone.claims(message, l.owner.get("/v1/push/config").text("publicKey"))
		assert.JSONEq(t, `["`+phone.url+`","mailto:ops@example.com"]`, claims.Get("[aud,sub]").Raw)

		l.desk.submit(decision(l.awaitCard("providerApprovals").text("providerApprovals.0.requestId"), "accept"))
		assert.NotContains(t, l.owner.get("/v1/notifications").body, id, "the answer dismisses it")
		l.owner.awaitPushes("sent", "suppressed level") // a turn typed at the laptop is pushed only when active
		l.owner.awaitTold("provider.approval_required", "turn.completed")
		assert.Len(t, phone.received(), 1)
	})
}

func TestAChattyTurnWithEveryMessageTwiceMakesTwoPushes(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t, allowLoopback).addLaptop(version)
		l.owner.setPreferences(object{"level": "active"}).is(200)
		phone := l.owner.addBrowser()
		l.uplink.setJudge(func(bool, string) fate { return repeat })
		id := l.desk.submit(prompt("CHATTY APPROVE"))
		phone.await(1)
		l.desk.submit(decision(l.awaitCard("providerApprovals").text("providerApprovals.0.requestId"), "accept"))
		l.owner.awaitStatus(id, "completed")
		until(t, "the turn's end is shown", l.turnShown(1))

		l.owner.awaitPushes("sent", "sent")
		assert.Equal(t, []string{"An agent needs approval", "An agent has finished"}, phone.titles())
		assert.Equal(t, phone.received()[0].header.Get("Authorization"), phone.received()[1].header.Get("Authorization"), "Apple wants tokens reused")
	})
}

func TestOnlyAVisibleConsoleHoldsAPushBackAndOnlyWhileItLooks(t *testing.T) {
	l := newWorld(t, allowLoopback).addLaptop(2)
	phone := l.owner.addBrowser()
	watch := func(threadID string, visible bool) {
		until(t, "the thread is known", func() bool {
			return l.owner.post("/v1/t3/environments/"+l.id+"/threads/"+threadID+"/watch", object{"visible": visible}).status == 200
		})
	}
	watch(sim.MainThread, true)
	watch(sim.FullAccessThread, false)
	l.t3.Type(sim.FullAccessThread, "ASK")
	l.owner.awaitPushes("sent")
	l.t3.Type(sim.MainThread, "APPROVE")
	l.owner.awaitPushes("sent", "suppressed watched")

	l.passTimeUntil("nobody looks any more", func() bool { return len(phone.received()) > 1 })
	assert.Equal(t, []string{"An agent has a question", "An agent needs approval"}, phone.titles())
}

func TestThePushServiceAnswers403And503And410(t *testing.T) {
	w := newWorld(t, allowLoopback)
	hold := w.addIdleLaptop()
	phone := w.owner.addBrowser(403, 503, 201, 410)
	subscriptions := func() reply { return w.owner.get("/v1/push/subscriptions").is(200) }

	hold()
	w.owner.awaitPushes("failed http_403")
	assert.Equal(t, "http_403", subscriptions().text("subscriptions.0.lastFailureCode"))

	hold()
	w.owner.awaitPushes("failed http_403", "pending http_503")
	assert.Equal(t, w.gateway.Now().Plus(100*time.Second).String(), w.owner.get("/v1/push/deliveries").text("deliveries.1.nextAttemptAt"))
	w.clock.Advance(2 * time.Minute)
	w.owner.awaitPushes("failed http_403", "sent")
	assert.JSONEq(t, `[null,"`+w.gateway.Now().String()+`"]`, subscriptions().get("subscriptions.0.[lastFailureCode,lastAcceptedAt]").Raw)

	hold()
	w.owner.awaitPushes("failed http_403", "sent", "failed http_410")
	assert.Empty(t, subscriptions().texts("subscriptions"))
	hold()
	assert.Len(t, w.owner.outcomes("/v1/push/deliveries"), 3)
	assert.Len(t, phone.received(), 4)
}

func TestAPushIsTriedFiveTimesAndDroppedOnceSettled(t *testing.T) {
	w := newWorld(t, allowLoopback)
	hold := w.addIdleLaptop()
	phone := w.owner.addBrowser(500, 429, 408, 425, 502, 500)
	hold()
	for _, status := range []string{"500", "429", "408", "425"} {
		w.owner.awaitPushes("pending http_" + status)
		w.clock.Advance(5 * time.Minute)
	}
	w.owner.awaitPushes("failed http_502")

	id := hold()
	w.owner.awaitPushes("failed http_502", "pending http_500")
	w.owner.post("/v1/commands/"+id+"/reject", nil).is(200)
	w.clock.Advance(time.Minute)
	w.owner.awaitPushes("failed http_502", "suppressed settled")
	assert.Len(t, phone.received(), 6)
}

// lossyQueue loses whatever is sent while loses says so.
type lossyQueue struct {
	queue.Queue
	loses func() bool
}

func (q lossyQueue) Send(ctx context.Context, body string, delay time.Duration) error {
	if q.loses() {
		return nil
	}
	return q.Queue.Send(ctx, body, delay)
}

func TestALostQueueMessageAndARepeatedOneEachMakeOnePush(t *testing.T) {
	w := prepareWorld(t, allowLoopback)
	start := w.clock.Now()
	w.gateway.Queues.Push = lossyQueue{w.gateway.Queues.Push, func() bool { return w.clock.Now().Equal(start) }}
	w.serve()
	hold := w.addIdleLaptop()
	phone := w.owner.addBrowser()
	hold()
	w.owner.awaitPushes("pending")
	w.clock.Advance(time.Minute)
	w.owner.awaitPushes("sent")

	hold()
	rows := must(w.gateway.Table.Query(t.Context(), notification.PushDeliveries(w.owner.id))).Items
	together(4, func(int) reply {
		assert.NoError(t, w.gateway.DoWork(t.Context(), string(must(json.Marshal(rows[1].Key)))))
		return reply{}
	})
	w.owner.awaitPushes("sent", "sent")
	assert.Len(t, phone.received(), 2)
}

func (c caller) setPreferences(patch any) reply {
	return c.do(http.MethodPut, "/v1/settings/notifications", patch)
}

func TestPreferencesDecideWhatIsPushed(t *testing.T) {
	w := newWorld(t, allowLoopback)
	hold := w.addIdleLaptop()
	w.owner.addBrowser()
	assert.JSONEq(t, `{"level":"balanced","muted":false,"quietHours":null}`, w.owner.get("/v1/settings/notifications").get("notifications").Raw)
	tokyo := w.clock.Now().In(time.FixedZone("", 9*60*60))
	hours := func(from, to time.Duration, silenceBlockers bool) object {
		return object{"start": tokyo.Add(from).Format("15:04"), "end": tokyo.Add(to).Format("15:04"), "timeZone": " asia/tokyo ", "silenceBlockers": silenceBlockers}
	}
	var want []string
	for _, step := range []struct {
		patch               object
		credential, blocker string
	}{
		{object{"level": " Quiet "}, "suppressed level", "sent"},
		{object{"level": "balanced", "quietHours": hours(-time.Hour, time.Hour, false)}, "suppressed quiet_hours", "sent"},
		{object{"quietHours": hours(time.Hour, -time.Hour, true)}, "sent", "sent"},
		{object{"quietHours": hours(0, time.Minute, true)}, "suppressed quiet_hours", "suppressed quiet_hours"},
		{object{"quietHours": nil, "muted": true}, "suppressed muted", "suppressed muted"},
	} {
		w.owner.setPreferences(step.patch).is(200)
		w.owner.scoped("read")
		hold()
		want = append(want, step.credential, step.blocker)
		w.owner.awaitPushes(want...)
	}

	for _, bad := range []object{
		{"level": "loud", "muted": false}, {"muted": "no"}, {"quietHours": hours(0, 0, false)},
		{"quietHours": object{"start": "25:00", "end": "7:00", "timeZone": "UTC"}},
		{"quietHours": object{"start": "22:00", "end": "7:00"}}, {"quietHours": object{"start": "22:00", "end": "7:00", "timeZone": "Local"}},
	} {
		w.owner.setPreferences(bad).fails(400, "invalid_request")
	}
	assert.JSONEq(t, `{"level":"balanced","muted":true,"quietHours":null}`, w.owner.get("/v1/settings/notifications").get("notifications").Raw)

	// The blockers that were held back still wait, and so are pushed now.
	w.owner.setPreferences(object{"muted": false}).is(200)
	w.clock.Advance(5 * time.Minute)
	want[7], want[9] = "sent", "sent"
	w.owner.awaitPushes(want...)
}

func TestSubscriptionsAndWebhooksAreCheckedAndBounded(t *testing.T) {
	w, phone, loopback := prepareWorld(t), newBrowser(t), newReceiver(t)
	// The test names real push services, which must never be called.
	w.gateway.Outbound.Transport = http.NewFileTransport(http.Dir(t.TempDir()))
	w.serve()
	subscribe := func(endpoint string) reply {
		return w.owner.post("/v1/push/subscriptions", phone.subscription(endpoint))
	}
	for _, elsewhere := range []string{loopback.url, "https://push.invalid/x", "https://push.apple.com.invalid/x"} {
		subscribe(elsewhere).fails(400, "push_endpoint_not_allowed")
	}
	for _, malformed := range []string{"", "http://fcm.googleapis.com/x", "https://me@fcm.googleapis.com/x", "https://fcm.googleapis.com/x#y"} {
		subscribe(malformed).fails(400, "push_subscription_invalid")
	}
	const endpoint = "https://web.push.apple.com/secret-path"
	w.owner.post("/v1/push/subscriptions", object{"subscription": object{"endpoint": endpoint}}).fails(400, "push_subscription_invalid")
	assert.Contains(t, w.owner.post("/v1/webhooks", object{"url": loopback.url}).fails(400, "invalid_request").body, "ALLOW_PRIVATE_URLS")

	made := subscribe(endpoint).is(201)
	assert.Equal(t, w.owner.get("/v1/push/config").text("keyId"), made.text("subscription.vapidKeyId"))
	assert.Equal(t, made.text("subscription.id"), subscribe(" HTTPS://Web.Push.Apple.com/secret-path\n").is(200).text("subscription.id"))
	stored := must(w.gateway.Table.Get(t.Context(), notification.NewAudience(w.owner.id).Key()))
	assert.NotContains(t, string(stored.Data)+w.owner.get("/v1/push/subscriptions").body, "secret-path")
	for i := range 9 {
		subscribe(endpoint + strconv.Itoa(i)).is(201)
	}
	subscribe(endpoint+"-more").fails(409, "too_many_targets")

	revoke := func(endpoint string) reply {
		return w.owner.post("/v1/push/subscriptions/revoke", object{"endpoint": endpoint})
	}
	assert.False(t, revoke(endpoint).is(200).get("duplicate").Bool())
	assert.True(t, revoke(endpoint).is(200).get("duplicate").Bool())
	revoke(endpoint+"-more").fails(404, "not_found")
	revoke("nonsense").fails(400, "invalid_request")
	subscribe(endpoint).is(201)
}

func TestAnOperatorsOwnKeySignsPushes(t *testing.T) {
	key, other := must(vapid.NewKey()), must(vapid.NewKey())
	_, err := settings.Load([]string{`WEB_PUSH_VAPID_KEYS={"publicKey":"` + other.Public + `","privateKey":"` + key.Private + `"}`})
	require.ErrorContains(t, err, "WEB_PUSH_VAPID_KEYS")
	require.NotContains(t, err.Error(), key.Private)

	w := newWorld(t, allowLoopback, "PUBLIC_BASE_URL=https://desk.example.com", `WEB_PUSH_VAPID_KEYS={"privateKey":"`+key.Private+`="}`)
	assert.Equal(t, key.Public, w.owner.get("/v1/push/config").text("publicKey"))
	phone := w.owner.addBrowser()
	w.owner.scoped("read")
	assert.Equal(t, "https://desk.example.com", phone.claims(phone.await(1)[0], key.Public).Get("sub").String())
}

func TestASubjectThatAppleWouldRefuseIsAStartUpWarning(t *testing.T) {
	t.Parallel()
	for subject, refused := range map[string]bool{
		"": true, "mailto:me@localhost": true, "me@desk.local": true, "https://localhost:3996": true, "https://192.0.2.1": true,
		"http://example.com": true, "mailto:<me@example.com>": true, "me@example.com": false, "mailto: me@example.com": false, "https://example.com/": false,
	} {
		t.Run(subject, func(t *testing.T) {
			var log strings.Builder
			w := prepareWorld(t, "WEB_PUSH_SUBJECT="+subject, "PUBLIC_BASE_URL=https://desk.local")
			w.gateway.Log = slog.New(slog.NewTextHandler(&log, nil))
			push.Handler(w.gateway)
			assert.Equal(t, refused, strings.Contains(log.String(), "WEB_PUSH_SUBJECT"), log.String())
		})
	}
}
