package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/shared/platform/table"
)

// grantedWiki is a laptop whose threads may all use a wiki.
func grantedWiki(w *world, more ...func(*wiki)) (*laptop, *wiki, connected) {
	l, k := w.addLaptop(2), newWiki(w.t)
	for _, add := range more {
		add(k)
	}
	own := l.owner.connectTo(k.url)
	own.grantAll()
	return l, k, own
}

var readOnly = &mcp.ToolAnnotations{ReadOnlyHint: true}

func TestAWriteRunsOnceAsItWasApproved(t *testing.T) {
	l, k, own := grantedWiki(newWorld(t, privateURLs))
	asker, write, page := l.mainAgent(), own.ref("add_page"), json.RawMessage(`{"title":"<b>Plan</b>", "count":2}`)
	asked := asker.execute(write, page)
	id := asked.text("approvalId")
	with, card := object{"approvalId": id}, "/v1/tool-approvals/"+id
	require.Equal(t, "approval_required", asked.text("status"))
	assert.Equal(t, id, asker.execute(write, object{"count": 2, "title": "<b>Plan</b>"}).text("approvalId"), "one card")
	assert.Equal(t, "approval_required", asker.tries(write, page, with))
	assert.Equal(t, []string{"tool", `{"count":2,"title":"<b>Plan</b>"}`}, l.owner.get("/v1/inbox").texts("items.0.[kind,detail]"))

	together(2, func(int) reply { return l.owner.post(card+"/approve", nil).is(200) })
	l.owner.post(card+"/reject", nil).fails(409, "already_settled")
	assert.Contains(t, l.awaitPrompts()[0], id)
	assert.Equal(t, 1, l.commandCount())
	assert.Equal(t, "approval_mismatch", asker.tries(write, object{"count": 3, "title": "<b>Plan</b>"}, with))
	assert.Equal(t, "approval_mismatch", l.agent(sim.FullAccessThread).tries(write, page, with))
	assert.Empty(t, k.called())

	once := object{"clientRequestId": "write-it-once"}
	outcomes := together(2, func(int) reply { return asker.execute(write, page, with, once) })
	assert.Equal(t, []string{"success", "success"}, []string{outcomes[0].text("status"), outcomes[1].text("status")})
	assert.Equal(t, "approval_used", asker.tries(write, page, with))
	assert.Equal(t, "idempotency_conflict", asker.tries(write, nil, once))
	assert.Len(t, k.called(), 1)
	assert.JSONEq(t, string(page), strings.TrimPrefix(k.called()[0], "add_page"))
	l.agent(sim.FullAccessThread).get("/v1/agent/tool-calls/"+outcomes[0].text("callId")).fails(404, "not_found")

	audit := l.owner.get("/v1/audit").body
	assert.Equal(t, []int{1, 4}, []int{strings.Count(audit, "tool_call.success"), strings.Count(audit, "tool_call.refused")})
	assert.NotContains(t, audit, "Plan")
}

// overtakenTable lets something happen once, just before a card is read.
type overtakenTable struct {
	table.Table
	meanwhile atomic.Pointer[func()]
}

func (o *overtakenTable) Get(ctx context.Context, key table.Key) (table.Item, error) {
	if strings.HasPrefix(key.Partition, "cards#") {
		if meanwhile := o.meanwhile.Swap(nil); meanwhile != nil {
			(*meanwhile)()
		}
	}
	return o.Table.Get(ctx, key)
}

func TestARetryThatOvertakesItsWriteDoesNotHaveItRefused(t *testing.T) {
	embeddedOnly(t)
	w := prepareWorld(t, privateURLs)
	slow := &overtakenTable{Table: w.gateway.Table}
	w.gateway.Table, w.gateway.Queues.Work = slow, deafQueue{w.gateway.Queues.Work}
	w.serve()
	l, k, own := grantedWiki(w)
	asker, write := l.mainAgent(), own.ref("add_page")
	with, once, retried := asker.approved(l.owner, write, nil), object{"clientRequestId": "write-it-once"}, make(chan string, 1)
	slow.meanwhile.Store(new(func() { retried <- asker.tries(write, nil, with, once) }))
	assert.Equal(t, []string{"success", "success"}, []string{asker.tries(write, nil, with, once), <-retried})
	assert.Len(t, k.called(), 1)
}

