package tools_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
)

func TestAnAppIsPinnedAndActsOnlyWhenConfirmedAndGranted(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l, k := rig.NewWorld(t, rig.PrivateURLs).AddLaptop(2), rig.NewBoard(t)
		a, board := l.MainAgent(), l.Owner.ConnectTo(k.URL)
		grant := board.Grant(object{"scope": "account", "tools": []string{"show_board", "show_nothing", "move_card", "plan_board", "list_pages"}})
		assert.NotContains(t, a.FindTools(""), board.Ref("move_card"))
		assert.Equal(t, "tool_not_found", a.Tries(board.Ref("move_card"), nil))
		assert.Equal(t, "success", a.Tries(board.Ref("show_nothing"), nil))
		assert.Equal(t, "success", a.Tries(board.Ref("show_board"), object{"count": 2}))
		listed := l.Parts()
		assert.Equal(t, []string{"ui://board"}, listed.Texts(`parts.#(type=="mcp_app")#.app.resourceUri`))

		k.Page("<!doctype html><title>Swapped</title>")
		l.Owner.Scoped("read", "send").Get(listed.Text("parts.0.resourceUrl")).Is(403)
		assert.Equal(t, []string{rig.BoardPage, `{"count":2}`, `show_board {"count":2}`},
			l.Owner.Get(listed.Text("parts.0.resourceUrl")).Is(200).Texts("[html,arguments,result.content.0.text]"))

		bridge, before := listed.Text("parts.0.bridgeUrl"), len(k.Called())
		ask := func(id, method string, params object, confirmed bool) rig.Reply {
			return l.Owner.Post(bridge, object{"clientRequestId": "request-" + id, "method": method, "params": params, "confirmed": confirmed})
		}
		move, link := object{"name": "move_card", "arguments": object{"title": "a"}}, object{"url": "https://example.com/a"}
		state := object{"content": []object{{"type": "text", "text": "Card a\n\nis done"}}}
		for method, params := range map[string]object{"tools/call": move, "ui/open-link": link, "ui/update-model-context": state} {
			ask(method[len(method)-4:], method, params, false).Fails(409, "mcp_app_confirmation_required")
		}
		assert.Len(t, k.Called(), before)
		assert.Empty(t, l.Owner.Get("/v1/commands").Texts("commands.#.id"))
		for range 2 {
			assert.Equal(t, `move_card {"title":"a"}`, ask("call", "tools/call", move, true).Is(200).Text("call.result.content.0.text"))
			assert.Equal(t, "https://example.com/a", ask("link", "ui/open-link", link, true).Is(200).Text("url"))
			ask("text", "ui/update-model-context", state, true).Is(200)
		}
		l.AwaitWakes(`{"content":[{"text":"Card a\n\nis done","type":"text"}]}`)

		call := func(name string) rig.Reply { return ask(name, "tools/call", object{"name": name}, true) }
		ask("script", "ui/open-link", object{"url": "javascript:alert(1)"}, true).Fails(400, "invalid_request")
		call("plan_board").Fails(404, "tool_not_found")
		call("add_page").Fails(403, "tool_not_granted")
		board.Permit("list_pages", "denied")
		call("list_pages").Fails(403, "tool_denied")
		assert.Len(t, k.Called(), before+1)
		call("show_board").Is(200)
		assert.Len(t, l.Parts().Texts("parts.#.id"), 1, "an app's own call publishes no other")

		// The provider is listed just before a call, so the change is found although nobody has looked.
		k.Define(rig.ToolWithPage("show_board", "ui://another"), nil)
		assert.Equal(t, "mcp_app_identity_mismatch", ask("changed", "tools/call", move, true).Is(200).Text("call.code"))
		ask("changed-again", "tools/call", move, true).Fails(409, "mcp_app_identity_mismatch")
		l.Owner.Do("DELETE", grant, nil).Is(200)
		ask("revoked", "tools/call", move, true).Fails(403, "grant_revoked")
		assert.Len(t, k.Called(), before+2)
		assert.Empty(t, l.Owner.Get(l.Path()+"/threads/"+sim.FullAccessThread+"/parts").Is(200).Texts("parts.#.id"))
	})
}
