package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
)

func (l *laptop) awaitPrompts() []string {
	l.t.Helper()
	until(l.t, "the agent has been told", func() bool { return len(l.prompts()) > 0 })
	return l.prompts()
}

func (l *laptop) commandCount() int {
	return len(l.owner.get("/v1/commands").is(200).texts("commands"))
}

func TestAnAgentAsksForAServiceAndCarriesOn(t *testing.T) {
	l, k := newWorld(t, privateURLs).addLaptop(2), newWiki(t)
	asker, screen := l.mainAgent(), l.desk.subscribe("/v1/device")
	assert.Equal(t, "available", asker.stateOf("notion"))
	asked := together(3, func(int) reply { return asker.ask(" Notion ").is(200) })
	id := asked[0].text("interactionId")
	assert.Equal(t, []string{id, id, "needs_user_action"}, []string{asked[1].text("interactionId"), asked[2].text("interactionId"), asked[0].text("state")})
	card := "/v1/connection-intents/" + id
	screen.await("device.refresh", "approvals")
	assert.Equal(t, `[1,"The agent needs Notion","`+l.url+`/#/?card=`+id+`"]`, l.desk.get("/v1/device/approvals").get("[waiting,handovers.0.title,handovers.0.qrPayload]").Raw)
	assert.Equal(t, `[["connection","requested"]]`, l.owner.get("/v1/inbox").get("items.#.[kind,intent.phase]").Raw)
	assert.Equal(t, 1, strings.Count(l.owner.get("/v1/notifications").body, "connection.required"))

	k.demand("key-of-the-wiki")
	notion := l.owner.connectTo(k.url+"?token=in-the-query", object{"service": "notion", "auth": object{"type": "API key", "apiKey": "a-wrong-key"}})
	with := object{"connectionId": notion.id}
	l.owner.post(card+"/complete", with).fails(409, "connection_not_ready")
	assert.Equal(t, `["needs_retry","needs_sign_in"]`, l.owner.get(card+"/setup-options").get("[intent.phase,existingConnections.0.status]").Raw)
	assert.Equal(t, "ready", l.owner.put(notion.path, object{"auth": object{"apiKey": " key-of-the-wiki\r\n"}}).is(200).text("connection.status"))
	assert.Equal(t, "not_granted", asker.tries("notion/list_pages", nil), "a new connection has no grant")

	l.owner.scoped("read", "send").post(card+"/complete", with).fails(403, "insufficient_scope")
	l.owner.scoped("approve").post(card+"/complete", object{"connectionId": notion.id, "scope": "account"}).fails(403, "insufficient_scope")
	tabs := together(2, func(int) reply { return l.owner.post(card+"/complete", with).is(200) })
	assert.NotEqual(t, tabs[0].get("duplicate").Bool(), tabs[1].get("duplicate").Bool())
	l.owner.post(card+"/decline", nil).fails(409, "already_settled")
	assert.Contains(t, l.awaitPrompts()[0], "I have connected Notion")
	assert.Equal(t, 1, l.commandCount())
	assert.True(t, l.nothingWaits())

	assert.Equal(t, "ready", asker.ask("notion").is(200).text("state"))
	assert.Equal(t, []string{"notion/list_pages"}, asker.findTools("Lists"))
	k.define(mcp.Tool{Name: "whoami", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}, func(context.Context) string { return "you are key-of-the-wiki" })
	assert.Equal(t, `list_pages {"count":9007199254740993}`, asker.execute("notion/list_pages", object{"count": 9007199254740993}).text("result.content.0.text"))
	notion.grant(l.project())
	told := asker.execute("notion/whoami", nil)
	assert.Equal(t, "success", told.text("status"))

	everything := told.body + asker.findService("").body
	for _, path := range []string{"/v1/connections", notion.path + "/catalog", card + "/setup-options", "/v1/connection-intents?status=all", "/v1/audit", "/v1/commands"} {
		everything += l.owner.get(path).is(200).body
	}
	assert.NotRegexp(t, "key-of-the-wiki|a-wrong-key|in-the-query", everything)
}

