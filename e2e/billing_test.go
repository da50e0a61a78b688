package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/shared/feature/accounts"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/wire"
)

const (
	billingSecret   = "BILLING_WEBHOOK_SECRET=secret-of-the-shop"
	billingEnforced = "BILLING_ENFORCED=on"
	webhookPath     = "/v1/billing/webhook"
)

// signing is the payment provider, about to send this body.
func (w *world) signing(body string) caller {
	timestamp, mac := fmt.Sprint(w.clock.Now().UnixMilli()), hmac.New(sha256.New, []byte("secret-of-the-shop"))
	mac.Write([]byte(timestamp + "." + body))
	return w.nobody.with("x-billing-timestamp", timestamp).with("x-billing-signature", hex.EncodeToString(mac.Sum(nil)))
}

func (w *world) bill(event object) reply {
	body := string(must(json.Marshal(event)))
	return w.signing(body).post(webhookPath, body)
}

func (w *world) subscribeTo(tier string) {
	w.clock.Advance(time.Millisecond)
	w.bill(object{"userId": w.owner.id, "tier": tier}).is(200)
}

// race makes six at once, and returns those that the plan let through.
func race(create func(i int) reply) (made []reply) {
	for _, got := range together(6, create) {
		if got.status < 300 {
			made = append(made, got)
		} else {
			got.fails(402, "plan_limit_reached")
		}
	}
	return made
}

func TestAPlansLimitsHoldUnderConcurrentCreates(t *testing.T) {
	w := newWorld(t, billingSecret, billingEnforced, "BILLING_CHECKOUT_URL=https://shop.example/pay/?ref=desk")
	owner, usage := w.owner, func() string { return w.owner.get("/v1/billing/subscription").is(200).get("usage.@values").Raw }
	assert.Equal(t, "https://shop.example/pay/?ref=desk&userId="+owner.id, owner.get("/v1/billing/subscription").text("checkoutUrl"))

	var codes []string
	for range 6 {
		codes = append(codes, owner.connectCode(""))
	}
	enrol := func(i int) reply {
		return w.nobody.post("/v1/connectors/enroll", object{"code": codes[i], "protocolVersion": 2})
	}
	enrolled := race(enrol)
	assert.Len(t, enrolled, 1)
	laptop := enrolled[0].text("environment.id")
	assert.Equal(t, `["environments",1,1,"free"]`, owner.post("/v1/t3/connect-sessions", nil).is(402).get("error.details.[resource,limit,current,tier]").Raw)
	codes[0] = owner.connectCode(laptop)
	enrol(0).is(201)
	owner.post("/v1/t3/environments/"+laptop+"/archive", nil).is(200)
	codes[0] = owner.connectCode("")
	enrol(0).is(201)
	owner.post("/v1/t3/environments/"+laptop+"/restore", nil).fails(402, "plan_limit_reached")

	review, spare := owner.savePrompt("Review"), owner.savePrompt("Spare")
	macro := object{"label": "Both", "type": "macro", "steps": []object{step(review)}}
	assert.Len(t, race(func(i int) reply {
		if i%2 == 0 {
			return owner.post("/v1/macros", object{"label": "Older", "intent": prompt("hello")})
		}
		return owner.post("/v1/actions", macro)
	}), 3)
	owner.put("/v1/actions/"+spare, macro).fails(402, "plan_limit_reached")

	_, claimCode := w.makeUnit()
	owner.claimUnit(claimCode).fails(402, "plan_limit_reached")
	w.subscribeTo("starter")
	devices := race(func(i int) reply {
		if i == 0 {
			return owner.claimUnit(claimCode)
		}
		return owner.post("/v1/devices", object{"label": "Desk"})
	})
	assert.Len(t, devices, 1)
	owner.post("/v1/t3/environments/"+laptop+"/restore", nil).is(200)
	assert.Equal(t, "[1,2,3]", usage())

	w.bill(object{"userId": owner.id, "tier": "starter", "status": "past_due"}).is(200)
	assert.Equal(t, []string{"starter", "free"}, owner.get("/v1/billing/subscription").texts("[subscription.tier,entitlements.tier]"))
	owner.put("/v1/devices/"+devices[0].text("device.id")+"/config", object{"environmentId": laptop}).is(200)
	assert.Equal(t, "[1,2,3]", usage(), "a smaller plan takes nothing away")
	w.subscribeTo("enterprise")
	assert.Len(t, race(func(int) reply { return owner.post("/v1/devices", object{"label": "Desk"}) }), 6)
}