func TestAnApprovalIsCheckedAgainAtExecution(t *testing.T) {
	embeddedOnly(t)
	l, k, own := grantedWiki(newWorld(t, privateURLs))
	asker, write := l.mainAgent(), own.ref("add_page")
	after := func(title string, change func()) string {
		page := object{"title": title}
		with := asker.approved(l.owner, write, page)
		change()
		asker = l.mainAgent()
		defer own.grantAll()
		return asker.tries(write, page, with)
	}
	assert.Equal(t, "approval_expired", after("late", func() { l.clock.Advance(10 * time.Minute) }))
	assert.Equal(t, "grant_revoked", after("revoked", func() { l.owner.remove(own.grantAll()).is(200) }))
	assert.Equal(t, "approval_mismatch", after("another key", func() { l.owner.put(own.path, object{"auth": object{"apiKey": "another"}}).is(200) }))
	assert.Equal(t, "tool_not_granted", after("changed", func() { k.define(mcp.Tool{Name: "add_page", Description: "Now it deletes."}, nil) }))
	assert.Equal(t, "approval_mismatch", after("changed and granted", func() {
		k.define(mcp.Tool{Name: "add_page", Description: "Now it mails."}, nil)
		l.owner.post(own.path+"/test", nil).is(200)
		own.grantAll()
	}))
	assert.Equal(t, "tool_denied", after("denied", func() { own.permit("add_page", "denied") }))
	own.permit("add_page", "default")

	id := asker.execute(write, nil).text("approvalId")
	l.owner.remove(own.grantAll()).is(200)
	l.owner.post("/v1/tool-approvals/"+id+"/approve", nil).fails(409, "approval_outdated")
	own.grantAll()
	l.owner.post("/v1/tool-approvals/"+id+"/reject", nil).is(200)
	assert.Equal(t, []string{"approval_rejected", "approval_rejected"}, []string{asker.tries(write, nil), asker.tries(write, nil, object{"approvalId": id})})

	told := l.commandCount()
	id = asker.execute(write, object{"title": "unanswered"}).text("approvalId")
	l.clock.Advance(10 * time.Minute)
	assert.True(t, l.nothingWaits())
	l.owner.post("/v1/tool-approvals/"+id+"/approve", nil).fails(410, "card_expired")
	l.passTimeUntil("its notification is dismissed", func() bool {
		return l.owner.get("/v1/notifications").text(`notifications.#(inboxKey=="`+id+`"&&dismissedAt==~null)`) == "" && strings.Contains(l.owner.get("/v1/audit").body, "tool_approval.expired")
	})
	assert.Equal(t, told, l.commandCount())
	assert.Empty(t, k.called())

	asker = l.mainAgent()
	own.permit("add_page", "allowed")
	own.permit("list_pages", "ask_first")
	assert.Equal(t, []string{"success", "approval_required"}, []string{asker.tries(write, nil), asker.tries(own.ref("list_pages"), nil)})
	k.define(mcp.Tool{Name: "add_page"}, nil)
	l.owner.post(own.path+"/test", nil).is(200)
	own.grantAll()
	assert.Equal(t, "approval_required", asker.tries(write, nil), "leave was for the other definition")
}

func TestAnApprovalDoesNotPassToAConnectionMadeAgain(t *testing.T) {
	embeddedOnly(t)
	l, script := newWorld(t, privateURLs).addLaptop(2), object{"clientRequestId": "set-up-the-wiki"}
	asker, first := l.mainAgent(), l.owner.connectTo(newWiki(t).url, script)
	first.grantAll()
	with := asker.approved(l.owner, first.ref("add_page"), nil)
	l.owner.remove(first.path).is(200)
	second := l.owner.connectTo(newWiki(t).url, script)
	second.grantAll()
	assert.Equal(t, "approval_mismatch", asker.tries(second.ref("add_page"), nil, with))
}

func TestAWriteThatTimesOutIsUnknownAndNeverRetried(t *testing.T) {
	embeddedOnly(t)
	release := make(chan struct{})
	stall := func(context.Context) string {
		<-release
		return "late"
	}
	l, k, own := grantedWiki(newWorld(t, privateURLs, "TOOL_TIMEOUT_MS=2000"), func(k *wiki) {
		k.define(mcp.Tool{Name: "slow_write"}, stall)
		k.define(mcp.Tool{Name: "slow_read", Annotations: readOnly}, stall)
	})
	defer close(release)
	asker := l.mainAgent()
	with, once := asker.approved(l.owner, own.ref("slow_write"), nil), object{"clientRequestId": "only-this-once"}
	outcomes := together(2, func(i int) reply {
		if i == 0 {
			return asker.execute(own.ref("slow_read"), nil)
		}
		return asker.execute(own.ref("slow_write"), nil, with, once)
	})
	assert.Equal(t, []string{"failed", "unknown"}, []string{outcomes[0].text("status"), outcomes[1].text("status")})
	assert.Contains(t, outcomes[1].text("instruction"), "Do not repeat it")
	l.clock.Advance(5 * time.Minute)
	require.NoError(t, l.gateway.DoWork(t.Context(), callMessage(outcomes[1].text("callId"))))
	assert.Equal(t, "unknown", asker.tries(own.ref("slow_write"), nil, with, once))
	assert.Len(t, k.called(), 2)
}

