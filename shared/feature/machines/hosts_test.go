package machines_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/protocol"
)

func prompt(p *rig.Peer, threadID string) rig.Reply {
	return p.Owner.With("Prefer", "respond-async").
		Post("/v1/intents", rig.IntentRequest(rig.Prompt("hello"), object{"environmentId": p.ID, "threadId": threadID}))
}

func TestAMachineWithoutT3IsHealthyAndCapable(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		p := rig.NewWorld(t).AddPeer(rig.WorkspaceOf(rig.LocalReady))
		p.ShowThread(protocol.Thread{ID: rig.OwnThread})
		agent := protocol.Provider{
			InstanceID:   "claude-code",
			Host:         protocol.HostLocal,
			Enabled:      true,
			Installed:    true,
			Models:       []protocol.Model{{Slug: "sonnet"}},
			Capabilities: &rig.OwnAgent,
		}
		p.Tell(
			protocol.TypeEvent,
			protocol.Record{Kind: protocol.KindCatalogue, Key: protocol.Key(), Catalogue: &protocol.Catalogue{Providers: []protocol.Provider{agent}}},
		)

		shown := p.Owner.Environment(p.ID)
		assert.JSONEq(
			t,
			`["workshop","reachable","compatible",[{"host":"local","health":"ready"}]]`,
			shown.Get("[label,status,health.compatibility.status,hosts]").Raw,
		)
		manifest := p.Owner.Get(p.Path() + "/capabilities").Is(200).Get("manifest")
		assert.JSONEq(t, `["supported","unsupported",["approval-required","auto-accept-edits"],null]`,
			manifest.Get("[features.dispatch.state,features.terminal.state,runtimeModes,recovery]").Raw)
		assert.NotContains(t, p.Owner.Get("/v1/observability/alerts").Is(200).Body, `"environment.`)

		desk := p.Owner.AddDevice("agent-controller", p.ID, rig.OwnThread)
		assert.Equal(t, "READY", desk.Get("/v1/device/environments").Is(200).Text("environments.0.health.action"))
		p.Owner.LayOut(desk, rig.MacroStep(p.Owner.SaveShell("ls"))).Is(200)
		assert.Equal(t, []string{"true"}, desk.Get("/v1/device/controls").Is(200).Texts("controls.#.enabled"))
	})
}

func TestWhileT3IsDownOnlyItsThreadsAreStale(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		p := rig.NewWorld(t).AddPeer(rig.WorkspaceOf(rig.LocalReady, rig.T3Ready))
		p.ShowApproval(protocol.Blocker{ThreadID: rig.OwnThread, RequestedAt: "1"})
		p.ShowApproval(protocol.Blocker{ThreadID: rig.T3Thread, RequestedAt: "2"})
		p.Clock.Advance(time.Second)
		p.Describe(rig.WorkspaceOf(rig.LocalReady, rig.T3Stopped))
		lostAt := p.Owner.Environment(p.ID).Get("health.lastReachableAt").String()
		p.PassTimeUntil("the owner is told", func() bool { return slices.Contains(p.Owner.Notifications(), "t3.offline") })
		p.Describe(rig.WorkspaceOf(rig.LocalReady, rig.T3Stopped))

		assert.JSONEq(t, `["live",["ready","stopped"]]`, p.Owner.Environment(p.ID).Get("[freshness,hosts.#.health]").Raw)
		assert.Equal(t, []string{"false", "true"}, p.Owner.Get("/v1/inbox").Texts("items.#.stale"))
		assert.Equal(t, "false", p.Owner.Get(p.Path()+"/threads/"+rig.OwnThread).Text("stale"))
		assert.JSONEq(t, `[true,"`+lostAt+`"]`, p.Owner.Get(p.Path()+"/threads/"+rig.T3Thread).Get("[stale,observedAt]").Raw)
		cards := p.Owner.AddDevice("agent-controller", p.ID, rig.OwnThread).Get("/v1/device/approvals")
		assert.Equal(t, []string{rig.T3Thread}, cards.Texts("providerApprovals.#(stale==true)#.threadId"))
		assert.Contains(t, p.Owner.Get("/v1/observability/alerts").Body, "environment.t3_unreachable")

		p.Describe(rig.WorkspaceOf(rig.LocalReady, rig.T3Ready))
		assert.Contains(t, p.Owner.Notifications(), "t3.recovered")
		assert.Equal(t, []string{"false", "false"}, p.Owner.Get("/v1/inbox").Texts("items.#.stale"))
	})
}

func TestAnExpiredTokenBlocksOnlyT3sThreads(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		workspace := rig.WorkspaceOf(rig.LocalReady, protocol.HostHealth{Host: protocol.HostT3, Health: protocol.HealthAuthFailed})
		workspace.TokenExpiresAt = w.Clock.Now().Add(-time.Hour)
		p := w.AddPeer(workspace)
		p.ShowThread(protocol.Thread{ID: rig.OwnThread})
		p.ShowThread(protocol.Thread{ID: rig.T3Thread})
		prompt(p, rig.T3Thread).Fails(409, "token_expired")
		assert.Equal(t, "queued", prompt(p, rig.OwnThread).Is(202).Text("command.status"))
	})
}

func TestOnlyAPromptThatItsHostCannotQueueWaitsADay(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		p := rig.NewWorld(t).AddPeer(rig.WorkspaceOf(rig.LocalReady, rig.T3Ready))
		for threadID, want := range map[string]time.Duration{rig.OwnThread: time.Minute, rig.T3Thread: 24 * time.Hour} {
			p.ShowThread(protocol.Thread{ID: threadID, RuntimeMode: protocol.ModeFullAccess, LatestTurn: &protocol.Turn{State: protocol.TurnRunning}})
			sent := prompt(p, threadID).Is(202)
			assert.Equal(t, want, sent.Get("command.deliverBy").Time().Sub(sent.Get("command.createdAt").Time()), threadID)
		}
	})
}

func TestASnapshotLeavesTheRecordsOfAnUnlistedHost(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		p := rig.NewWorld(t).AddPeer(rig.WorkspaceOf(rig.LocalReady, rig.T3Stopped))
		p.ShowThread(protocol.Thread{ID: rig.OwnThread})
		p.ShowThread(protocol.Thread{ID: rig.T3Thread})
		listed := func() []string { return p.Owner.Get(p.Path() + "/snapshot").Is(200).Texts("snapshot.threads.#.id") }
		p.Tell(protocol.TypeSnapshot, protocol.Snapshot{Kind: protocol.KindThread, Unlisted: []string{protocol.HostT3}})
		assert.Equal(t, []string{rig.T3Thread}, listed())
		p.Tell(protocol.TypeSnapshot, protocol.Snapshot{Kind: protocol.KindThread})
		assert.Empty(t, listed())
	})
}