func TestEachPlanHasTheFeaturesThatItLists(t *testing.T) {
	w := newWorld(t, billingSecret, billingEnforced, newModel(t, hearing("hello")).setting())
	w.subscribeTo("pro")
	l, owner := w.addLaptop(2), w.owner
	owner.put("/v1/settings/privacy", object{"mediaRetentionDays": 90}).is(200)
	typist := owner.addDevice(owner.post("/v1/device-profiles", object{"id": "typist", "capabilities": []string{"terminal_input"}}).is(201).text("profile.id"), l.id, sim.MainThread)
	plans := w.nobody.get("/v1/billing/plans").is(200).get("plans")
	assert.Equal(t, `[["free",0,[0,1,3,7],[false,false,false]],["starter",12,[1,2,10,30],[true,true,false]],["pro",29,[5,10,50,90],[true,true,true]],`+
		`["team",99,[25,50,200,180],[true,true,true]],["enterprise",null,[null,null,null,365],[true,true,true]]]`,
		plans.Get("#.[tier,priceUsdMonthly,limits.@values,features.@values]").Raw)

	for _, plan := range plans.Array() {
		tier, days := plan.Get("tier").String(), plan.Get("limits.mediaRetentionDaysMax").Int()
		w.subscribeTo(tier)
		lets := func(feature string, got reply) {
			assert.Equal(t, plan.Get("features."+feature).Bool(), got.status < 300, "%s on %s: %.300s", feature, tier, got.body)
		}
		send := func(intent object) reply {
			return owner.post("/v1/intents", request(intent, object{"environmentId": l.id, "threadId": sim.MainThread}))
		}
		heard := owner.uploadAtOnce("audio", recording(t, 100), object{"transcript": "hello"}).is(201)
		lets("shellInput", send(shell("ls")))
		lets("shellInput", typist.intend(object{"type": "terminal_input", "terminalId": "1", "data": "ls\n"}))
		lets("mediaPrompts", send(object{"type": "agent_prompt", "text": "Look", "mediaUploadId": owner.addPicture("screenshot.png")}))
		lets("mediaPrompts", send(object{"type": "agent_prompt", "text": "hello", "mediaUploadId": heard.text("media.id")}))
		lets("mediaPrompts", owner.post("/v1/media/"+heard.text("media.id")+"/transcribe", nil))
		lets("supportBundle", owner.get("/v1/support/diagnostics"))
		send(prompt("hello")).is(200, 202)

		kept := heard.get("media.expiresAt").Time().Sub(heard.get("media.createdAt").Time())
		assert.Equal(t, min(days, 90), int64(kept.Hours()/24), tier)
		assert.Equal(t, fmt.Sprintf("[%d,%s]", min(days, 90), plan.Get("features.mediaPrompts").Raw),
			owner.get("/v1/settings/privacy").get("[privacy.mediaRetentionDays,transcription.available]").Raw, tier)
		owner.put("/v1/settings/privacy", object{"mediaRetentionDays": nil}).fails(402, "plan_limit_reached")
		owner.put("/v1/settings/privacy", object{"mediaRetentionDays": days + 1}).is(402, 400)
	}
}

