package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/protocol"
)

func TestAPlanIsSentBackWithOneNote(t *testing.T) {
	terminal := newMachine(t)
	w := rig.PrepareWorldIn(t, t.TempDir(), time.Now().Truncate(time.Minute))
	w.Serve()
	p := w.AddPeer(rig.WorkspaceOf(rig.LocalReady))
	path := p.ShowApproval(protocol.Blocker{ThreadID: rig.OwnThread, RequestKind: protocol.RequestPlan, Detail: "# Clean up\n\n- Run `sudo rm -rf build`"})
	assert.JSONEq(t, `["Go ahead with this plan?","low",true]`, p.Owner.Get("/v1/inbox").Get("items.0.[title,risk,takesMessage]").Raw)
	assert.Contains(t, p.Owner.Get("/v1/notifications").Texts("notifications.#.title"), "An agent has a plan")
	card := p.Owner.AddDevice("agent-controller", p.ID, rig.OwnThread).Get("/v1/device/approvals").Get("providerApprovals.0")
	assert.JSONEq(t, `["Clean up Run sudo rm -rf build",true]`, card.Get("[detail,takesMessage,truncated]").Raw)

	owner := p.Owner.With("Prefer", "respond-async")
	decide := func(decision, note string) rig.Reply {
		return owner.Post(path, object{"decision": decision, "message": note})
	}
	assert.Contains(t, decide("accept", "fine").Is(400).Text("error.message"), "only with the decision decline")
	assert.Contains(t, decide("decline", strings.Repeat("长", 4001)).Is(400, 413).Text("error.message"), "4000")
	key, token := p.Owner.Get("/v1/inbox").Text("items.0.key"), p.Owner.Post("/v1/tokens", object{"scopes": []string{"read", "approve"}}).Text("secret")
	terminal.start("approve", key, "--message", " Keep the build.\n", "--server", p.URL, "--token", token).Exits(0)
	p.Heard.Await(protocol.TypeRequest, `"message":"Keep the build."`)
	decide("decline", "Keep the build.").Is(200)
	decide("decline", "Another note").Fails(409, "already_answered")
	decide("decline", "").Fails(409, "already_answered")
}
