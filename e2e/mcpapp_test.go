package e2e

import (
	"context"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/shared/protocol"
)

const boardPage = "<!doctype html><title>Board</title>"

func withPage(name, uri string) mcp.Tool {
	return mcp.Tool{Name: name, Annotations: readOnly, Meta: mcp.Meta{"ui": object{"resourceUri": uri}}}
}

// newBoard is a wiki with an MCP App.
func newBoard(t *testing.T) *wiki {
	k := newWiki(t)
	k.define(withPage("show_board", "ui://board"), nil)
	k.define(withPage("show_nothing", "ui://missing"), nil)
	k.define(mcp.Tool{Name: "move_card", Meta: mcp.Meta{"ui": object{"visibility": []string{"app"}}}}, nil)
	k.define(mcp.Tool{Name: "plan_board", Meta: mcp.Meta{"ui": object{"visibility": []string{"model"}}}}, nil)
	k.page(boardPage)
	return k
}

func (k *wiki) page(html string) {
	k.server.AddResource(&mcp.Resource{Name: "board", URI: "ui://board"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: "ui://board", MIMEType: protocol.AppMediaType, Text: html}}}, nil
	})
}

func TestAnAppIsPinnedAndActsOnlyWhenConfirmedAndGranted(t *testing.T) {
	l, k := newWorld(t, privateURLs).addLaptop(2), newBoard(t)
	a, board := l.mainAgent(), l.owner.connectTo(k.url)
	grant := board.grant(object{"scope": "account", "tools": []string{"show_board", "show_nothing", "move_card", "plan_board", "list_pages"}})
	assert.NotContains(t, a.findTools(""), board.ref("move_card"))
	assert.Equal(t, "tool_not_found", a.tries(board.ref("move_card"), nil))
	assert.Equal(t, "success", a.tries(board.ref("show_nothing"), nil))
	assert.Equal(t, "success", a.tries(board.ref("show_board"), object{"count": 2}))
	listed := l.parts()
	assert.Equal(t, []string{"ui://board"}, listed.texts(`parts.#(type=="mcp_app")#.app.resourceUri`))

	k.page("<!doctype html><title>Swapped</title>")
	l.owner.scoped("read", "send").get(listed.text("parts.0.resourceUrl")).is(403)
	assert.Equal(t, []string{boardPage, `{"count":2}`, `show_board {"count":2}`},
		l.owner.get(listed.text("parts.0.resourceUrl")).is(200).texts("[html,arguments,result.content.0.text]"))

	bridge, before := listed.text("parts.0.bridgeUrl"), len(k.called())
	ask := func(id, method string, params object, confirmed bool) reply {
		return l.owner.post(bridge, object{"clientRequestId": "request-" + id, "method": method, "params": params, "confirmed": confirmed})
	}
	move, link := object{"name": "move_card", "arguments": object{"title": "a"}}, object{"url": "https://example.com/a"}
	state := object{"content": []object{{"type": "text", "text": "Card a\n\nis done"}}}
	for method, params := range map[string]object{"tools/call": move, "ui/open-link": link, "ui/update-model-context": state} {
		ask(method[len(method)-4:], method, params, false).fails(409, "mcp_app_confirmation_required")
	}
	assert.Len(t, k.called(), before)
	assert.Empty(t, l.owner.get("/v1/commands").texts("commands.#.id"))
	for range 2 {
		assert.Equal(t, `move_card {"title":"a"}`, ask("call", "tools/call", move, true).is(200).text("call.result.content.0.text"))
		assert.Equal(t, "https://example.com/a", ask("link", "ui/open-link", link, true).is(200).text("url"))
		ask("text", "ui/update-model-context", state, true).is(200)
	}
	l.awaitWakes(`{"content":[{"text":"Card a\n\nis done","type":"text"}]}`)

	call := func(name string) reply { return ask(name, "tools/call", object{"name": name}, true) }
	ask("script", "ui/open-link", object{"url": "javascript:alert(1)"}, true).fails(400, "invalid_request")
	call("plan_board").fails(404, "tool_not_found")
	call("add_page").fails(403, "tool_not_granted")
	board.permit("list_pages", "denied")
	call("list_pages").fails(403, "tool_denied")
	assert.Len(t, k.called(), before+1)
	call("show_board").is(200)
	assert.Len(t, l.parts().texts("parts.#.id"), 1, "an app's own call publishes no other")

	// The provider is listed just before a call, so the change is found although nobody has looked.
	k.define(withPage("show_board", "ui://another"), nil)
	assert.Equal(t, "mcp_app_identity_mismatch", ask("changed", "tools/call", move, true).is(200).text("call.code"))
	ask("changed-again", "tools/call", move, true).fails(409, "mcp_app_identity_mismatch")
	l.owner.do("DELETE", grant, nil).is(200)
	ask("revoked", "tools/call", move, true).fails(403, "grant_revoked")
	assert.Len(t, k.called(), before+2)
	assert.Empty(t, l.owner.get(l.path()+"/threads/"+sim.FullAccessThread+"/parts").is(200).texts("parts.#.id"))
}
