package e2e

import (
	"context"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/processtest"
	"agentcontroller/shared/platform/blob"
)

func (l *laptop) threadPath(threadID string) string {
	return "/v1/t3/environments/" + l.id + "/threads/" + threadID
}

func (c caller) awaitInbox(count int) (items []gjson.Result) {
	c.t.Helper()
	until(c.t, "the inbox is as expected", func() bool {
		items = c.get("/v1/inbox").is(200).get("items").Array()
		return len(items) == count
	})
	return items
}

// raise has someone at the laptop type a prompt that blocks, and returns its item, escaped id and all.
func (l *laptop) raise(text string) (item gjson.Result, escapedID string) {
	l.t3.Type(sim.MainThread, text)
	item = l.owner.awaitInbox(1)[0]
	return item, url.PathEscape(item.Get("id").String())
}

func TestTheInboxHoldsAllThatWaitsOnAllLaptopsOldestFirst(t *testing.T) {
	w := newWorld(t)
	one, two := w.addLaptop(2), w.addLaptop(1)
	for i, raise := range []func(){
		func() { one.t3.Type(sim.MainThread, "APPROVE: sh -c 'rm -Rf build'") },
		func() { two.t3.Type(sim.FullAccessThread, "ASK") },
		func() { one.hold(one.desk, "npm install") },
		func() { two.t3.Type(sim.MainThread, "EDIT: /home/me/.ssh/config") },
	} {
		w.clock.Advance(time.Second)
		raise()
		w.owner.awaitInbox(i + 1)
	}
	inbox := w.owner.get("/v1/inbox").is(200)
	assert.Equal(t, []string{"provider", "question", "gateway", "provider"}, inbox.texts("items.#.kind"))
	assert.Equal(t, []string{one.id, two.id, one.id, two.id}, inbox.texts("items.#.environmentId"))
	assert.Equal(t, []string{"sh -c 'rm -Rf build'", "Which database?", "npm install", "/home/me/.ssh/config"}, inbox.texts("items.#.detail"))
	assert.Equal(t, []string{"high", "low", "medium", "high"}, inbox.texts("items.#.risk"))
	assert.Equal(t, "shell.destructive.rm-rf", inbox.text("items.0.matchedRule"))
	assert.Equal(t, sim.MainTitle, inbox.text("items.0.threadTitle"))
	assert.Equal(t, "high", one.desk.get("/v1/device/approvals").text("providerApprovals.0.risk"))
}

func TestAnOwnerSeesAllOfALongCommandAndADeviceIsToldThatItDoesNot(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		command := "echo " + strings.Repeat("无害", 2000) + " && git push --force"
		item, id := l.raise("APPROVE: " + command)
		assert.True(t, item.Get("detail").String() == command)
		assert.Equal(t, "shell.vcs.git-push", item.Get("matchedRule").String(), "the risk is that of the whole command")
		listed := l.owner.get(l.threadPath(sim.MainThread) + "/approvals").is(200)
		assert.True(t, listed.text("approvals.0.detail") == command)
		assert.Equal(t, []string{"accept", "acceptForSession", "decline", "cancel"}, listed.texts("allowedDecisions"))
		assert.True(t, l.awaitCard("providerApprovals").get("providerApprovals.0.truncated").Bool())

		l.desk.post("/v1/device/provider-approvals/"+id, object{"decision": "reject"}).is(202)
		until(t, "it is resolved", func() bool {
			return l.owner.get(l.threadPath(sim.MainThread)+"/approvals").text("approvals.0.decision") == "decline"
		})
	})
}

func TestAFileChangeShowsItsDiff(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	item, _ := l.raise("EDIT")
	assert.Equal(t, "notes.txt", item.Get("detail").String())
	assert.Contains(t, item.Get("diff").String(), "+A simulated change.")
	assert.True(t, l.awaitCard("providerApprovals").get("providerApprovals.0.truncated").Bool())
}

func TestPhoneAndDeviceDisagreeWhileTheLinkIsDown(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		_, id := l.raise("APPROVE")
		phone, desk := l.owner.subscribe("/v1"), l.desk.subscribe("/v1/device")
		l.switchOff()

		replies := together(2, func(i int) reply {
			if i == 0 {
				return l.owner.post(l.threadPath(sim.MainThread)+"/approvals/"+id, object{"decision": "accept"})
			}
			return l.desk.post("/v1/device/provider-approvals/"+id, object{"decision": "decline"})
		})
		winner, loser := replies[0], replies[1]
		if winner.status != 202 {
			winner, loser = loser, winner
		}
		verdict := winner.is(202).text("decision.decision")
		assert.Equal(t, "claimed", winner.text("decision.status"), "T3 does not have it yet")
		assert.Equal(t, verdict, loser.fails(409, "already_answered").text("error.details.decision.decision"))
		for _, screen := range []*listener{phone, desk} {
			screen.await("t3.approval.decided", `"decision":"`+verdict+`"`)
		}
		assert.True(t, l.nothingWaits())
		assert.True(t, l.desk.post("/v1/device/provider-approvals/"+id, object{"decision": verdict}).is(200).get("duplicate").Bool())

		l.startConnector()
		l.owner.awaitStatus(winner.text("command.id"), "completed")
		assert.Equal(t, verdict, l.turns(sim.MainThread)[0].Request.Answer)
		phone.await("inbox.changed", `"status":"resolved"`)
		assert.Equal(t, "dispatched", l.owner.get(l.threadPath(sim.MainThread)+"/approvals").text("approvals.0.localDecision.status"))
	})
}