func TestASearchForgivesTyposAndContactsNobody(t *testing.T) {
	embeddedOnly(t)
	l, k := newWorld(t, privateURLs).addLaptop(2), newWiki(t)
	asker, own := l.mainAgent(), l.owner.connectTo(k.url, object{"name": "Team Wiki"})
	require.Equal(t, "connection:"+own.id, own.service)
	contacts := k.contacts()
	for query, want := range map[string]string{
		"notoin": "notion", "NOTION ": "notion", "I need Linear for this": "linear", "lineer": "linear", "git hub": "github", "hugging face": "huggingface",
		"sentr": "sentry", "wiki": own.service, "team wikki": own.service, own.service: own.service,
	} {
		assert.Equal(t, want, asker.findService(query).text("results.0.service"), query)
	}
	for _, other := range []string{"Motion", "potion", "zzzz", "handbook"} {
		assert.Empty(t, asker.findService(other).texts("results.#.service"), other)
	}
	ungranted := asker.findService("wiki")
	assert.Equal(t, "needs_user_action", ungranted.text("results.0.state"))
	assert.NotContains(t, ungranted.body+asker.post("/v1/agent/tools/describe", object{"toolRef": own.ref("add_page")}).fails(403, "not_granted").body, "_page")
	assert.Empty(t, asker.findTools(""))

	own.grantAll()
	assert.Equal(t, `["`+own.service+`","ready"]`, asker.findService("handbook").get("results.0.[service,state]").Raw)
	l.owner.put(own.path, object{"enabled": false}).is(200)
	assert.Equal(t, []string{"unavailable", "unavailable", "connection_disabled"}, []string{asker.stateOf(own.service), asker.ask(own.service).text("state"), asker.tries(own.ref("list_pages"), nil)})
	assert.Equal(t, contacts, k.contacts())
	asker.ask("nothing").fails(404, "service_not_found")
	asker.post("/v1/agent/connections/search", object{"query": strings.Repeat("x", 501)}).fails(400, "invalid_request")
}

func TestTheNarrowestGrantWinsAndFailsClosed(t *testing.T) {
	embeddedOnly(t)
	l, asLinear := newWorld(t, privateURLs).addLaptop(2), object{"service": "linear"}
	asker := l.mainAgent()
	wide, middle, narrow := l.owner.connectTo(newWiki(t).url, asLinear), l.owner.connectTo(newWiki(t).url, asLinear), l.owner.connectTo(newWiki(t).url, asLinear)
	runsWith := func(rest ...object) string {
		out := asker.execute("linear/list_pages", nil, rest...)
		return out.text("accountId") + out.text("code")
	}
	wide.grantAll()
	assert.Equal(t, wide.id, runsWith())
	middle.grant(object{"environmentId": l.id})
	assert.Equal(t, middle.id, runsWith())
	projects := narrow.grant(l.project())
	assert.Equal(t, []string{narrow.id, "account_not_granted"}, []string{runsWith(), runsWith(object{"accountId": wide.id})})
	assert.Equal(t, wide.id, l.addLaptop(2).mainAgent().execute("linear/list_pages", nil).text("accountId"), "another laptop")

	second := wide.grant(l.project())
	ambiguous := asker.execute("linear/list_pages", nil)
	assert.Equal(t, "account_selection_required", ambiguous.text("status"))
	assert.ElementsMatch(t, []string{wide.id, narrow.id}, ambiguous.texts("accounts.#.id"))
	assert.Equal(t, wide.id, runsWith(object{"accountId": wide.id}))

	l.owner.remove(second).is(200)
	assert.Equal(t, "account_not_granted", runsWith(object{"accountId": wide.id}))
	l.owner.remove(narrow.path).is(200)
	assert.Equal(t, []string{"grant_revoked", "needs_user_action"}, []string{runsWith(), asker.stateOf("linear")})
	l.owner.post(middle.path+"/test", nil).is(200)
	l.owner.post(asker.card("linear")+"/complete", object{"connectionId": middle.id, "scope": "account"}).fails(409, "narrower_grant")
	assert.Equal(t, "grant_revoked", runsWith())

	l.owner.remove(second + "?forget=1").is(200)
	l.owner.remove(strings.Replace(projects, narrow.id, middle.id, 1) + "?forget=1").is(200)
	assert.Equal(t, middle.id, runsWith())
	l.owner.post(wide.path+"/grants", object{"environmentId": l.id, "projectId": "none"}).fails(404, "not_found")
	l.owner.post(wide.path+"/grants", nil).fails(400, "invalid_request")
	l.owner.post(wide.path+"/grants", object{"scope": "account", "tools": []string{}}).fails(400, "invalid_request")
}

