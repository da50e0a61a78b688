package tools_test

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
	"agentcontroller/e2e/rig"
	"agentcontroller/shared/platform/table"
)

// grantedWiki is a laptop whose threads may all use a wiki.
func grantedWiki(w *rig.World, more ...func(*rig.Wiki)) (*rig.Laptop, *rig.Wiki, rig.Connection) {
	l, k := w.AddLaptop(2), rig.NewWiki(w.T)
	for _, add := range more {
		add(k)
	}
	own := l.Owner.ConnectTo(k.URL)
	own.GrantAll()
	return l, k, own
}

func TestAWriteRunsOnceAsItWasApproved(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l, k, own := grantedWiki(rig.NewWorld(t, rig.PrivateURLs))
		asker, write, page := l.MainAgent(), own.Ref("add_page"), json.RawMessage(`{"title":"<b>Plan</b>", "count":2}`)
		asked := asker.Execute(write, page)
		id := asked.Text("approvalId")
		with, card := object{"approvalId": id}, "/v1/tool-approvals/"+id
		require.Equal(t, "approval_required", asked.Text("status"))
		assert.Equal(t, id, asker.Execute(write, object{"count": 2, "title": "<b>Plan</b>"}).Text("approvalId"), "one card")
		assert.Equal(t, "approval_required", asker.Tries(write, page, with))
		assert.Equal(t, []string{"tool", `{"count":2,"title":"<b>Plan</b>"}`}, l.Owner.Get("/v1/inbox").Texts("items.0.[kind,detail]"))

		rig.Together(2, func(int) rig.Reply { return l.Owner.Post(card+"/approve", nil).Is(200) })
		l.Owner.Post(card+"/reject", nil).Fails(409, "already_settled")
		assert.Contains(t, l.AwaitPrompts()[0], id)
		assert.Equal(t, 1, l.CommandCount())
		assert.Equal(t, "approval_mismatch", asker.Tries(write, object{"count": 3, "title": "<b>Plan</b>"}, with))
		assert.Equal(t, "approval_mismatch", l.Agent(sim.FullAccessThread).Tries(write, page, with))
		assert.Empty(t, k.Called())

		once := object{"clientRequestId": "write-it-once"}
		outcomes := rig.Together(2, func(int) rig.Reply { return asker.Execute(write, page, with, once) })
		assert.Equal(t, []string{"success", "success"}, []string{outcomes[0].Text("status"), outcomes[1].Text("status")})
		assert.Equal(t, "approval_used", asker.Tries(write, page, with))
		assert.Equal(t, "idempotency_conflict", asker.Tries(write, nil, once))
		assert.Len(t, k.Called(), 1)
		assert.JSONEq(t, string(page), strings.TrimPrefix(k.Called()[0], "add_page"))
		l.Agent(sim.FullAccessThread).Get("/v1/agent/tool-calls/"+outcomes[0].Text("callId")).Fails(404, "not_found")

		audit := l.Owner.Get("/v1/audit").Body
		assert.Equal(t, []int{1, 4}, []int{strings.Count(audit, "tool_call.success"), strings.Count(audit, "tool_call.refused")})
		assert.NotContains(t, audit, "Plan")
	})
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
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.PrepareWorld(t, rig.PrivateURLs)
		slow := &overtakenTable{Table: w.Gateway.Table}
		w.Gateway.Table, w.Gateway.Queues.Work = slow, rig.DeafQueue{Queue: w.Gateway.Queues.Work}
		w.Serve()
		l, k, own := grantedWiki(w)
		asker, write := l.MainAgent(), own.Ref("add_page")
		with, once, retried := asker.Approved(l.Owner, write, nil), object{"clientRequestId": "write-it-once"}, make(chan string, 1)
		slow.meanwhile.Store(new(func() { retried <- asker.Tries(write, nil, with, once) }))
		assert.Equal(t, []string{"success", "success"}, []string{asker.Tries(write, nil, with, once), <-retried})
		assert.Len(t, k.Called(), 1)
	})
}

