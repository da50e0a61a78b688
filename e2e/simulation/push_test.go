package simulation

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
)

// phone is a browser with push on, and its push service. The account's lock guards its maps, which are by notification.
type phone struct {
	*account
	browser *rig.Browser
	// pushes counts those that have arrived, and taps has the decisions that the gateway has acknowledged.
	pushes map[string]int
	taps   map[string][]string
}

func (a *account) addPhone() {
	a.phone = &phone{account: a, browser: rig.NewBrowser(a.t), pushes: map[string]int{}, taps: map[string][]string{}}
	a.internet[a.name+".push.test"] = outside(a.phone)
	subscription := a.phone.browser.Subscription("https://" + a.name + ".push.test/send")
	subscription["showText"] = true
	a.owner.must("POST /v1/push/subscriptions", subscription)
}

func (p *phone) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d := p.dice(p.name + "'s phone")
	if d.strikes(pushRefused) {
		w.WriteHeader(pick(d, http.StatusTooManyRequests, http.StatusServiceUnavailable))
		return
	}
	body, _ := io.ReadAll(r.Body) // it is in memory
	push := p.browser.Decrypt(rig.Post{Header: r.Header, Body: body})
	id := strings.TrimPrefix(push.Get("tag").Str, "agent-controller-")
	p.receives(push.Raw)
	p.note(func() { p.pushes[id]++ })
	if decisions := push.Get("decisions").Array(); len(decisions) > 0 && d.chance(.5) {
		for range pick(d, 1, 2) {
			decision := pick(d, decisions...).Str
			p.after(d.between(0, pick(d, 10*time.Millisecond, 20*time.Second)), func() { p.tap(id, push.Get("grant").Str, decision) })
		}
	}
	w.WriteHeader(http.StatusCreated)
}

func (p *phone) tap(id, grant, decision string) {
	if (client{account: p.account, role: "tap"}).send("POST /v1/push/answers", object{"grant": grant, "decision": decision}).ok() {
		p.note(func() { p.taps[id] = append(p.taps[id], decision) })
	}
}

// checkPushes lets one go unsent only if its cause had gone, or every attempt was used.
func (c *audit) checkPushes() {
	if c.phone == nil {
		return
	}
	const attempts = 5
	for id, count := range c.phone.pushes {
		tried := append(where(c.deliveries, "notification.id", id), gjson.Result{})[0].Get("attempts").Int()
		c.expect(count <= int(tried), oneNotification, "notification %s was pushed %d times in %d attempts", id, count, tried)
	}
	sent := map[table.Key]bool{}
	for _, w := range c.table.past() {
		if w.Key.Partition == notification.PushDeliveries(c.userID).Partition {
			c.expect(!sent[w.Key], oneNotification, "the delivery %s was taken up again after it was sent", w.Key.Sort)
			sent[w.Key] = gjson.GetBytes(w.Data, "status").Str == notification.Sent
		}
	}
	for _, n := range c.notifications {
		id, deliveries := n.Get("id").Str, where(c.deliveries, "notification.id", n.Get("id").Str)
		if !notification.Kind(n.Get("kind").Str).Blocks() {
			continue
		}
		c.expect(len(deliveries) == 1, oneNotification, "notification %s has %d pushes", id, len(deliveries))
		for _, delivery := range deliveries {
			status := delivery.Get("status").Str
			c.saw("push", status)
			c.expect(
				(status == notification.Sent && c.phone.pushes[id] > 0) ||
					(status == notification.Suppressed && delivery.Get("reason").Str == string(notification.Settled) && n.Get("dismissedAt").Str != "") ||
					(status == notification.Failed && delivery.Get("attempts").Int() >= attempts),
				oneNotification, "the push of %s is %s, and arrived %d times", id, delivery.Get("[status,reason,attempts]").Raw, c.phone.pushes[id],
			)
		}
		for _, decision := range c.phone.taps[id] {
			c.saw("tap", decision)
			c.expect(c.hasTaken(n, decision), oneVerdict, "a tap on %s was acknowledged as %s, which is not its verdict", id, decision)
		}
	}
}

func (c *audit) hasTaken(n gjson.Result, decision string) bool {
	if n.Get("kind").Str == string(notification.HoldRaised) {
		return (c.command(n.Get("commandId").Str).Get("status").Str == string(command.Rejected)) == (decision != command.Accept)
	}
	return slices.ContainsFunc(where(c.commands, "intent.decision", decision), func(answer gjson.Result) bool {
		return protocol.Key(answer.Get("threadId").Str, answer.Get("intent.requestId").Str) == n.Get("inboxKey").Str
	})
}