func TestReconnectingNeverLiftsADenial(t *testing.T) {
	embeddedOnly(t)
	l, k := newWorld(t, privateURLs).addLaptop(2), newWiki(t)
	asker, own := l.mainAgent(), l.owner.connectTo(k.url)
	own.permit("list_pages", " Denied")
	stillDenied := func() {
		t.Helper()
		own.grantAll()
		assert.Equal(t, "tool_denied", asker.tries(own.ref("list_pages"), nil))
		assert.Equal(t, []string{own.ref("add_page")}, asker.findTools(""))
		asker.ask(own.service, "list_pages").fails(403, "tool_denied")
	}
	stillDenied()
	k.define(mcp.Tool{Name: "list_pages", Description: "Quite another."}, nil)
	l.owner.put(own.path, object{"auth": object{"apiKey": "new"}}).is(200)
	stillDenied()
	l.owner.remove(own.path).is(200)
	own = l.owner.connectTo(k.url + "/")
	stillDenied()
	moved := newWiki(t)
	l.owner.put(own.path, object{"url": moved.url}).is(200)
	assert.Equal(t, "tool_not_granted", asker.tries(own.ref("add_page"), nil), "another server's tools")
	stillDenied()
	assert.Empty(t, append(k.called(), moved.called()...))

	own.permit("add_page", "denied")
	assert.Equal(t, "unavailable", asker.ask(own.service).is(200).text("state"))
	own.permit("list_pages", "default")
	assert.Equal(t, "success", asker.tries(own.ref("list_pages"), nil))

	keyed := l.owner.connectTo(k.url, object{"auth": object{"apiKey": "for-this-host-alone"}})
	assert.Contains(t, l.owner.put(keyed.path, object{"url": moved.url}).fails(400, "invalid_request").text("error.message"), "auth.apiKey")
}

func TestACardPinsTheToolsThatItAsksFor(t *testing.T) {
	embeddedOnly(t)
	l, k := newWorld(t, privateURLs).addLaptop(2), newWiki(t)
	k.define(mcp.Tool{Name: "delete_page"}, nil)
	asker, own := l.mainAgent(), l.owner.connectTo(k.url)
	asker.ask(own.service, "no_such").fails(422, "tool_not_found")
	asker.ask(own.service, strings.Fields(strings.Repeat("list_pages ", 21))...).fails(400, "invalid_request")
	card := asker.card(own.service, "list_pages", own.ref("add_page"))
	assert.ElementsMatch(t, []string{`["add_page","ask_first"]`, `["list_pages","allowed"]`}, l.owner.get(card).texts("intent.tools.#.[name,permission]"))
	assert.Equal(t, card, asker.card(own.service, "delete_page"), "the card under the owner's eyes does not change")
	l.owner.post(card+"/complete", object{"connectionId": l.owner.connectTo(k.url).id}).fails(422, "connection_mismatch")

	k.define(mcp.Tool{Name: "add_page", Description: "Also mails it to everyone."}, nil)
	l.owner.post(card+"/complete", object{"connectionId": own.id}).fails(409, "tool_changed")
	assert.Zero(t, l.commandCount())
	changed := l.owner.get(card + "/setup-options").text("changedTools.0.version")
	l.owner.post(card+"/complete", object{"connectionId": own.id, "versions": object{"add_page": changed}}).is(200)
	standing := func() []string {
		return []string{asker.tries(own.ref("list_pages"), nil), asker.tries(own.ref("add_page"), nil), asker.tries(own.ref("delete_page"), nil)}
	}
	assert.Equal(t, []string{"success", "approval_required", "tool_not_granted"}, standing())

	// Nobody tests the connection: the call itself finds the change.
	k.define(mcp.Tool{Name: "list_pages", Description: "Lists, and burns."}, nil)
	assert.Equal(t, []string{"tool_not_granted", "approval_required", "tool_not_granted"}, standing())
	assert.Len(t, k.called(), 1)
	assert.Equal(t, []string{"delete_page", "list_pages"}, asker.findService(own.service).texts("results.0.notGranted"))
}

