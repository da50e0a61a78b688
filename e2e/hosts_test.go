package e2e

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/shared/protocol"
)

// These tests hold the gateway to what a connector says of its hosts. The agents folder runs the hosts themselves.

const (
	ownThread = "thread-own"
	t3Thread  = "thread-t3"
)

var (
	localReady = protocol.HostHealth{Host: protocol.HostLocal, Health: protocol.HealthReady}
	t3Ready    = protocol.HostHealth{Host: protocol.HostT3, Health: protocol.HealthReady}
	t3Stopped  = protocol.HostHealth{Host: protocol.HostT3, Health: protocol.HealthStopped, Detail: "T3 Code is not running."}
	ownAgent   = protocol.Capabilities{RuntimeModes: []string{"approval-required", "auto-accept-edits"}, InteractionModes: []string{"default"}}
)

// peer is a connector whose every frame the test writes.
type peer struct {
	*world
	id       string
	conn     *websocket.Conn
	heard    *listener
	sequence int64
}

func (w *world) addPeer(workspace protocol.Workspace) *peer {
	code := w.owner.post("/v1/t3/connect-sessions", object{}).is(201).text("code")
	enrolled := w.nobody.post("/v1/connectors/enroll", object{"code": code, "label": "workshop", "protocolVersion": 2}).is(201)
	connector := w.nobody.with("Authorization", "Connector "+enrolled.text("connector.id")+"."+enrolled.text("secret"))
	p := &peer{world: w, id: enrolled.text("environment.id"), conn: connector.dial("/v1/connectors/ticket"), heard: &listener{t: w.t}}
	background(w.t, func(ctx context.Context) {
		for {
			_, frame, err := p.conn.Read(ctx)
			if err != nil {
				return
			}
			p.heard.add(gjson.GetBytes(frame, "type").String(), string(frame))
		}
	})
	p.send(protocol.TypeHello, protocol.Hello{JournalID: "test", Capabilities: append(protocol.Methods(), protocol.Attachments)})
	p.heard.await(protocol.TypeWelcome, "")
	p.describe(workspace)
	w.owner.post("/v1/notifications/read-all", nil).is(200)
	return p
}

func (p *peer) send(frameType string, body any) {
	frame := protocol.NewFrame(frameType, body)
	p.sequence++
	frame.Sequence = p.sequence
	require.NoError(p.t, p.conn.Write(p.t.Context(), websocket.MessageText, frame.Encode()))
}

// tell returns once the gateway has stored it.
func (p *peer) tell(frameType string, body any) {
	before := len(p.heard.named(protocol.TypeAck))
	p.send(frameType, body)
	until(p.t, "it is acknowledged", func() bool { return len(p.heard.named(protocol.TypeAck)) > before })
}

func (p *peer) describe(workspace protocol.Workspace) {
	p.tell(protocol.TypeEvent, protocol.Record{Kind: protocol.KindWorkspace, Workspace: &workspace})
}

func (p *peer) showThread(thread protocol.Thread) {
	if thread.ID == ownThread {
		thread.Host, thread.Capabilities = protocol.HostLocal, &ownAgent
	}
	p.tell(protocol.TypeEvent, protocol.Record{Kind: protocol.KindThread, Key: protocol.Key(thread.ID), Thread: &thread})
}

func (p *peer) showApproval(b protocol.Blocker) (path string) {
	b.Kind, b.RequestID = protocol.BlockerApproval, "request"
	if b.ThreadID == ownThread {
		b.Host, b.TakesMessage = protocol.HostLocal, true
	}
	p.showThread(protocol.Thread{ID: b.ThreadID})
	p.tell(protocol.TypeEvent, protocol.Record{Kind: protocol.KindBlocker, Key: protocol.Key(b.ThreadID, b.RequestID), Blocker: &b})
	return p.path() + "/threads/" + b.ThreadID + "/approvals/" + b.RequestID
}

func (p *peer) path() string { return "/v1/t3/environments/" + p.id }

func (p *peer) prompt(threadID string) reply {
	return p.owner.with("Prefer", "respond-async").post("/v1/intents", request(prompt("hello"), object{"environmentId": p.id, "threadId": threadID}))
}

