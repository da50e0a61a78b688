package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/protocol"
)

// turn is what a prompt came to, on either host. One that joined another has that one's end.
type turn struct {
	sim.Turn
	joined bool
	// agent is empty on T3. cutOff is true if its process ended before the turn's end was recorded.
	agent  string
	cutOff bool
	// ambiguous is a stated limit: an ACP agent may call a cancelled turn ended, so one that ends just then counts as cancelled.
	ambiguous bool
}

func (t turn) String() string {
	return fmt.Sprintf("[%s %q on %s, with the reply %q and the request %q, joined: %v, cut off: %v]",
		t.Status, t.MessageID, cmp.Or(t.agent, "T3"), t.Reply, t.Request.Status+" "+t.Request.Answer, t.joined, t.cutOff)
}

// allTurns needs the machine's lock, if there is one.
func (l *laptop) allTurns() (turns []turn) {
	for _, t := range l.turns() {
		turns = append(turns, turn{Turn: t})
		for _, steer := range t.Steers {
			t.MessageID, t.Text, t.Request.ID = steer.MessageID, steer.Text, ""
			turns = append(turns, turn{Turn: t, joined: true})
		}
	}
	if l.own == nil {
		return turns
	}
	for _, t := range l.own.taken {
		if isNote(t) {
			continue
		}
		whole := cmp.Or(t.joined, t)
		shown := turn{Turn: t.Turn, joined: t.joined != nil, agent: t.by.kind, cutOff: !whole.reported && t.by.run.over}
		shown.Status, shown.Reply = whole.Status, whole.Reply
		shown.ambiguous = t.by.kind == acpAgent && t.endedAsHalted
		turns = append(turns, shown)
	}
	return turns
}

// isNote reports the words of a rule that declines, which follow as a prompt where the answer cannot carry them.
func isNote(t *agentTurn) bool { return strings.HasPrefix(t.MessageID, "note_") }

// isOwn reports a command for one of the machine's own agents.
func (c *audit) isOwn(shown gjson.Result) bool {
	return slices.ContainsFunc(where(c.commands, "threadId", shown.Get("threadId").Str), func(launch gjson.Result) bool {
		return launch.Get("intent.text").Str == "hello" || strings.Contains(launch.Get("intent.text").Str, "-launch-")
	})
}

func (m *machine) allRuns() []*keptRun {
	return slices.AppendSeq(slices.Clone(m.removed), maps.Values(m.runs))
}

// isTrueOfOwn is isTrue for those.
func (c *audit) isTrueOfOwn(shown gjson.Result, t turn, ran bool) bool {
	code, status := shown.Get("result.code").Str, command.Status(shown.Get("status").Str)
	c.saw("own prompt", string(status), code)
	switch {
	case status == command.Completed:
		c.saw(t.agent, "completed")
		return t.Status == "completed" && shown.Get("result.response").Str == t.Reply
	case status == command.Failed && code == "turn_failed":
		return ran && (t.Status == "failed" || t.cutOff)
	case status == command.Cancelled && code == "interrupted":
		halts := where(where(c.commands, "threadId", shown.Get("threadId").Str), "intent.type", command.TypeSession)
		return len(halts) > 0 && (!ran || t.Status == "interrupted" || t.cutOff || t.ambiguous)
	case status == command.Unknown:
		return (c.laptop.lostJournal && code == command.CodeConnectorGone) || c.nobodyCanTell(protocol.MessageID(shown.Get("id").Str))
	default:
		return !ran
	}
}

// nobodyCanTell reports a prompt whose process has ended, where its agent cannot be asked or its history cannot be trusted to have it.
func (c *audit) nobodyCanTell(messageID string) bool {
	return slices.ContainsFunc(c.laptop.own.allRuns(), func(run *keptRun) bool {
		merged := slices.ContainsFunc(run.agent.turns, func(t *agentTurn) bool { return t.MessageID == messageID && t.merged })
		return run.over && run.wasSent("prompt "+messageID) > 0 && (run.agent.kind == acpAgent || run.unwitnessed || merged)
	})
}

func (c *audit) wasPassedOn(shown gjson.Result) bool {
	return slices.ContainsFunc(c.laptop.own.allRuns(), func(run *keptRun) bool { return run.wasSent("prompt "+protocol.MessageID(shown.Get("id").Str)) > 0 })
}

// checkOwnAnswer holds an answer that completed to the keeper's record. Its agent may have ended, or withdrawn the request, before reading it.
func (c *audit) checkOwnAnswer(t turn, given bool) {
	passed := 0
	for _, answer := range where(c.commands, "intent.requestId", t.Request.ID) {
		times := c.laptop.own.passedAnswers[answer.Get("id").Str]
		passed += times
		c.expect(times > 0 || answer.Get("status").Str != string(command.Completed), trueEnd, "%s completed, and was never passed on", answer.Get("id"))
		c.expect(t.Request.Answer == "" || times == 0 || answer.Get("status").Str != string(command.Failed), trueEnd,
			"%s failed with %s, and its agent acted on it", answer.Get("id"), answer.Get("result").Raw)
	}
	c.expect(passed <= 1, oneVerdict, "%s's agent was given %d answers", t.Request.ID, passed)
	c.expect(
		!given || t.Request.Answer != "" || t.cutOff || t.Status == "interrupted",
		trueEnd,
		"an answer to %s completed, and its agent never heard",
		t.Request.ID,
	)
}

// checkAgents finds a process that nobody follows, a prompt that ran twice, and a thread that is shown at work for ever.
func (c *audit) checkAgents() {
	if c.laptop.own == nil {
		return
	}
	for _, run := range c.laptop.own.allRuns() {
		c.expect(run.agent.dead || run.holder != nil, trueEnd, "a process of %s is left behind", run.agent.kind)
	}
	times := map[string]int{}
	for _, t := range c.laptop.own.taken {
		times[t.MessageID]++
		c.expect(times[t.MessageID] == 1, trueEnd, "%s has begun on %s twice", t.by.kind, t.MessageID)
	}
	for _, shown := range where(c.threads, "host", protocol.HostLocal) {
		status := shown.Get("session.status").Str
		c.expect(status != "running" && status != "starting", trueEnd, "thread %s is still %s", shown.Get("id"), status)
	}
}
