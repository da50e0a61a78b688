package threads_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/platform/queue"
	"agentcontroller/shared/protocol"
)

const (
	unlistedModel = `{"instanceId":"claude-code","model":"claude-sonnet-5-6"}`
	obstacle      = "It is open in a terminal. Close that, or fork."
	pushesPath    = "/v1/push/deliveries"
)

func addWorkshop(t *testing.T) *rig.Peer {
	return rig.NewWorld(t, rig.PrivateURLs).AddPeer(rig.WorkspaceOf(rig.LocalReady))
}

func inTerminal() protocol.Thread {
	return protocol.Thread{
		ID: rig.OwnThread, ProjectID: "uploader", ModelSelection: json.RawMessage(unlistedModel), UpdatedAt: "1",
		Terminal:     &protocol.Terminal{Obstacle: obstacle},
		Capabilities: &protocol.Capabilities{Fork: true, RuntimeModes: []string{"approval-required"}, InteractionModes: []string{"default"}},
	}
}

func showTurn(p *rig.Peer, turn protocol.Turn) {
	shown := inTerminal()
	turn.Origin = protocol.OriginLaptop
	shown.LatestTurn = &turn
	p.ShowThread(shown)
}

func answerAtTheKeyboard(p *rig.Peer) {
	key := protocol.Key(rig.OwnThread, "request")
	p.Tell(protocol.TypeEvent, protocol.Record{Kind: protocol.KindBlocker, Key: key, Resolved: true, InTerminal: true})
}

func hurried(p *rig.Peer) rig.Caller { return p.Owner.With("Prefer", "respond-async") }

func intend(p *rig.Peer, intent object) rig.Reply {
	return hurried(p).Post("/v1/intents", rig.IntentRequest(intent, object{"environmentId": p.ID, "threadId": rig.OwnThread}))
}

func TestWhatIsAttendedIsSentAfterThirtySecondsIfItIsStillNews(t *testing.T) {
	ask := func(p *rig.Peer) { p.ShowApproval(protocol.Blocker{ThreadID: rig.OwnThread, Attended: true}) }
	finish := func(p *rig.Peer) {
		showTurn(p, protocol.Turn{TurnID: "1", State: "completed", Fresh: true, Attended: true})
	}
	goOn := func(p *rig.Peer) { showTurn(p, protocol.Turn{TurnID: "2", State: "running"}) }
	for name, c := range map[string]struct {
		first, then func(*rig.Peer)
		outcome     string
		posts       int
	}{
		"a request still waits":  {ask, ask, "sent", 1},
		"a request is answered":  {ask, answerAtTheKeyboard, "suppressed settled", 0},
		"a turn is the last":     {finish, finish, "sent", 1},
		"another turn has begun": {finish, goOn, "suppressed settled", 0},
	} {
		rig.RunCase(t, name, func(t *testing.T) {
			p := addWorkshop(t)
			p.Owner.Put("/v1/settings/notifications", object{"level": "active"}).Is(200)
			phone, program := p.Owner.AddBrowser(), rig.NewReceiver(t)
			hook := "/v1/webhooks/" + p.Owner.Post("/v1/webhooks", object{"url": program.URL}).Is(201).Text("webhook.id") + "/deliveries"
			c.first(p)
			assert.Len(t, p.Owner.Notifications(), 1)
			p.Clock.Advance(29 * time.Second)
			c.then(p)
			rig.Settle(t)
			assert.Equal(t, []string{"pending"}, p.Owner.Outcomes(pushesPath))
			assert.Equal(t, []string{"pending"}, p.Owner.Outcomes(hook))

			p.Clock.Advance(2 * time.Second)
			p.TickThrice()
			p.Owner.AwaitOutcomes(pushesPath, c.outcome)
			p.Owner.AwaitOutcomes(hook, c.outcome)
			assert.Len(t, phone.Received(), c.posts)
			assert.Len(t, program.Received(), c.posts)
		})
	}
}

// forgetful loses its delayed messages, as a restart does to a queue in memory.
type forgetful struct{ queue.Queue }

func (q forgetful) Send(ctx context.Context, body string, delay time.Duration) error {
	if delay > 0 {
		return nil
	}
	return q.Queue.Send(ctx, body, delay)
}