// hosting is a workspace that is ready, with protocol 1 where it has T3.
func hosting(hosts ...protocol.HostHealth) protocol.Workspace {
	workspace := protocol.Workspace{Health: protocol.HealthReady, Hosts: hosts}
	if len(hosts) > 1 {
		workspace.T3Protocol, workspace.Scopes = 1, []string{"orchestration:read", "orchestration:operate"}
	}
	return workspace
}

func TestAMachineWithoutT3IsHealthyAndCapable(t *testing.T) {
	p := newWorld(t).addPeer(hosting(localReady))
	p.showThread(protocol.Thread{ID: ownThread})
	agent := protocol.Provider{InstanceID: "claude-code", Host: protocol.HostLocal, Enabled: true, Installed: true, Models: []protocol.Model{{Slug: "sonnet"}}, Capabilities: &ownAgent}
	p.tell(protocol.TypeEvent, protocol.Record{Kind: protocol.KindCatalogue, Key: protocol.Key(), Catalogue: &protocol.Catalogue{Providers: []protocol.Provider{agent}}})

	shown := p.owner.environment(p.id)
	assert.JSONEq(t, `["workshop","reachable","compatible",[{"host":"local","health":"ready"}]]`, shown.Get("[label,status,health.compatibility.status,hosts]").Raw)
	manifest := p.owner.get(p.path() + "/capabilities").is(200).get("manifest")
	assert.JSONEq(t, `["supported","unsupported",["approval-required","auto-accept-edits"],null]`,
		manifest.Get("[features.dispatch.state,features.terminal.state,runtimeModes,recovery]").Raw)
	assert.NotContains(t, p.owner.get("/v1/observability/alerts").is(200).body, `"environment.`)

	desk := p.owner.addDevice("agent-controller", p.id, ownThread)
	assert.Equal(t, "READY", desk.get("/v1/device/environments").is(200).text("environments.0.health.action"))
	p.owner.layOut(desk, step(p.owner.saveShell("ls"))).is(200)
	assert.Equal(t, []string{"true"}, desk.get("/v1/device/controls").is(200).texts("controls.#.enabled"))
}

func TestWhileT3IsDownOnlyItsThreadsAreStale(t *testing.T) {
	p := newWorld(t).addPeer(hosting(localReady, t3Ready))
	p.showApproval(protocol.Blocker{ThreadID: ownThread, RequestedAt: "1"})
	p.showApproval(protocol.Blocker{ThreadID: t3Thread, RequestedAt: "2"})
	p.clock.Advance(time.Second)
	p.describe(hosting(localReady, t3Stopped))
	lostAt := p.owner.environment(p.id).Get("health.lastReachableAt").String()
	p.passTimeUntil("the owner is told", func() bool { return slices.Contains(p.owner.told(), "t3.offline") })
	p.describe(hosting(localReady, t3Stopped))

	assert.JSONEq(t, `["live",["ready","stopped"]]`, p.owner.environment(p.id).Get("[freshness,hosts.#.health]").Raw)
	assert.Equal(t, []string{"false", "true"}, p.owner.get("/v1/inbox").texts("items.#.stale"))
	assert.Equal(t, "false", p.owner.get(p.path()+"/threads/"+ownThread).text("stale"))
	assert.JSONEq(t, `[true,"`+lostAt+`"]`, p.owner.get(p.path()+"/threads/"+t3Thread).get("[stale,observedAt]").Raw)
	cards := p.owner.addDevice("agent-controller", p.id, ownThread).get("/v1/device/approvals")
	assert.Equal(t, []string{t3Thread}, cards.texts("providerApprovals.#(stale==true)#.threadId"))
	assert.Contains(t, p.owner.get("/v1/observability/alerts").body, "environment.t3_unreachable")

	p.describe(hosting(localReady, t3Ready))
	assert.Contains(t, p.owner.told(), "t3.recovered")
	assert.Equal(t, []string{"false", "false"}, p.owner.get("/v1/inbox").texts("items.#.stale"))
}

