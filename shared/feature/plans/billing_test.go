package plans_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
	"agentcontroller/shared/feature/accounts"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/wire"
)

func subscribeTo(w *rig.World, tier string) {
	w.Clock.Advance(time.Millisecond)
	w.Bill(object{"userId": w.Owner.ID, "tier": tier}).Is(200)
}

// race makes six at once, and returns those that the plan let through.
func race(create func(i int) rig.Reply) (made []rig.Reply) {
	for _, got := range rig.Together(6, create) {
		if got.Status < 300 {
			made = append(made, got)
		} else {
			got.Fails(402, "plan_limit_reached")
		}
	}
	return made
}

func TestAPlansLimitsHoldUnderConcurrentCreates(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t, rig.BillingSecret, rig.BillingEnforced, "BILLING_CHECKOUT_URL=https://shop.example/pay/?ref=desk")
		owner, usage := w.Owner, func() string { return w.Owner.Get("/v1/billing/subscription").Is(200).Get("usage.@values").Raw }
		assert.Equal(t, "https://shop.example/pay/?ref=desk&userId="+owner.ID, owner.Get("/v1/billing/subscription").Text("checkoutUrl"))

		var codes []string
		for range 6 {
			codes = append(codes, owner.ConnectCode(""))
		}
		enrol := func(i int) rig.Reply {
			return w.Nobody.Post("/v1/connectors/enroll", object{"code": codes[i], "protocolVersion": 2})
		}
		enrolled := race(enrol)
		assert.Len(t, enrolled, 1)
		laptop := enrolled[0].Text("environment.id")
		assert.Equal(
			t,
			`["environments",1,1,"free"]`,
			owner.Post("/v1/t3/connect-sessions", nil).Is(402).Get("error.details.[resource,limit,current,tier]").Raw,
		)
		codes[0] = owner.ConnectCode(laptop)
		enrol(0).Is(201)
		owner.Post("/v1/t3/environments/"+laptop+"/archive", nil).Is(200)
		codes[0] = owner.ConnectCode("")
		enrol(0).Is(201)
		owner.Post("/v1/t3/environments/"+laptop+"/restore", nil).Fails(402, "plan_limit_reached")

		review, spare := owner.SavePrompt("Review"), owner.SavePrompt("Spare")
		macro := object{"label": "Both", "type": "macro", "steps": []object{rig.MacroStep(review)}}
		assert.Len(t, race(func(i int) rig.Reply {
			if i%2 == 0 {
				return owner.Post("/v1/macros", object{"label": "Older", "intent": rig.Prompt("hello")})
			}
			return owner.Post("/v1/actions", macro)
		}), 3)
		owner.Put("/v1/actions/"+spare, macro).Fails(402, "plan_limit_reached")

		_, claimCode := w.MakeUnit()
		owner.ClaimUnit(claimCode).Fails(402, "plan_limit_reached")
		subscribeTo(w, "starter")
		devices := race(func(i int) rig.Reply {
			if i == 0 {
				return owner.ClaimUnit(claimCode)
			}
			return owner.Post("/v1/devices", object{"label": "Desk"})
		})
		assert.Len(t, devices, 1)
		owner.Post("/v1/t3/environments/"+laptop+"/restore", nil).Is(200)
		assert.Equal(t, "[1,2,3]", usage())

		w.Bill(object{"userId": owner.ID, "tier": "starter", "status": "past_due"}).Is(200)
		assert.Equal(t, []string{"starter", "free"}, owner.Get("/v1/billing/subscription").Texts("[subscription.tier,entitlements.tier]"))
		owner.Put("/v1/devices/"+devices[0].Text("device.id")+"/config", object{"environmentId": laptop}).Is(200)
		assert.Equal(t, "[1,2,3]", usage(), "a smaller plan takes nothing away")
		subscribeTo(w, "enterprise")
		assert.Len(t, race(func(int) rig.Reply { return owner.Post("/v1/devices", object{"label": "Desk"}) }), 6)
	})
}