func TestAnApprovalIsCheckedAgainAtExecution(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		l, k, own := grantedWiki(rig.NewWorld(t, rig.PrivateURLs))
		asker, write := l.MainAgent(), own.Ref("add_page")
		after := func(title string, change func()) string {
			page := object{"title": title}
			with := asker.Approved(l.Owner, write, page)
			change()
			asker = l.MainAgent()
			defer own.GrantAll()
			return asker.Tries(write, page, with)
		}
		assert.Equal(t, "approval_expired", after("late", func() { l.Clock.Advance(10 * time.Minute) }))
		assert.Equal(t, "grant_revoked", after("revoked", func() { l.Owner.Remove(own.GrantAll()).Is(200) }))
		assert.Equal(t, "approval_mismatch", after("another key", func() { l.Owner.Put(own.Path, object{"auth": object{"apiKey": "another"}}).Is(200) }))
		assert.Equal(t, "tool_not_granted", after("changed", func() { k.Define(mcp.Tool{Name: "add_page", Description: "Now it deletes."}, nil) }))
		assert.Equal(t, "approval_mismatch", after("changed and granted", func() {
			k.Define(mcp.Tool{Name: "add_page", Description: "Now it mails."}, nil)
			l.Owner.Post(own.Path+"/test", nil).Is(200)
			own.GrantAll()
		}))
		assert.Equal(t, "tool_denied", after("denied", func() { own.Permit("add_page", "denied") }))
		own.Permit("add_page", "default")

		id := asker.Execute(write, nil).Text("approvalId")
		l.Owner.Remove(own.GrantAll()).Is(200)
		l.Owner.Post("/v1/tool-approvals/"+id+"/approve", nil).Fails(409, "approval_outdated")
		own.GrantAll()
		l.Owner.Post("/v1/tool-approvals/"+id+"/reject", nil).Is(200)
		assert.Equal(
			t,
			[]string{"approval_rejected", "approval_rejected"},
			[]string{asker.Tries(write, nil), asker.Tries(write, nil, object{"approvalId": id})},
		)

		told := l.CommandCount()
		id = asker.Execute(write, object{"title": "unanswered"}).Text("approvalId")
		l.Clock.Advance(10 * time.Minute)
		assert.True(t, l.NothingWaits())
		l.Owner.Post("/v1/tool-approvals/"+id+"/approve", nil).Fails(410, "card_expired")
		l.PassTimeUntil("its notification is dismissed", func() bool {
			return l.Owner.Get("/v1/notifications").Text(`notifications.#(inboxKey=="`+id+`"&&dismissedAt==~null)`) == "" &&
				strings.Contains(l.Owner.Get("/v1/audit").Body, "tool_approval.expired")
		})
		assert.Equal(t, told, l.CommandCount())
		assert.Empty(t, k.Called())

		asker = l.MainAgent()
		own.Permit("add_page", "allowed")
		own.Permit("list_pages", "ask_first")
		assert.Equal(t, []string{"success", "approval_required"}, []string{asker.Tries(write, nil), asker.Tries(own.Ref("list_pages"), nil)})
		k.Define(mcp.Tool{Name: "add_page"}, nil)
		l.Owner.Post(own.Path+"/test", nil).Is(200)
		own.GrantAll()
		assert.Equal(t, "approval_required", asker.Tries(write, nil), "leave was for the other definition")
	})
}

func TestAnApprovalDoesNotPassToAConnectionMadeAgain(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		l, script := rig.NewWorld(t, rig.PrivateURLs).AddLaptop(2), object{"clientRequestId": "set-up-the-wiki"}
		asker, first := l.MainAgent(), l.Owner.ConnectTo(rig.NewWiki(t).URL, script)
		first.GrantAll()
		with := asker.Approved(l.Owner, first.Ref("add_page"), nil)
		l.Owner.Remove(first.Path).Is(200)
		second := l.Owner.ConnectTo(rig.NewWiki(t).URL, script)
		second.GrantAll()
		assert.Equal(t, "approval_mismatch", asker.Tries(second.Ref("add_page"), nil, with))
	})
}

func TestAWriteThatTimesOutIsUnknownAndNeverRetried(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		release := make(chan struct{})
		stall := func(context.Context) string {
			<-release
			return "late"
		}
		l, k, own := grantedWiki(rig.NewWorld(t, rig.PrivateURLs, "TOOL_TIMEOUT_MS=2000"), func(k *rig.Wiki) {
			k.Define(mcp.Tool{Name: "slow_write"}, stall)
			k.Define(mcp.Tool{Name: "slow_read", Annotations: rig.ReadOnly}, stall)
		})
		defer close(release)
		asker := l.MainAgent()
		with, once := asker.Approved(l.Owner, own.Ref("slow_write"), nil), object{"clientRequestId": "only-this-once"}
		outcomes := rig.Together(2, func(i int) rig.Reply {
			if i == 0 {
				return asker.Execute(own.Ref("slow_read"), nil)
			}
			return asker.Execute(own.Ref("slow_write"), nil, with, once)
		})
		assert.Equal(t, []string{"failed", "unknown"}, []string{outcomes[0].Text("status"), outcomes[1].Text("status")})
		assert.Contains(t, outcomes[1].Text("instruction"), "Do not repeat it")
		l.Clock.Advance(5 * time.Minute)
		require.NoError(t, l.Gateway.DoWork(t.Context(), callMessage(outcomes[1].Text("callId"))))
		assert.Equal(t, "unknown", asker.Tries(own.Ref("slow_write"), nil, with, once))
		assert.Len(t, k.Called(), 2)
	})
}