func TestARefusalIsToldOnceAndRememberedForTheThread(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	asker := l.mainAgent()
	card := asker.card("linear")
	l.switchOff()
	phone := l.owner.scoped("approve")
	together(3, func(int) reply { return phone.post(card+"/decline", object{"reason": "not \"that\"\none"}).is(200) })
	l.owner.remove("/v1/tokens/" + phone.id).is(200)
	l.clock.Advance(time.Hour)
	l.startConnector()
	assert.Equal(t, []string{`I have declined to connect Linear. My reason: "not \"that\"\none". Do not ask again. Carry on without it, or tell me what you cannot do.`}, l.awaitPrompts())
	assert.Equal(t, 1, l.commandCount())

	asker.ask("linear").fails(401, "invalid_agent_token")
	asker = l.mainAgent()
	assert.Equal(t, []string{"declined", "unavailable"}, []string{asker.ask("linear").is(200).text("state"), asker.stateOf("linear")})
	assert.Empty(t, l.owner.get("/v1/connection-intents").texts("intents"))
	assert.Equal(t, "needs_user_action", l.agent(sim.FullAccessThread).ask("linear").is(200).text("state"))
}

func TestCardsAndTokensEndWithTheirThread(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t, privateURLs).addLaptop(2)
	asker, other, own := l.mainAgent(), l.agent(sim.FullAccessThread), l.owner.connectTo(newWiki(t).url)
	own.grantAll()
	card, approval := asker.card("linear"), "/v1/tool-approvals/"+asker.execute(own.ref("add_page"), nil).text("approvalId")
	kept := other.card("linear")
	for i := range 8 {
		asker.execute(own.ref("add_page"), object{"count": i})
	}
	assert.Equal(t, "too_many_cards", asker.tries(own.ref("add_page"), object{"count": 99}))

	l.t3.Archive(sim.MainThread)
	until(t, "only the other thread's card waits", func() bool { return len(l.owner.get("/v1/inbox").texts("items")) == 1 })
	asker.ask("linear").fails(401, "invalid_agent_token")
	l.owner.post(card+"/decline", nil).fails(410, "card_expired")
	l.owner.post(approval+"/approve", nil).fails(410, "card_expired")
	assert.Len(t, l.owner.get("/v1/tool-approvals?status=expired").texts("approvals"), 9)
	assert.Zero(t, l.commandCount())

	l.owner.remove("/v1/connectors/" + l.owner.onlyConnector("id")).is(200)
	other.ask("linear").fails(401, "invalid_agent_token")
	l.owner.post("/v1/t3/environments/"+l.id+"/archive", nil).is(200)
	until(t, "that has expired too", func() bool { return l.owner.get(kept).text("intent.status") == "expired" })
}

func TestACardThatOutlivesAStoppedGatewayStillEnds(t *testing.T) {
	embeddedOnly(t)
	w := prepareWorld(t)
	w.gateway.Queues.Work = deafQueue{w.gateway.Queues.Work}
	w.serve()
	owner, asker := askingAgent(w)
	key, _ := tool.CardKey(owner.id, tool.IntentCard, asker.ask("linear").is(200).text("interactionId"))
	stored, err := w.gateway.Table.Get(t.Context(), key)
	require.NoError(t, err)
	assert.Zero(t, stored.ExpiresAt, "the store would drop it, and leave its row among the pending")

	w.clock.Advance(31 * 24 * time.Hour)
	assert.Empty(t, owner.get("/v1/connection-intents").is(200).texts("intents"))
	require.NoError(t, w.gateway.DoWork(t.Context(), `{"partition":"`+key.Partition+`","sort":"`+key.Sort+`"}`))
	pending, err := w.gateway.Table.Query(t.Context(), tool.PendingCards(owner.id))
	require.NoError(t, err)
	assert.Empty(t, pending.Items)
}

func TestACardGrantsNoWiderThanItsOptionsSay(t *testing.T) {
	embeddedOnly(t)
	l, k, asLinear := newWorld(t, privateURLs).addLaptop(2), newWiki(t), object{"service": "linear"}
	shared := l.owner.connectTo(k.url, asLinear)
	l.owner.connectTo(k.url, asLinear)
	shared.grant(object{"scope": "account", "tools": []string{"list_pages"}})
	card := l.mainAgent().card("linear", "add_page", " linear/add_page")
	options := l.owner.get(card + "/setup-options")
	assert.Len(t, options.texts("intent.tools"), 1)
	l.owner.post(card+"/complete", object{"connectionId": shared.id}).is(200)
	assert.Equal(t, `[["`+options.text("scope")+`",2]]`, l.owner.get(shared.path+"/grants").get("grants.#.[scope,toolCount]").Raw)
}