func TestEachPlanHasTheFeaturesThatItLists(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t, rig.BillingSecret, rig.BillingEnforced, rig.NewModel(t, rig.Hearing("hello")).Setting())
		subscribeTo(w, "pro")
		l, owner := w.AddLaptop(2), w.Owner
		owner.Put("/v1/settings/privacy", object{"mediaRetentionDays": 90}).Is(200)
		typist := owner.AddDevice(
			owner.Post("/v1/device-profiles", object{"id": "typist", "capabilities": []string{"terminal_input"}}).Is(201).Text("profile.id"),
			l.ID,
			sim.MainThread,
		)
		plans := w.Nobody.Get("/v1/billing/plans").Is(200).Get("plans")
		assert.Equal(t, `[["free",0,[0,1,3,7],[false,false,false]],["starter",12,[1,2,10,30],[true,true,false]],["pro",29,[5,10,50,90],[true,true,true]],`+
			`["team",99,[25,50,200,180],[true,true,true]],["enterprise",null,[null,null,null,365],[true,true,true]]]`,
			plans.Get("#.[tier,priceUsdMonthly,limits.@values,features.@values]").Raw)

		for _, plan := range plans.Array() {
			tier, days := plan.Get("tier").String(), plan.Get("limits.mediaRetentionDaysMax").Int()
			subscribeTo(w, tier)
			lets := func(feature string, got rig.Reply) {
				assert.Equal(t, plan.Get("features."+feature).Bool(), got.Status < 300, "%s on %s: %.300s", feature, tier, got.Body)
			}
			send := func(intent object) rig.Reply {
				return owner.Post("/v1/intents", rig.IntentRequest(intent, object{"environmentId": l.ID, "threadId": sim.MainThread}))
			}
			heard := owner.UploadAtOnce("audio", rig.Recording(t, 100), object{"transcript": "hello"}).Is(201)
			lets("shellInput", send(rig.Shell("ls")))
			lets("shellInput", typist.Intend(object{"type": "terminal_input", "terminalId": "1", "data": "ls\n"}))
			lets("mediaPrompts", send(object{"type": "agent_prompt", "text": "Look", "mediaUploadId": owner.AddPicture("screenshot.png")}))
			lets("mediaPrompts", send(object{"type": "agent_prompt", "text": "hello", "mediaUploadId": heard.Text("media.id")}))
			lets("mediaPrompts", owner.Post("/v1/media/"+heard.Text("media.id")+"/transcribe", nil))
			lets("supportBundle", owner.Get("/v1/support/diagnostics"))
			send(rig.Prompt("hello")).Is(200, 202)

			kept := heard.Get("media.expiresAt").Time().Sub(heard.Get("media.createdAt").Time())
			assert.Equal(t, min(days, 90), int64(kept.Hours()/24), tier)
			assert.Equal(t, fmt.Sprintf("[%d,%s]", min(days, 90), plan.Get("features.mediaPrompts").Raw),
				owner.Get("/v1/settings/privacy").Get("[privacy.mediaRetentionDays,transcription.available]").Raw, tier)
			owner.Put("/v1/settings/privacy", object{"mediaRetentionDays": nil}).Fails(402, "plan_limit_reached")
			owner.Put("/v1/settings/privacy", object{"mediaRetentionDays": days + 1}).Is(402, 400)
		}
	})
}