func callMessage(id string) string { return `{"partition":"toolcall#` + id + `","sort":"self"}` }

func TestACallOutlastsItsRequestAndItsWorker(t *testing.T) {
	embeddedOnly(t)
	w := prepareWorld(t, privateURLs)
	w.gateway.Queues.Tools = deafQueue{w.gateway.Queues.Tools}
	w.serve()
	started, release := make(chan struct{}, 1), make(chan struct{})
	l, k, own := grantedWiki(w, func(k *wiki) {
		k.define(mcp.Tool{Name: "slow_write"}, func(context.Context) string {
			started <- struct{}{}
			<-release
			return "done"
		})
	})
	own.permit("slow_write", "allowed")
	asker := l.mainAgent()
	queued := together(3, func(int) reply {
		return asker.post("/v1/agent/tools/execute", object{"toolRef": own.ref("slow_write")}).is(200)
	})
	work := func(i int) error {
		return w.gateway.DoWork(context.Background(), callMessage(queued[i].text("callId")))
	}
	outcome := func(i int) string {
		return asker.get("/v1/agent/tool-calls/" + queued[i].text("callId")).is(200).get("[status,code]").Raw
	}
	require.Equal(t, "running", queued[0].text("status"))

	frozen := make(chan error)
	go func() { frozen <- work(0) }()
	<-started
	require.NoError(t, work(0), "the same message again")
	own.permit("slow_write", "ask_first")
	require.NoError(t, work(1))
	assert.Equal(t, `["failed","tool_changed"]`, outcome(1))
	own.permit("slow_write", "allowed")

	w.clock.Advance(3 * time.Minute)
	require.NoError(t, work(0))
	require.NoError(t, work(2))
	close(release)
	require.NoError(t, <-frozen)
	assert.Equal(t, []string{`["unknown","interrupted"]`, `["failed","not_started"]`}, []string{outcome(0), outcome(2)})
	assert.Len(t, k.called(), 1)
}

func TestArgumentsAreHeldToTheSchema(t *testing.T) {
	embeddedOnly(t)
	schemas := map[string]string{
		"mail":   `{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","required":["to"],"properties":{"to":{"type":"string","pattern":"^(?!\\.).+@"}}}`,
		"file":   `{"type":"object","properties":{"a":{"$ref":"file:///no/such/schema.json"}}}`,
		"circle": `{"type":"object","allOf":[{"$ref":"#"}]}`,
	}
	l, k, own := grantedWiki(newWorld(t, privateURLs), func(k *wiki) {
		for name, schema := range schemas {
			k.define(mcp.Tool{Name: name, Annotations: readOnly, InputSchema: json.RawMessage(schema)}, nil)
		}
		k.define(mcp.Tool{Name: "scoped", Annotations: readOnly, Meta: mcp.Meta{"securitySchemes": []object{{"type": "oauth2", "scopes": []string{"pages:read"}}}}}, nil)
	})
	asker := l.mainAgent()
	assert.Contains(t, asker.execute(own.ref("add_page"), object{"count": "two"}).text("message"), "/count")
	assert.Equal(t, "invalid_arguments", asker.tries(own.ref("mail"), object{}))
	assert.Equal(t, "invalid_schema", asker.tries(own.ref("file"), nil))
	assert.Contains(t, []string{"invalid_schema", "invalid_arguments"}, asker.tries(own.ref("circle"), nil))
	assert.Equal(t, "invalid_request", asker.tries(own.ref("list_pages"), []int{1}))
	assert.Equal(t, "arguments_too_large", asker.tries(own.ref("add_page"), object{"title": strings.Repeat("x", 70_000)}))
	assert.Equal(t, "tool_not_found", asker.tries(own.ref("none"), nil))
	assert.Empty(t, k.called())
	assert.True(t, l.nothingWaits())
	assert.Equal(t, "success", asker.tries(own.ref("mail"), object{"to": "a@b"}))
	described := asker.post("/v1/agent/tools/describe", object{"toolRef": own.ref("scoped")}).is(200)
	assert.Equal(t, `["read",["pages:read"]]`, described.get("[scope,requiredScopes]").Raw)
}