func TestADelayedPushOutlivesItsQueueMessage(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.PrepareWorld(t, rig.PrivateURLs)
		w.Gateway.Queues.Push = forgetful{w.Gateway.Queues.Push}
		w.Serve()
		p := w.AddPeer(rig.WorkspaceOf(rig.LocalReady))
		phone := w.Owner.AddBrowser()
		p.ShowApproval(protocol.Blocker{ThreadID: rig.OwnThread, Attended: true})
		w.Clock.Advance(31 * time.Second)
		rig.Settle(t)
		assert.Empty(t, phone.Titles())

		w.TickThrice()
		w.Owner.AwaitPushes("sent")
		assert.Equal(t, []string{"An agent needs approval"}, phone.Titles())
	})
}

func TestOnlyAFreshTurnOfANewThreadIsNews(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		p := addWorkshop(t)
		p.ShowThread(protocol.Thread{ID: "past", LatestTurn: &protocol.Turn{TurnID: "1", State: "completed", Origin: protocol.OriginLaptop}})
		assert.Empty(t, p.Owner.Notifications())
		showTurn(p, protocol.Turn{TurnID: "1", State: "completed", Fresh: true})
		showTurn(p, protocol.Turn{TurnID: "1", State: "completed", Fresh: true})
		assert.Equal(t, []string{"turn.completed"}, p.Owner.Notifications())
	})
}

func TestARequestThatOnlyItsTerminalCanAnswerTakesNoAnswer(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		p := addWorkshop(t)
		path := p.ShowApproval(protocol.Blocker{
			ThreadID: rig.OwnThread, RequestKind: "command", Summary: "Install hooks.", OnlyInTerminal: true,
		})
		desk := p.Owner.AddDevice("agent-controller", p.ID, rig.OwnThread)
		p.Owner.Post(path, object{"decision": "accept"}).Fails(409, "answer_in_terminal")
		desk.Post("/v1/device/provider-approvals/request", object{"decision": "decline"}).Fails(409, "answer_in_terminal")
		intend(p, rig.Decision("request", "accept")).Fails(409, "answer_in_terminal")

		item := p.Owner.AwaitInbox(1)[0].Get("[title,risk,onlyInTerminal,decisions,takesMessage]")
		assert.JSONEq(t, `["Waiting in the terminal","medium",true]`, item.Raw)
		card := desk.Get("/v1/device/approvals").Get("providerApprovals.0.[onlyInTerminal,detail,truncated]")
		assert.JSONEq(t, `[true,"Install hooks."]`, card.Raw)
		assert.Equal(t, "false", p.Owner.Get(p.Path()+"/threads/"+rig.OwnThread+"/approvals").Text("approvals.0.answerable"))
		assert.Equal(t, []string{"provider.approval_required"}, p.Owner.Notifications())
	})
}

func TestAnAnswerThatLosesToTheKeyboardCountsForNothing(t *testing.T) {
	for name, c := range map[string]struct {
		code           string
		tombstoneFirst bool
	}{
		"the failure comes first":   {"answered_in_terminal", false},
		"the tombstone comes first": {"answered_in_terminal", true},
		"it fails in another way":   {"agent_gone", true},
	} {
		rig.RunCase(t, name, func(t *testing.T) {
			p := addWorkshop(t)
			events := p.Owner.Subscribe("/v1")
			path := p.ShowApproval(protocol.Blocker{ThreadID: rig.OwnThread})
			id := hurried(p).Post(path, object{"decision": "accept"}).Is(202).Text("command.id")
			p.Heard.Await(protocol.TypeRequest, id)
			if c.tombstoneFirst {
				answerAtTheKeyboard(p)
			}
			p.Tell(protocol.TypeFailed, protocol.Outcome{RequestID: id, Status: protocol.StatusFailed, Code: c.code})
			assert.Empty(t, p.Owner.Get("/v1/inbox").Texts("items"))
			answerAtTheKeyboard(p)

			events.Await("inbox.changed", `"answeredIn":"terminal"`)
			shown := p.Owner.Get(p.Path() + "/threads/" + rig.OwnThread + "/approvals").Get("approvals.0")
			assert.JSONEq(t, `["resolved","terminal",null,null]`, shown.Get("[status,answeredIn,decision,localDecision]").Raw)
			assert.Equal(t, "failed", p.Owner.Status(id))
			assert.Equal(t, []string{"provider.approval_required"}, p.Owner.Notifications())
			p.Owner.Post(path, object{"decision": "accept"}).Fails(409, "answered_in_terminal")
		})
	}
}