func TestTheWebhookIgnoresReplaysAndOlderEvents(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t, rig.BillingSecret)
		standing := func(got rig.Reply) string { return strings.Join(got.Is(200).Texts("[subscription.tier,ignored]"), " ") }
		body := `{"userId":"first","subscription":{"tier":" Pro ","status":"TRIALING","currentPeriodEnd":1800000000}}`
		upgrade := w.Signing(body)
		var outcomes []string
		for _, got := range rig.Together(3, func(int) rig.Reply { return upgrade.Post(rig.BillingWebhookPath, body) }) {
			outcomes = append(outcomes, standing(got))
		}
		assert.ElementsMatch(t, []string{"pro ", "pro replayed", "pro replayed"}, outcomes)
		assert.Equal(
			t,
			[]string{"trialing", "2027-01-15T08:00:00.000Z"},
			w.Owner.Get("/v1/billing/subscription").Texts("subscription.[status,currentPeriodEnd]"),
		)
		assert.Equal(t, "free ", standing(w.Bill(object{"userId": w.Owner.ID, "status": "canceled"})))
		assert.Equal(t, "free replayed", standing(upgrade.Post(rig.BillingWebhookPath, body)), "even within one millisecond")

		const delayedBody = `{"userId":"first","tier":"starter"}`
		delayed, then := w.Signing(delayedBody), w.Clock.Now()
		w.Clock.Advance(time.Minute)
		assert.Equal(t, "team ", standing(w.Bill(object{"userId": "first", "tier": "team", "eventId": "evt_1"})))
		assert.Equal(t, "team outdated", standing(delayed.Post(rig.BillingWebhookPath, delayedBody)))
		w.Clock.Advance(time.Hour)
		assert.Equal(t, "team outdated", standing(w.Bill(object{"userId": "first", "tier": "pro", "occurredAt": then})))
		assert.Equal(t, "team replayed", standing(w.Bill(object{"userId": "first", "tier": "pro", "eventId": "evt_1"})), "a retry is signed anew")

		for _, wrong := range []object{{"tier": "gold"}, {"tier": 3}, {"status": "paused"}, {}, {"tier": "pro", "currentPeriodEnd": "soon"}, {"tier": "pro", "occurredAt": then.Add(2 * time.Hour)}} {
			wrong["userId"] = "first"
			w.Bill(wrong).Fails(400, "invalid_request")
		}
		w.Bill(object{"userId": "nobody", "tier": "pro"}).Fails(404, "not_found")
		upgrade.Post(rig.BillingWebhookPath, body).Fails(401, "invalid_signature")
		w.Signing(body).Post(rig.BillingWebhookPath, body+" ").Fails(401, "invalid_signature")
		assert.Equal(t, "team", w.Owner.Get("/v1/billing/subscription").Text("subscription.tier"))
	})
}

func TestWithoutItsSettingsBillingLimitsNothingAndTakesNoEvent(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		w.Owner.AddDevice("agent-controller", "", "")
		w.Owner.Get("/v1/support/diagnostics").Is(200)
		w.Bill(object{"userId": "first", "tier": "pro"}).Fails(503, "billing_not_configured")
	})
}

func TestAnOperatorsUseOfAnAddressTakesNobodysPlan(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		i := rig.NewIssuer(t)
		w := rig.NewWorld(t, i.Settings("ALLOWED_EMAILS=*", rig.BillingSecret)...)
		operate := func(action, user string) error {
			_, err := w.Gateway.Accounts.OperateTokens(t.Context(), accounts.TokenOperation{
				Action:          action,
				OperatorRequest: accounts.OperatorRequest{User: wire.String(user)},
				TokenRequest:    accounts.TokenRequest{Scopes: []string{"read"}},
			})
			return err
		}
		require.ErrorContains(t, operate("list", "ann@example.com"), "No account")
		require.ErrorContains(t, operate("create", ident.New("user")), "No account")
		require.NoError(t, operate("create", "ann@example.com"))
		require.NoError(t, operate("list", "ann@example.com"))
		ann := i.Holder(w, "ann")
		ann.AccountID()
		w.Bill(object{"userId": "ann@example.com", "tier": "pro"}).Is(200)
		assert.Equal(t, "pro", ann.Get("/v1/billing/subscription").Text("subscription.tier"))
	})
}