func callMessage(id string) string { return `{"partition":"toolcall#` + id + `","sort":"self"}` }

func TestACallOutlastsItsRequestAndItsWorker(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.PrepareWorld(t, rig.PrivateURLs)
		w.Gateway.Queues.Tools = rig.DeafQueue{Queue: w.Gateway.Queues.Tools}
		w.Serve()
		started, release := make(chan struct{}, 1), make(chan struct{})
		l, k, own := grantedWiki(w, func(k *rig.Wiki) {
			k.Define(mcp.Tool{Name: "slow_write"}, func(context.Context) string {
				started <- struct{}{}
				<-release
				return "done"
			})
		})
		own.Permit("slow_write", "allowed")
		asker := l.MainAgent()
		queued := rig.Together(3, func(int) rig.Reply {
			return asker.Post("/v1/agent/tools/execute", object{"toolRef": own.Ref("slow_write")}).Is(200)
		})
		work := func(i int) error {
			return w.Gateway.DoWork(context.Background(), callMessage(queued[i].Text("callId")))
		}
		outcome := func(i int) string {
			return asker.Get("/v1/agent/tool-calls/" + queued[i].Text("callId")).Is(200).Get("[status,code]").Raw
		}
		require.Equal(t, "running", queued[0].Text("status"))

		frozen := make(chan error)
		go func() { frozen <- work(0) }()
		<-started
		require.NoError(t, work(0), "the same message again")
		own.Permit("slow_write", "ask_first")
		require.NoError(t, work(1))
		assert.Equal(t, `["failed","tool_changed"]`, outcome(1))
		own.Permit("slow_write", "allowed")

		w.Clock.Advance(3 * time.Minute)
		require.NoError(t, work(0))
		require.NoError(t, work(2))
		close(release)
		require.NoError(t, <-frozen)
		assert.Equal(t, []string{`["unknown","interrupted"]`, `["failed","not_started"]`}, []string{outcome(0), outcome(2)})
		assert.Len(t, k.Called(), 1)
	})
}

func TestArgumentsAreHeldToTheSchema(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		schemas := map[string]string{
			"mail":   `{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","required":["to"],"properties":{"to":{"type":"string","pattern":"^(?!\\.).+@"}}}`,
			"file":   `{"type":"object","properties":{"a":{"$ref":"file:///no/such/schema.json"}}}`,
			"circle": `{"type":"object","allOf":[{"$ref":"#"}]}`,
		}
		l, k, own := grantedWiki(rig.NewWorld(t, rig.PrivateURLs), func(k *rig.Wiki) {
			for name, schema := range schemas {
				k.Define(mcp.Tool{Name: name, Annotations: rig.ReadOnly, InputSchema: json.RawMessage(schema)}, nil)
			}
			k.Define(
				mcp.Tool{
					Name:        "scoped",
					Annotations: rig.ReadOnly,
					Meta:        mcp.Meta{"securitySchemes": []object{{"type": "oauth2", "scopes": []string{"pages:read"}}}},
				},
				nil,
			)
		})
		asker := l.MainAgent()
		assert.Contains(t, asker.Execute(own.Ref("add_page"), object{"count": "two"}).Text("message"), "/count")
		assert.Equal(t, "invalid_arguments", asker.Tries(own.Ref("mail"), object{}))
		assert.Equal(t, "invalid_schema", asker.Tries(own.Ref("file"), nil))
		assert.Contains(t, []string{"invalid_schema", "invalid_arguments"}, asker.Tries(own.Ref("circle"), nil))
		assert.Equal(t, "invalid_request", asker.Tries(own.Ref("list_pages"), []int{1}))
		assert.Equal(t, "arguments_too_large", asker.Tries(own.Ref("add_page"), object{"title": strings.Repeat("x", 70_000)}))
		assert.Equal(t, "tool_not_found", asker.Tries(own.Ref("none"), nil))
		assert.Empty(t, k.Called())
		assert.True(t, l.NothingWaits())
		assert.Equal(t, "success", asker.Tries(own.Ref("mail"), object{"to": "a@b"}))
		described := asker.Post("/v1/agent/tools/describe", object{"toolRef": own.Ref("scoped")}).Is(200)
		assert.Equal(t, `["read",["pages:read"]]`, described.Get("[scope,requiredScopes]").Raw)
	})
}

func TestABatchTakesOnlyReads(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		l, k, own := grantedWiki(rig.NewWorld(t, rig.PrivateURLs))
		own.Permit("add_page", "allowed")
		asker := l.MainAgent()
		batch := object{"clientRequestId": "the-same-batch", "calls": []object{
			{"toolRef": own.Ref("list_pages"), "arguments": object{"count": 1}}, {"toolRef": own.Ref("add_page")}, {"toolRef": own.Ref("list_pages")},
		}}
		for range 2 {
			assert.Equal(
				t,
				`[["success"],["refused","batch_read_only"],["success"]]`,
				asker.Post("/v1/agent/tools/batch", batch).Is(200).Get("results.#.[status,code]").Raw,
			)
		}
		assert.ElementsMatch(t, []string{`list_pages {"count":1}`, `list_pages {}`}, k.Called())
		asker.Post("/v1/agent/tools/batch", object{"calls": []object{}}).Fails(400, "invalid_request")
	})
}