func TestACardClosesAsStaleWhenItsAgentIsGone(t *testing.T) {
	for name, test := range map[string]struct {
		version int
		kill    func(l *laptop, escapedID string)
	}{
		"T3 takes the answer and then finds no agent": {1, func(l *laptop, id string) {
			l.owner.post(l.threadPath(sim.MainThread)+"/approvals/"+id, object{"decision": "accept"}).is(202)
		}},
		"T3 restarts on protocol 1": {1, func(l *laptop, _ string) { l.stopT3(); l.startT3() }},
		"T3 restarts on protocol 2": {2, func(l *laptop, _ string) { l.stopT3(); l.startT3() }},
	} {
		t.Run(name, func(t *testing.T) {
			l := newWorld(t).addLaptop(test.version)
			_, id := l.raise("APPROVE VANISH")
			phone := l.owner.subscribe("/v1")
			test.kill(l, id)

			l.passTimeUntil("the phone is told", func() bool { return phone.has("inbox.changed", `"status":"stale"`) })
			assert.Equal(t, []string{"stale"}, l.owner.get(l.threadPath(sim.MainThread)+"/approvals").texts("approvals.#.status"))
			l.owner.awaitInbox(0)
			assert.True(t, l.nothingWaits())
			late := l.desk.post("/v1/device/provider-approvals/"+id, object{"decision": "accept"}).fails(409, "request_closed")
			assert.Equal(t, "stale", late.text("error.details.approval.status"))
			l.passTimeUntilStatus(l.hurried().submit(prompt("again"), patiently), "completed")
		})
	}
}

func TestAnOptionThatWasCutForTheScreenReachesT3Whole(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		same := strings.Repeat("家👩‍👩‍👧", 10)
		l.t3.Type(sim.FullAccessThread, "ASK: "+same+" first | "+same+" second") // not the device's own thread
		card := l.awaitCard("userInputRequests").get("userInputRequests.0")
		id, shown := url.PathEscape(card.Get("requestId").String()), card.Get("options.1").String()
		assert.Equal(t, "2. 家👩‍👩‍👧家👩‍👩‍👧家…", shown)
		assert.True(t, card.Get("truncated").Bool())

		l.desk.post("/v1/device/user-input/"+id, object{"answers": object{"db": "neither"}}).is(422)
		answered := l.desk.post("/v1/device/user-input/"+id, object{"answers": object{"db": shown}}).is(202)
		l.owner.awaitStatus(answered.text("command.id"), "completed")
		assert.Equal(t, same+" second", gjson.Get(l.turns(sim.FullAccessThread)[0].Request.Answer, "db").String())
		l.owner.post(l.threadPath(sim.FullAccessThread)+"/user-input/"+id, object{"answers": object{"db": same + " second"}}).is(200)
	})
}

func TestAQuestionWithTooManyOptionsNeedsALargerScreen(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	item, id := l.raise("ASK: a | b | c | d | e")
	answers := object{"answers": object{"db": "e"}}
	l.desk.post("/v1/device/user-input/"+id, answers).fails(422, "needs_larger_screen")
	listed := l.owner.get(l.threadPath(sim.MainThread) + "/user-input").is(200)
	assert.Equal(t, "single-choice", listed.text("requests.0.questions.0.shape"))
	assert.False(t, listed.get("requests.0.deviceAnswerable").Bool())
	l.owner.post(l.threadPath(sim.MainThread)+"/user-input/"+item.Get("key").String(), answers).is(202)
}

func TestAHeldAnswerLocksNobodyOut(t *testing.T) {
	l := newWorld(t, "TRUSTED_NETWORKS=10.0.0.0/8").addLaptop(2)
	hold := func() (escapedID, commandID string) {
		_, escapedID = l.raise("APPROVE")
		held := l.desk.post("/v1/device/provider-approvals/"+escapedID, object{"decision": "accept"}).is(202)
		assert.Equal(t, "held", held.text("decision.status"))
		l.owner.awaitInbox(2)
		return escapedID, held.text("command.id")
	}
	id, held := hold()
	declined := l.owner.post(l.threadPath(sim.MainThread)+"/approvals/"+id, object{"decision": "decline"}).is(202)
	assert.Equal(t, "rejected", l.owner.status(held))
	l.owner.awaitStatus(declined.text("command.id"), "completed")
	l.owner.awaitInbox(0)

	_, held = hold()
	l.owner.post("/v1/commands/"+held+"/approve", nil).is(202)
	l.owner.awaitStatus(held, "completed")
	turns := l.turns(sim.MainThread)
	assert.Equal(t, []string{"decline", "accept"}, []string{turns[0].Request.Answer, turns[1].Request.Answer})
}

