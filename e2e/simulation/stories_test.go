package simulation

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/t3/sim"
)

const occursEvery = 2 * time.Minute

// story is one piece of work. Both accounts use the same requestID for it.
type story struct {
	*account
	luck              *dice
	marked, requestID string
}

// work starts an account's stories, each at a time of its own.
func (a *account) work() {
	for number, kind := range []struct {
		name string
		odds float64
		tell func(story)
	}{
		{"prompt", 1, story.prompt}, {"prompt", .5, story.prompt}, {"prompt", .3, story.prompt}, {"hold", .5, story.hold},
		{"approval", .6, story.block}, {"question", .6, story.block}, {"typed", .4, story.typeIn}, {"stop", .3, story.stop},
		{"recording", .5, story.record}, {"macro", .4, story.runMacro}, {"tool", .5, story.useTool}, {"now", .3, story.runSchedule}, {"keys", .3, story.pressKeys},
		{"rule", .6, story.makeRule}, {"limit", .6, story.continueAfterLimit}, {"launch", .5, story.launch}, {"steer", .3, story.steer}, {"halt", .2, story.haltTurn},
		{"terminal", .4, story.workInTerminal}, {"job", .2, story.runJob}, {"rollout", 1, story.rollOut}, {"ship", 1, story.ship},
	} {
		s := story{a, a.dice(a.mark(kind.name, number)), a.mark(kind.name, number), fmt.Sprint("request-", number)}
		if a.without.tells(kind.name, s.luck.chance(kind.odds)) {
			a.after(s.luck.between(0, workBegins), func() { kind.tell(s) })
		}
	}
	a.running.Go(a.watchInbox)
}

// submit sends a request that makes a command, sometimes twice at once, and returns the command's id.
func (s story) submit(by client, route string, body object) string {
	body["clientRequestId"], by.role = s.requestID, by.role+" "+s.requestID
	send := func() string {
		got := by.send(route, body)
		id := got.commandID()
		s.note(func() {
			if s.accepted[s.marked] == nil {
				s.accepted[s.marked] = map[string]bool{}
			}
			s.accepted[s.marked][id] = true
			delete(s.accepted[s.marked], "")
			s.macroRuns[got.Get("macro.runId").Str] = true
		})
		return id
	}
	if s.luck.chance(.5) {
		s.after(s.luck.between(0, 10*time.Millisecond), func() { send() })
	}
	return send()
}

func (s story) intend(intent object) string {
	body := object{"intent": intent}
	if s.luck.chance(.5) {
		body["deliverWithinSeconds"] = pick(s.luck, 5, 600, 3600)
	}
	if s.luck.chance(.5) {
		return s.submit(s.desk, "POST /v1/device/intents", body)
	}
	maps.Copy(body, s.place(pick(s.luck, deskThread, ownerThread)))
	return s.submit(s.owner, "POST /v1/intents", body)
}

func (a *account) place(threadID string) object {
	return object{"environmentId": a.laptop.state.EnvironmentID, "threadId": a.laptop.thread(threadID)}
}

func (s story) prompt() {
	tooLongForAnItem := strings.Repeat(" and so on", 900)
	id := s.intend(object{"type": "agent_prompt", "text": s.marked + pick(s.luck, "", "", " STREAM", " FAIL", tooLongForAnItem)})
	if id == "" {
		return
	}
	if s.luck.chance(.25) && s.sleep(s.luck.between(0, pick(s.luck, 50*time.Millisecond, 5*time.Second))) {
		s.owner.send("POST /v1/commands/"+id+pick(s.luck, "/cancel", "/withdraw"), nil)
	}
	s.other.intrude(pick(s.luck, "GET /v1/commands/"+id, "POST /v1/commands/"+id+"/withdraw"), nil)
}

func (s story) hold() { s.intend(object{"type": "shell_input", "command": "git push " + s.marked}) }

func (s story) pressKeys() {
	s.submit(s.desk, "POST /v1/device/intents", object{"intent": object{"type": "terminal_input", "terminalId": "one", "cwd": "/", "data": s.marked}})
}