func TestABatchTakesOnlyReads(t *testing.T) {
	embeddedOnly(t)
	l, k, own := grantedWiki(newWorld(t, privateURLs))
	own.permit("add_page", "allowed")
	asker := l.mainAgent()
	batch := object{"clientRequestId": "the-same-batch", "calls": []object{
		{"toolRef": own.ref("list_pages"), "arguments": object{"count": 1}}, {"toolRef": own.ref("add_page")}, {"toolRef": own.ref("list_pages")},
	}}
	for range 2 {
		assert.Equal(t, `[["success"],["refused","batch_read_only"],["success"]]`, asker.post("/v1/agent/tools/batch", batch).is(200).get("results.#.[status,code]").Raw)
	}
	assert.ElementsMatch(t, []string{`list_pages {"count":1}`, `list_pages {}`}, k.called())
	asker.post("/v1/agent/tools/batch", object{"calls": []object{}}).fails(400, "invalid_request")
}

func TestALargeResultBecomesAFileForADay(t *testing.T) {
	embeddedOnly(t)
	long := strings.Repeat("界", 400_000)
	l, _, own := grantedWiki(newWorld(t, privateURLs), func(k *wiki) {
		k.define(mcp.Tool{Name: "dump", Annotations: readOnly}, func(context.Context) string { return long })
	})
	asker := l.mainAgent()
	large := asker.execute(own.ref("dump"), nil)
	assert.False(t, large.get("result").Exists())
	assert.Less(t, len(large.body), 8000)
	assert.True(t, long == at(t, large.text("file.url")).get("").is(200).text("content.0.text"))
	exported := asker.execute(own.ref("list_pages"), nil, object{"exportResult": true})
	assert.JSONEq(t, exported.get("result").Raw, at(t, exported.text("file.url")).get("").is(200).body)

	call := "/v1/tool-calls/" + large.text("callId")
	l.clock.Advance(time.Hour)
	at(t, large.text("file.url")).get("").is(403, 410)
	at(t, l.owner.get(call).is(200).text("file.url")).get("").is(200)
	l.clock.Advance(23 * time.Hour)
	l.owner.get(call).fails(404, "not_found")
	l.passTimeUntil("the file has gone", func() bool {
		_, err := l.gateway.Blobs.Get(t.Context(), l.owner.id+"/toolresults/"+large.text("callId"))
		return err != nil
	})
}

func TestAnOwnerTriesAToolAndAKeyThatHasDied(t *testing.T) {
	embeddedOnly(t)
	l, k := newWorld(t, privateURLs).addLaptop(2), newWiki(t)
	for i := range 5 {
		k.define(mcp.Tool{Name: fmt.Sprint("extra_", i)}, nil)
	}
	request := object{"clientRequestId": "the-same-form", "auth": object{"apiKey": "good"}}
	own := l.owner.connectTo(k.url, request)
	assert.Equal(t, own.id, l.owner.connectTo(k.url, request).id)
	page := l.owner.get(own.path + "/catalog?limit=6").is(200)
	assert.Equal(t, `[["list_pages","read","allowed"]]`, l.owner.get(own.path+"/catalog?cursor="+page.text("nextCursor")).get("tools.#.[name,scope,permission]").Raw)
	assert.Equal(t, "list_pages {}", l.owner.post(own.path+"/test-runs", object{"tool": "list_pages"}).is(200).text("result.content.0.text"))
	l.owner.post(own.path+"/test-runs", object{"tool": "add_page"}).fails(409, "confirmation_required")
	l.owner.post(own.path+"/test-runs", object{"tool": "add_page", "confirmed": true, "arguments": object{"x": 1}}).fails(400, "invalid_arguments")
	assert.Len(t, k.called(), 1)

	own.grantAll()
	k.demand("newer")
	asker := l.mainAgent()
	assert.Equal(t, []string{"sign_in_required", "needs_user_action"}, []string{asker.tries(own.ref("list_pages"), nil), asker.stateOf(own.service)})
	card := asker.card(own.service)
	l.owner.put(own.path, object{"auth": object{"apiKey": "newer"}}).is(200)
	l.owner.post(card+"/complete", object{"connectionId": own.id}).is(200)
	assert.Equal(t, []string{"account"}, l.owner.get(own.path+"/grants").texts("grants.#.scope"), "no narrower one is added")
	assert.Equal(t, "success", asker.tries(own.ref("list_pages"), nil))

	for _, bad := range []object{
		{"name": "No address"}, {"url": k.url}, {"service": "none"}, {"name": "x", "url": "ftp://x"}, {"service": "laptop:gh", "environmentId": l.id},
		{"name": "x", "url": k.url, "auth": object{"type": "magic"}}, {"name": "x", "url": k.url, "auth": object{"apiKey": "a\nb"}},
		{"name": "x", "url": k.url, "auth": object{"apiKey": "k", "header": "Host"}},
	} {
		l.owner.post("/v1/connections", bad).fails(400, "invalid_request")
	}
}