func TestAnExpiredTokenBlocksOnlyT3sThreads(t *testing.T) {
	w := newWorld(t)
	workspace := hosting(localReady, protocol.HostHealth{Host: protocol.HostT3, Health: protocol.HealthAuthFailed})
	workspace.TokenExpiresAt = w.clock.Now().Add(-time.Hour)
	p := w.addPeer(workspace)
	p.showThread(protocol.Thread{ID: ownThread})
	p.showThread(protocol.Thread{ID: t3Thread})
	p.prompt(t3Thread).fails(409, "token_expired")
	assert.Equal(t, "queued", p.prompt(ownThread).is(202).text("command.status"))
}

func TestOnlyAPromptThatItsHostCannotQueueWaitsADay(t *testing.T) {
	p := newWorld(t).addPeer(hosting(localReady, t3Ready))
	for threadID, want := range map[string]time.Duration{ownThread: time.Minute, t3Thread: 24 * time.Hour} {
		p.showThread(protocol.Thread{ID: threadID, RuntimeMode: protocol.ModeFullAccess, LatestTurn: &protocol.Turn{State: protocol.TurnRunning}})
		sent := p.prompt(threadID).is(202)
		assert.Equal(t, want, sent.get("command.deliverBy").Time().Sub(sent.get("command.createdAt").Time()), threadID)
	}
}

func TestASnapshotLeavesTheRecordsOfAnUnlistedHost(t *testing.T) {
	p := newWorld(t).addPeer(hosting(localReady, t3Stopped))
	p.showThread(protocol.Thread{ID: ownThread})
	p.showThread(protocol.Thread{ID: t3Thread})
	listed := func() []string { return p.owner.get(p.path() + "/snapshot").is(200).texts("snapshot.threads.#.id") }
	p.tell(protocol.TypeSnapshot, protocol.Snapshot{Kind: protocol.KindThread, Unlisted: []string{protocol.HostT3}})
	assert.Equal(t, []string{t3Thread}, listed())
	p.tell(protocol.TypeSnapshot, protocol.Snapshot{Kind: protocol.KindThread})
	assert.Empty(t, listed())
}

func TestAPlanIsSentBackWithOneNote(t *testing.T) {
	terminal := newMachine(t)
	w := prepareWorldIn(t, t.TempDir(), time.Now().Truncate(time.Minute))
	w.serve()
	p := w.addPeer(hosting(localReady))
	path := p.showApproval(protocol.Blocker{ThreadID: ownThread, RequestKind: protocol.RequestPlan, Detail: "# Clean up\n\n- Run `sudo rm -rf build`"})
	assert.JSONEq(t, `["Go ahead with this plan?","low",true]`, p.owner.get("/v1/inbox").get("items.0.[title,risk,takesMessage]").Raw)
	assert.Contains(t, p.owner.get("/v1/notifications").texts("notifications.#.title"), "An agent has a plan")
	card := p.owner.addDevice("agent-controller", p.id, ownThread).get("/v1/device/approvals").get("providerApprovals.0")
	assert.JSONEq(t, `["Clean up Run sudo rm -rf build",true]`, card.Get("[detail,takesMessage,truncated]").Raw)

	owner := p.owner.with("Prefer", "respond-async")
	decide := func(decision, note string) reply {
		return owner.post(path, object{"decision": decision, "message": note})
	}
	assert.Contains(t, decide("accept", "fine").is(400).text("error.message"), "only with the decision decline")
	assert.Contains(t, decide("decline", strings.Repeat("长", 4001)).is(400, 413).text("error.message"), "4000")
	key, token := p.owner.get("/v1/inbox").text("items.0.key"), p.owner.post("/v1/tokens", object{"scopes": []string{"read", "approve"}}).text("secret")
	terminal.start("approve", key, "--message", " Keep the build.\n", "--server", p.url, "--token", token).Exits(0)
	p.heard.await(protocol.TypeRequest, `"message":"Keep the build."`)
	decide("decline", "Keep the build.").is(200)
	decide("decline", "Another note").fails(409, "already_answered")
	decide("decline", "").fails(409, "already_answered")
}