func (s story) blockingText(question bool) string {
	if question {
		return "ASK: " + s.marked + " | second"
	}
	return "APPROVE: echo " + s.marked
}

func (s story) block() {
	s.intend(object{"type": "agent_prompt", "text": s.blockingText(strings.Contains(s.marked, "question"))})
}

// steer adds one or two prompts to a turn that waits for an answer, or is about to, or has just had it.
func (s story) steer() {
	thread := pick(s.luck, deskThread, ownerThread)
	s.promptOn(thread, s.blockingText(false))
	for i := range pick(s.luck, 1, 2, 2) {
		steering := story{s.account, s.dice(s.marked + " steers"), s.mark("steering", i), fmt.Sprint(s.requestID, "-", i)}
		body := s.place(thread)
		body["intent"], body["steer"] = object{"type": "agent_prompt", "text": steering.marked}, true
		s.after(s.luck.between(0, pick(s.luck, time.Second, 20*time.Second)), func() { steering.submit(s.owner, "POST /v1/intents", body) })
	}
}

func (s story) typeIn() { s.laptop.typeIn(s.blockingText(s.luck.chance(.5))) }

func (s story) stop() {
	s.intend(object{"type": "session_control", "action": pick(s.luck, "stop", "interrupt")})
}

// haltTurn ends a turn that is starting, runs or waits.
func (s story) haltTurn() {
	thread := pick(s.luck, deskThread, ownerThread)
	s.after(s.luck.between(0, pick(s.luck, 200*time.Millisecond, 10*time.Second)), func() {
		body := s.place(thread)
		body["intent"] = object{"type": "session_control", "action": pick(s.luck, "stop", "interrupt")}
		story{s.account, s.luck, s.mark("halting", 0), s.requestID + "-halt"}.submit(s.owner, "POST /v1/intents", body)
	})
	s.promptOn(thread, pick(s.luck, s.marked, s.blockingText(false)))
}

func (s story) runMacro() { s.submit(s.desk, "POST /v1/device/actions/"+s.macroID+"/run", object{}) }

func (s story) runSchedule() {
	s.submit(s.owner, "POST "+s.schedulePath+"/run", object{"confirmed": true})
}

func (s story) record() {
	const samples, header = 3200, "WAVEfmt \x10\x00\x00\x00\x01\x00\x01\x00\x80\x3e\x00\x00\x00\x7d\x00\x00\x02\x00\x10\x00data"
	wav := append(binary.LittleEndian.AppendUint32([]byte("RIFF"), samples+36), header...)
	wav = fmt.Appendf(binary.LittleEndian.AppendUint32(wav, samples), "%-*s", samples, s.marked)
	upload := func() {
		if got := s.desk.send("POST /v1/device/media", object{"kind": "audio", "dataBase64": base64.StdEncoding.EncodeToString(wav)}); got.ok() {
			s.note(func() { s.mediaJobs[got.Get("job.jobId").Str] = true })
		}
	}
	if s.luck.chance(.4) {
		s.after(s.luck.between(0, pick(s.luck, 10*time.Millisecond, 10*time.Second)), upload)
	}
	upload()
}

func (s story) useTool() { s.execute(s.marked, "", s.requestID) }

// execute calls the tool as agentctl mcp does.
func (a *account) execute(mark, approvalID, requestID string) {
	token := a.agent.send("POST /v1/connectors/agent-tokens", object{"threadId": agentThread}).Get("token").Str
	body := object{"toolRef": a.toolRef, "arguments": object{"title": mark}, "approvalId": approvalID, "clientRequestId": requestID}
	if got := a.agent.bearer("agent "+requestID, token).send("POST /v1/agent/tools/execute", body); got.Get("status").Str == "success" {
		a.note(func() { a.toolSuccesses[mark] = true })
	}
}

