package simulation

import (
	"slices"
	"strings"

	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/protocol"
)

// soleVerdict returns the one that was acknowledged. An answer that did not reach T3 gives its card back, and does not count.
func (c *audit) soleVerdict(id, kind string) (yes, given bool) {
	standing := slices.DeleteFunc(slices.Concat(c.verdicts[id], c.ruleVerdicts(id)), func(v verdict) bool {
		return v.commandID != id && v.commandID != "" && c.command(v.commandID).Get("status").Str != string(command.Completed)
	})
	if len(standing) == 0 {
		return false, false
	}
	c.expect(len(slices.Compact(slices.Clone(standing))) == 1, oneVerdict, "%s %s took the verdicts %v", kind, id, standing)
	c.saw(kind, map[bool]string{true: "yes", false: "no"}[standing[0].yes])
	return standing[0].yes, true
}

func (c *audit) checkHolds() {
	for _, held := range append(where(c.commands, "intent.type", command.TypeShell), where(c.commands, "intent.type", command.TypeTerminal)...) {
		id := held.Get("id").Str
		yes, given := c.soleVerdict(id, "hold")
		_, ran := c.turnOf[id]
		released, rejected := held.Get("approvalClaimedAt").Exists(), held.Get("status").Str == string(command.Rejected)
		c.expect(!given || (yes == released && yes != rejected), oneVerdict, "hold %s was acknowledged as %v, and is %s", id, yes, held.Raw)
		c.expect(!ran || (released && !rejected), oneVerdict, "hold %s ran with no release", id)
		c.expectNotified("commandId", id, notification.HoldRaised, 1, 1)
	}
}

func (c *audit) checkAnswers() {
	for _, turn := range c.turns {
		request := turn.Request
		if request.ID == "" {
			continue
		}
		kind, raises := "approval", notification.ApprovalRequired
		if strings.Contains(turn.Text, "ASK") {
			kind, raises = "question", notification.InputRequired
		}
		yes, given := c.soleVerdict(request.ID, kind)
		heardYes := request.Answer == "accept" || strings.Contains(request.Answer, c.name)
		// Protocol 1 takes an answer to a request that has just died.
		if request.Answer != "" && !dismissed(turn) {
			c.expect(!given || yes == heardYes, oneVerdict, "%s %s was acknowledged as %v, and its agent heard %s", kind, request.ID, yes, request.Answer)
		} else if turn.agent == "" {
			c.expect(!given || c.laptop.t3Setup.Protocol == 1, trueEnd, "an answer to %s completed, and its agent heard %q", request.ID, request.Answer)
		}
		if turn.agent != "" {
			c.checkOwnAnswer(turn, given)
		}
		var sent []string
		for commandID := range c.laptop.answers[request.ID] {
			if !strings.Contains(commandID, "settle") { // a stop's
				sent = append(sent, commandID)
			}
		}
		c.expect(len(sent) <= 1 || c.laptop.lostJournal || c.laptop.restarted, oneVerdict, "T3 was sent %v for %s", sent, request.ID)

		waits := request.Status == "pending" && turn.Status == "running" && !c.laptop.died[turn.MessageID] && !turn.cutOff
		c.expect(!waits, oneNotification, "the agent of turn %s still waits for %s", turn.MessageID, request.ID)
		// A request may close before the gateway has heard of it. An answer that is lost or refused leaves the agent blocked anew.
		answers := where(c.commands, "intent.requestId", request.ID)
		least, most := 0, 1+len(where(answers, "status", string(command.Unknown)))+len(where(answers, "result.code", protocol.CodeDiskFull))
		if _, shown := c.cards[request.ID]; shown || waits {
			least = 1
		}
		c.expectNotified("inboxKey", protocol.Key(turn.ThreadID, request.ID), raises, least, most)
	}
}

func (c *audit) checkTools() {
	approved := map[string]int{}
	for _, card := range c.toolCards {
		id, status := card.Get("id").Str, card.Get("status").Str
		if len(where(c.parts, "job.approvalId", id)) > 0 {
			continue
		}
		yes, given := c.soleVerdict(id, "tool approval")
		c.expect(!given || yes == (status != "rejected"), oneVerdict, "tool approval %s was acknowledged as %v, and is %s", id, yes, status)
		if status == "used" {
			approved[marker.FindString(card.Get("arguments").Raw)]++
		}
		c.expectNotified("inboxKey", id, notification.ToolApprovalRequired, 1, 1)

		wakes := where(c.commands, "clientRequestId", id)
		if given {
			c.expect(len(wakes) == 1 && wakes[0].Get("id").Str == card.Get("commandId").Str, oneTurn, "tool approval %s has %d continuations", id, len(wakes))
		}
		for _, wake := range wakes {
			_, ran := c.turnOf[wake.Get("id").Str]
			c.saw("continuation", wake.Get("status").Str)
			c.expect(ran || c.laptop.lostJournal, oneTurn, "the continuation of %s started no turn: %s", id, wake.Get("result").Raw)
		}
		c.expect(c.turnsWith(id) <= 1, oneTurn, "tool approval %s started %d turns", id, c.turnsWith(id))
	}
	for mark, runs := range c.toolRuns {
		c.saw("tool ran")
		c.expect(runs <= approved[mark], oneVerdict, "%s ran %d times on %d approvals", mark, runs, approved[mark])
	}
	for mark := range c.toolSuccesses {
		c.expect(c.toolRuns[mark] > 0, trueEnd, "%s succeeded and never ran", mark)
	}
}

func (c *audit) expectNotified(field, value string, kind notification.Kind, least, most int) {
	raised := where(where(c.notifications, field, value), "kind", string(kind))
	c.expect(len(raised) >= least && len(raised) <= most, oneNotification, "%s %s has %d notifications", kind, value, len(raised))
	for _, n := range raised {
		c.saw(string(kind))
		c.expect(n.Get("dismissedAt").Str != "", oneNotification, "the notification of %s outlives its cause", value)
	}
}

func (c *audit) checkNotifications() {
	for _, n := range c.notifications {
		if id := n.Get("id").Str; notification.Kind(n.Get("kind").Str).Blocks() {
			c.expect(c.delivered[id], oneNotification, "notification %s "+missedWebhook, id)
			c.expect(n.Get("environmentId").Str == c.laptop.state.EnvironmentID, apart, "notification %s is about another laptop", id)
		}
	}
}

const missedWebhook = "never reached the webhook"

// worthWaiting reports whether what is wrong after so many calms may yet come right.
func (f *findings) worthWaiting(calm int) bool {
	allowed := webhookCalms
	for _, v := range f.violations {
		if !strings.HasSuffix(v.how, missedWebhook) {
			allowed = calms
		}
	}
	return len(f.violations) > 0 && calm < allowed
}