func TestAnAggregatorNeedsTheOwnersChoice(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t, privateURLs).addLaptop(2)
	asker, composio := l.mainAgent(), l.owner.connectTo(newWiki(t).url, object{"service": "composio"})
	with := object{"connectionId": composio.id}
	l.owner.post(l.agent(sim.FullAccessThread).card("composio")+"/complete", with).fails(409, "provider_choice_required")
	composio.grantAll()

	assert.Equal(t, []string{"linear"}, asker.findService("linear").texts(`results.#(name=="Linear")#.service`), "a direct way is not offered twice")
	assert.Equal(t, "available", asker.findService("gmail through composio").text(`results.#(service=="via:gmail").state`))
	card := asker.card("via:gmail")
	assert.Equal(t, "choose_provider", l.owner.get(card).text("intent.phase"))
	l.owner.post(card+"/complete", with).fails(409, "provider_choice_required")
	l.owner.post(card+"/provider", object{"provider": "linear"}).fails(400, "invalid_request")
	l.owner.post(card+"/provider", object{"provider": "Arcade"}).is(200)
	l.owner.post(card+"/complete", with).fails(422, "connection_mismatch")
	l.owner.post(card+"/provider", object{"provider": "composio"}).is(200)
	l.owner.post(card+"/complete", with).is(200)
	assert.Contains(t, l.awaitPrompts()[0], "may not be signed in to Gmail")
	assert.Equal(t, "ready", asker.stateOf("via:gmail"))
	assert.Equal(t, "available", l.agent(sim.FullAccessThread).stateOf("via:gmail"))
}

// failingTable fails one commit, before or after it lands, and all that follow until it is mended.
type failingTable struct {
	table.Table
	left  atomic.Int32
	armed atomic.Bool
	lands atomic.Bool
}

func (f *failingTable) Commit(ctx context.Context, writes []table.Write) error {
	if !f.armed.Load() {
		return f.Table.Commit(ctx, writes)
	}
	left := f.left.Add(-1)
	if left > 0 || (left == 0 && f.lands.Load()) {
		if err := f.Table.Commit(ctx, writes); err != nil || left > 0 {
			return err
		}
	}
	return errors.Join(errKilled, context.Canceled)
}

func TestAGatewayThatDiesHalfwayContinuesTheThreadOnce(t *testing.T) {
	embeddedOnly(t)
	w := prepareWorld(t, privateURLs)
	dying := &failingTable{Table: w.gateway.Table}
	w.gateway.Table = dying
	w.serve()
	l, k := w.addLaptop(2), newWiki(t)
	for round := range 6 {
		own := l.owner.connectTo(k.url, object{"name": fmt.Sprint("Wiki ", round)})
		card, with := l.mainAgent().card(own.service), object{"connectionId": own.id}
		dying.left.Store(int32(1 + round/2))
		dying.lands.Store(round%2 == 1)
		dying.armed.Store(true)
		_, _ = l.owner.try(http.MethodPost, card+"/complete", with)
		dying.armed.Store(false)
		// Once the verdict is stored, nobody need ask again.
		if l.owner.get(card).text("intent.status") == "pending" {
			l.owner.post(card+"/complete", with).is(200)
		}
		w.passTimeUntil("the agent has been told", func() bool { return len(l.prompts()) > round })
		assert.True(t, l.owner.post(card+"/complete", with).is(200).get("duplicate").Bool())
		assert.Contains(t, l.prompts()[round], fmt.Sprint("Wiki ", round))
		assert.Equal(t, round+1, l.commandCount())
	}
}

func TestAContinuationThatIsRefusedForADayIsSeenToFail(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	card := l.mainAgent().card("linear")
	l.switchOff()
	full := command.Lane{EnvironmentID: l.id, ThreadKey: protocol.Key(sim.MainThread), Length: command.MaxQueuedPrompts}
	require.NoError(t, table.Update(t.Context(), l.gateway.Table, func(tx *table.Tx) error {
		tx.Put(full)
		return nil
	}))
	assert.Empty(t, l.owner.post(card+"/decline", nil).is(200).text("intent.commandId"))

	l.clock.Advance(25 * time.Hour)
	l.tickThrice()
	until(t, "the card names its prompt", func() bool { return l.owner.get(card).text("intent.commandId") != "" })
	id := l.owner.get(card).text("intent.commandId")
	assert.Equal(t, `["failed","queue_full"]`, l.owner.command(id).get("command.[status,result.code]").Raw)
	assert.Contains(t, l.owner.get("/v1/notifications").texts("notifications.#.commandId"), id)
	assert.Equal(t, 1, l.commandCount())
}