// wakeAgent is a careless agent. Told of any verdict on its tool, it tries to run that twice.
func (a *account) wakeAgent(turn sim.Turn) {
	a.note(func() {
		for id, card := range a.cards {
			if mark := marker.FindString(
				card.Get("detail").Str,
			); card.Get("kind").Str == "tool" && turn.ThreadID == agentThread &&
				strings.Contains(turn.Text, id) {
				for try := range 2 {
					a.after(
						a.dice(mark+" is tried").between(0, 10*time.Millisecond),
						func() { a.execute(mark, id, fmt.Sprint("attempt-", turn.Number, "-", try)) },
					)
				}
			}
		}
	})
}

// intrude asks for something of the other account's.
func (a *account) intrude(route string, body any) {
	intruder := a.owner
	intruder.role = "intruder"
	if got := intruder.send(route, body); got.status != http.StatusNotFound && a.life.Err() == nil {
		a.violate(apart, "%s got %d for %s, which is %s's", a.name, got.status, route, a.other.name)
	}
}

// verdict is one that the gateway has acknowledged. An answer has a command.
type verdict struct {
	yes       bool
	commandID string
}

// watchInbox decides each card, and again if it is still there a minute later.
func (a *account) watchInbox() {
	decidedAt, d := map[string]time.Time{}, a.dice(a.name+" watches")
	for a.sleep(d.between(0, map[bool]time.Duration{true: 20 * time.Second, false: time.Minute}[a.stormy.Load()])) {
		ownWatch := a.owner
		ownWatch.role = "watch"
		for _, card := range ownWatch.try("GET /v1/inbox", nil).Get("items").Array() {
			if id := card.Get("id").Str; time.Since(decidedAt[id]) > time.Minute {
				decidedAt[id] = time.Now()
				a.note(func() { a.cards[id] = card })
				a.race(card)
			}
		}
	}
}

// race gives a card a verdict, most often with the opposite one at the same moment.
func (a *account) race(card gjson.Result) {
	d := a.dice(a.name + " decides " + card.Get("kind").Str)
	first := d.chance(.7)
	for i, yes := range []bool{first, !first}[:pick(d, 1, 2, 2)] {
		route, body := verdictRequest(card, yes)
		by := a.owner
		if by.role = fmt.Sprint("verdict on ", card.Get("kind").Str, i); d.chance(.3) {
			a.after(d.between(0, 10*time.Millisecond), func() { a.other.intrude(route, body) })
		}
		a.after(d.between(0, 10*time.Millisecond), func() {
			if got := by.send(route, body); got.ok() {
				id := card.Get("id").Str
				a.note(func() { a.verdicts[id] = append(a.verdicts[id], verdict{yes, got.Get("command.id").Str}) })
			}
		})
	}
}

func verdictRequest(card gjson.Result, yes bool) (route string, body any) {
	either := func(ifYes, ifNo string) string { return map[bool]string{true: ifYes, false: ifNo}[yes] }
	id, intent := card.Get("id").Str, object{"requestId": card.Get("id").Str}
	switch card.Get("kind").Str {
	case "gateway":
		return "POST /v1/commands/" + id + either("/approve", "/reject"), nil
	case "tool", "job":
		return "POST /v1/tool-approvals/" + id + either("/approve", "/reject"), nil
	case "provider":
		intent["type"], intent["decision"] = "approval_response", either("accept", "decline")
	default:
		intent["type"], intent["answers"] = "user_input_response", object{
			card.Get("questions.0.id").Str: card.Get("questions.0.options." + either("0", "1") + ".label").Str,
		}
	}
	return "POST /v1/intents", object{"environmentId": card.Get("environmentId").Str, "threadId": card.Get("threadId").Str, "intent": intent}
}

// endSchedules notes how far each timetable has come, and stops it.
func (h *history) endSchedules() {
	for _, a := range h.accounts {
		next := a.owner.must("GET "+a.schedulePath, nil).Get("schedule.nextRunAt").Time()
		if time.Since(next) > time.Minute {
			a.violate(oneTurn, "%s's occurrence at %s is forgotten", a.name, next)
		}
		a.note(func() { a.nextOccurrence = next })
		a.owner.must("PUT "+a.schedulePath, object{"enabled": false})
	}
}