func TestALargeResultBecomesAFileForADay(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		long := strings.Repeat("界", 400_000)
		l, _, own := grantedWiki(rig.NewWorld(t, rig.PrivateURLs), func(k *rig.Wiki) {
			k.Define(mcp.Tool{Name: "dump", Annotations: rig.ReadOnly}, func(context.Context) string { return long })
		})
		asker := l.MainAgent()
		large := asker.Execute(own.Ref("dump"), nil)
		assert.False(t, large.Get("result").Exists())
		assert.Less(t, len(large.Body), 8000)
		assert.True(t, long == rig.CallerAt(t, large.Text("file.url")).Get("").Is(200).Text("content.0.text"))
		exported := asker.Execute(own.Ref("list_pages"), nil, object{"exportResult": true})
		assert.JSONEq(t, exported.Get("result").Raw, rig.CallerAt(t, exported.Text("file.url")).Get("").Is(200).Body)

		call := "/v1/tool-calls/" + large.Text("callId")
		l.Clock.Advance(time.Hour)
		rig.CallerAt(t, large.Text("file.url")).Get("").Is(403, 410)
		rig.CallerAt(t, l.Owner.Get(call).Is(200).Text("file.url")).Get("").Is(200)
		l.Clock.Advance(23 * time.Hour)
		l.Owner.Get(call).Fails(404, "not_found")
		l.PassTimeUntil("the file has gone", func() bool {
			_, err := l.Gateway.Blobs.Get(t.Context(), l.Owner.ID+"/toolresults/"+large.Text("callId"))
			return err != nil
		})
	})
}

func TestAnOwnerTriesAToolAndAKeyThatHasDied(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		l, k := rig.NewWorld(t, rig.PrivateURLs).AddLaptop(2), rig.NewWiki(t)
		for i := range 5 {
			k.Define(mcp.Tool{Name: fmt.Sprint("extra_", i)}, nil)
		}
		request := object{"clientRequestId": "the-same-form", "auth": object{"apiKey": "good"}}
		own := l.Owner.ConnectTo(k.URL, request)
		assert.Equal(t, own.ID, l.Owner.ConnectTo(k.URL, request).ID)
		page := l.Owner.Get(own.Path + "/catalog?limit=6").Is(200)
		assert.Equal(
			t,
			`[["list_pages","read","allowed"]]`,
			l.Owner.Get(own.Path+"/catalog?cursor="+page.Text("nextCursor")).Get("tools.#.[name,scope,permission]").Raw,
		)
		assert.Equal(t, "list_pages {}", l.Owner.Post(own.Path+"/test-runs", object{"tool": "list_pages"}).Is(200).Text("result.content.0.text"))
		l.Owner.Post(own.Path+"/test-runs", object{"tool": "add_page"}).Fails(409, "confirmation_required")
		l.Owner.Post(own.Path+"/test-runs", object{"tool": "add_page", "confirmed": true, "arguments": object{"x": 1}}).Fails(400, "invalid_arguments")
		assert.Len(t, k.Called(), 1)

		own.GrantAll()
		k.Demand("newer")
		asker := l.MainAgent()
		assert.Equal(t, []string{"sign_in_required", "needs_user_action"}, []string{asker.Tries(own.Ref("list_pages"), nil), asker.StateOf(own.Service)})
		card := asker.Card(own.Service)
		l.Owner.Put(own.Path, object{"auth": object{"apiKey": "newer"}}).Is(200)
		l.Owner.Post(card+"/complete", object{"connectionId": own.ID}).Is(200)
		assert.Equal(t, []string{"account"}, l.Owner.Get(own.Path+"/grants").Texts("grants.#.scope"), "no narrower one is added")
		assert.Equal(t, "success", asker.Tries(own.Ref("list_pages"), nil))

		for _, bad := range []object{
			{"name": "No address"}, {"url": k.URL}, {"service": "none"}, {"name": "x", "url": "ftp://x"}, {"service": "laptop:gh", "environmentId": l.ID},
			{"name": "x", "url": k.URL, "auth": object{"type": "magic"}}, {"name": "x", "url": k.URL, "auth": object{"apiKey": "a\nb"}},
			{"name": "x", "url": k.URL, "auth": object{"apiKey": "k", "header": "Host"}},
		} {
			l.Owner.Post("/v1/connections", bad).Fails(400, "invalid_request")
		}
	})
}