func TestAPromptSaysWhyATerminalHoldsItUpOrRefusesIt(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		p := addWorkshop(t)
		p.ShowThread(inTerminal())
		assert.Equal(t, obstacle, p.Owner.Get(p.Path()+"/snapshot").Text("snapshot.threads.0.terminal.obstacle"))
		assert.Equal(t, obstacle, p.Owner.Get(p.Path()+"/threads/"+rig.OwnThread).Text("thread.terminal.obstacle"))

		id := intend(p, rig.Prompt("hello")).Is(202).Text("command.id")
		p.Heard.Await(protocol.TypeRequest, id)
		assert.False(t, p.Heard.Has(protocol.TypeRequest, "modelSelection"))
		p.Tell(protocol.TypeAccepted, protocol.Outcome{RequestID: id, Status: protocol.StatusDispatched, Accepted: true, Waiting: true})
		assert.Equal(t, obstacle, p.Owner.Command(id).Text("obstacle"))

		p.Tell(protocol.TypeFailed, protocol.Outcome{RequestID: id, Status: protocol.StatusFailed, Code: "mode_too_permissive", Detail: "Why."})
		assert.JSONEq(t, `["mode_too_permissive","Why."]`, p.Owner.Command(id).Get("[command.result.code,command.result.reason,obstacle]").Raw)
	})
}

func TestAForkTakesItsOriginalsProjectAndModel(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		p := addWorkshop(t)
		launch := func(body object) rig.Reply { return hurried(p).Post(p.Path()+"/threads", body) }
		launch(object{"forkOf": rig.OwnThread}).Fails(404, "thread_not_found")
		p.ShowThread(protocol.Thread{ID: rig.OwnThread})
		launch(object{"forkOf": rig.OwnThread}).Fails(409, "cannot_fork")
		p.ShowThread(protocol.Thread{ID: rig.T3Thread, Capabilities: inTerminal().Capabilities, ModelSelection: inTerminal().ModelSelection})
		launch(object{"forkOf": rig.T3Thread}).Fails(409, "cannot_fork")
		p.ShowThread(inTerminal())
		assert.Contains(t, launch(object{"text": "no project"}).Is(400).Body, "projectId")
		assert.Contains(t, launch(object{"forkOf": rig.OwnThread, "projectId": "other"}).Is(400).Body, "projectId")
		codex := object{"instanceId": "codex", "model": "any"}
		assert.Contains(t, launch(object{"forkOf": rig.OwnThread, "modelSelection": codex}).Is(400).Body, "claude-code")

		body := object{"clientRequestId": "fork-once", "forkOf": " " + rig.OwnThread, "text": "go on"}
		made := launch(body).Is(202)
		assert.JSONEq(t, `["uploader",`+unlistedModel+`,null]`, made.Get("[projectId,modelSelection,modelRecovery]").Raw)
		assert.Equal(t, made.Text("threadId"), launch(body).Is(202).Text("threadId"))
		p.Heard.Await(protocol.TypeRequest, `"runtimeMode":"approval-required","interactionMode":"default","forkOf":"`+rig.OwnThread+`"`)
	})
}

func TestAThreadThatWasArchivedOrDeletedCanComeBack(t *testing.T) {
	for method, suffix := range map[string]string{"POST": "/archive", "DELETE": ""} {
		rig.RunCase(t, method, func(t *testing.T) {
			p := addWorkshop(t)
			p.ShowThread(inTerminal())
			desk := p.Owner.AddDevice("agent-controller", p.ID, rig.OwnThread)
			path := p.Path() + "/threads/" + rig.OwnThread
			id := hurried(p).Do(method, path+suffix, nil).Is(202).Text("command.id")
			p.Tell(protocol.TypeCompleted, protocol.Outcome{RequestID: id, Status: protocol.StatusCompleted, Accepted: true})
			p.Tell(protocol.TypeEvent, protocol.Record{Kind: protocol.KindThread, Key: protocol.Key(rig.OwnThread)})
			p.Owner.Get(path).Is(404)

			showTurn(p, protocol.Turn{TurnID: "2", State: "running"})
			showTurn(p, protocol.Turn{TurnID: "2", State: "completed"})
			assert.Equal(t, []string{rig.OwnThread}, p.Owner.Get(p.Path()+"/snapshot").Texts("snapshot.threads.#.id"))
			assert.Equal(t, []string{rig.OwnThread}, desk.Get("/v1/device/threads").Is(200).Texts("threads.#.id"))
			assert.Equal(t, []string{"turn.completed"}, p.Owner.Notifications())
			p.Heard.Await(protocol.TypeRequest, intend(p, rig.Prompt("hello")).Is(202).Text("command.id"))
		})
	}
}