func TestInboxAndApproveFromATerminal(t *testing.T) {
	m := newMachine(t)
	up, _ := m.startGateway("up")
	up.Prints(`Ready\.`)
	token := m.operatorToken("--scopes", "read,approve")
	m.start("inbox").Exits(0).Prints("Nothing is waiting")
	blockOn := func(text, shown string) (*processtest.Process, string) {
		sent := m.start("send", text)
		sent.Prints("The agent is blocked")
		return sent, m.start("inbox").Exits(0).Prints(`(?m)^(\w{8}) .*\n(?:.*\n)*?.*` + shown)
	}

	sent, id := blockOn("APPROVE: git push", "git push")
	m.start("approve", id).Exits(1).Prints("agentctl login")
	m.start("approve", "--token", token, "--decline", strings.ToUpper(id)).Exits(0)
	assert.Equal(t, "You answered: decline\n", sent.Exits(0).Stdout.String())
	m.start("approve", "--token", token, id).Exits(1).Prints("may have been answered")

	sent, id = blockOn("ASK", `2\. Postgres`)
	m.start("approve", "--token", token, id).Exits(2)
	m.start("approve", "--token", token, "--answer", "2", id).Exits(0)
	assert.Contains(t, sent.Exits(0).Stdout.String(), "Postgres")
}

// T3 describes a Claude tool as "Tool: input", and cuts the input at 400 characters with no mark.
func TestACommandThatT3HasCutIsNotShownAsWhole(t *testing.T) {
	for asked, want := range map[string]string{
		"Bash: echo " + strings.Repeat("a", 395): `["high",true]`,
		"Bash: echo " + strings.Repeat("a", 394): `["low",false]`,
		"Bash: for f in *; do wc $f; done":       `["low",false]`,
		"Bash: rm -rf ~/work":                    `["high",false]`,
	} {
		t.Run(asked[:16], func(t *testing.T) {
			item, _ := newWorld(t).addLaptop(1).raise("APPROVE: " + asked)
			assert.Equal(t, want, item.Get("[risk,truncated]").Raw)
			assert.Equal(t, strings.TrimPrefix(asked, "Bash: "), item.Get("detail").String())
		})
	}
}

func TestAClaudeEditIsShownAndJudgedByItsFile(t *testing.T) {
	for path, want := range map[string]string{"/project/README.md": "medium", "/home/me/.ssh/config": "high"} {
		t.Run(want, func(t *testing.T) {
			input := (`{"file_path":"` + path + `","new_string":"` + strings.Repeat("a", 500))[:397] + "..."
			item, _ := newWorld(t).addLaptop(1).raise("EDIT: Edit: " + input)
			assert.Equal(t, `["`+path+`","`+want+`",true]`, item.Get("[detail,risk,truncated]").Raw)
		})
	}
}

func TestASubagentsApprovalClosesAsResolved(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	phone := l.owner.subscribe("/v1")
	l.t3.AddThread(sim.SubagentThread, "Subagent", "approval-required")
	l.t3.Type(sim.SubagentThread, "APPROVE STREAM")
	key := l.owner.awaitInbox(1)[0].Get("key").String()
	l.desk.post("/v1/device/provider-approvals/"+key, object{"decision": "accept"}).is(202)
	phone.await("inbox.changed", `"status":"resolved"`)
	until(t, "it is no longer listed", func() bool { return l.owner.get(l.threadPath(sim.SubagentThread)+"/approvals").status == 404 })
}

type lostBlobs struct{ blob.Store }

func (lostBlobs) Get(context.Context, string) ([]byte, error) { return nil, blob.ErrNotFound }

func TestALongCardThatClosesDuringTheReadDoesNotFailTheInbox(t *testing.T) {
	w := prepareWorld(t)
	w.gateway.Blobs = lostBlobs{w.gateway.Blobs}
	w.serve()
	item, _ := w.addLaptop(2).raise("APPROVE: echo " + strings.Repeat("x", 12000))
	assert.True(t, item.Get("truncated").Bool())
	assert.Contains(t, item.Get("detail").String(), "echo xxx")
}

func TestAHeldAnswerShowsWhatItLetsThrough(t *testing.T) {
	l := newWorld(t, "TRUSTED_NETWORKS=10.0.0.0/8").addLaptop(2)
	_, id := l.raise("APPROVE: rm -rf /")
	l.desk.post("/v1/device/provider-approvals/"+id, object{"decision": "accept"}).is(202)
	assert.Equal(t, `["rm -rf /\n\nAnswer: accept","high"]`, l.owner.get("/v1/inbox").get(`items.#(kind=="gateway").[detail,risk]`).Raw)
}

func TestNoRouteLetsADeviceAnswerWhatItCannotShow(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	item, _ := l.raise("ASK: a | b | c | d | e")
	l.desk.intend(object{"type": "user_input_response", "requestId": item.Get("id").String(), "answers": object{"db": "e"}}).fails(422, "needs_larger_screen")
}