func TestTheWebhookIgnoresReplaysAndOlderEvents(t *testing.T) {
	w := newWorld(t, billingSecret)
	standing := func(got reply) string { return strings.Join(got.is(200).texts("[subscription.tier,ignored]"), " ") }
	body := `{"userId":"first","subscription":{"tier":" Pro ","status":"TRIALING","currentPeriodEnd":1800000000}}`
	upgrade := w.signing(body)
	var outcomes []string
	for _, got := range together(3, func(int) reply { return upgrade.post(webhookPath, body) }) {
		outcomes = append(outcomes, standing(got))
	}
	assert.ElementsMatch(t, []string{"pro ", "pro replayed", "pro replayed"}, outcomes)
	assert.Equal(t, []string{"trialing", "2027-01-15T08:00:00.000Z"}, w.owner.get("/v1/billing/subscription").texts("subscription.[status,currentPeriodEnd]"))
	assert.Equal(t, "free ", standing(w.bill(object{"userId": w.owner.id, "status": "canceled"})))
	assert.Equal(t, "free replayed", standing(upgrade.post(webhookPath, body)), "even within one millisecond")

	const delayedBody = `{"userId":"first","tier":"starter"}`
	delayed, then := w.signing(delayedBody), w.clock.Now()
	w.clock.Advance(time.Minute)
	assert.Equal(t, "team ", standing(w.bill(object{"userId": "first", "tier": "team", "eventId": "evt_1"})))
	assert.Equal(t, "team outdated", standing(delayed.post(webhookPath, delayedBody)))
	w.clock.Advance(time.Hour)
	assert.Equal(t, "team outdated", standing(w.bill(object{"userId": "first", "tier": "pro", "occurredAt": then})))
	assert.Equal(t, "team replayed", standing(w.bill(object{"userId": "first", "tier": "pro", "eventId": "evt_1"})), "a retry is signed anew")

	for _, wrong := range []object{{"tier": "gold"}, {"tier": 3}, {"status": "paused"}, {}, {"tier": "pro", "currentPeriodEnd": "soon"}, {"tier": "pro", "occurredAt": then.Add(2 * time.Hour)}} {
		wrong["userId"] = "first"
		w.bill(wrong).fails(400, "invalid_request")
	}
	w.bill(object{"userId": "nobody", "tier": "pro"}).fails(404, "not_found")
	upgrade.post(webhookPath, body).fails(401, "invalid_signature")
	w.signing(body).post(webhookPath, body+" ").fails(401, "invalid_signature")
	assert.Equal(t, "team", w.owner.get("/v1/billing/subscription").text("subscription.tier"))
}

func TestWithoutItsSettingsBillingLimitsNothingAndTakesNoEvent(t *testing.T) {
	w := newWorld(t)
	w.owner.addDevice("agent-controller", "", "")
	w.owner.get("/v1/support/diagnostics").is(200)
	w.bill(object{"userId": "first", "tier": "pro"}).fails(503, "billing_not_configured")
}

func TestAnOperatorsUseOfAnAddressTakesNobodysPlan(t *testing.T) {
	i := newIssuer(t)
	w := newWorld(t, i.settings("ALLOWED_EMAILS=*", billingSecret)...)
	operate := func(action, user string) error {
		_, err := w.gateway.Accounts.OperateTokens(t.Context(), accounts.TokenOperation{
			Action: action, OperatorRequest: accounts.OperatorRequest{User: wire.String(user)}, TokenRequest: accounts.TokenRequest{Scopes: []string{"read"}},
		})
		return err
	}
	require.ErrorContains(t, operate("list", "ann@example.com"), "No account")
	require.ErrorContains(t, operate("create", ident.New("user")), "No account")
	require.NoError(t, operate("create", "ann@example.com"))
	require.NoError(t, operate("list", "ann@example.com"))
	ann := i.holder(w, "ann")
	ann.accountID()
	w.bill(object{"userId": "ann@example.com", "tier": "pro"}).is(200)
	assert.Equal(t, "pro", ann.get("/v1/billing/subscription").text("subscription.tier"))
}
