package simulation

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/notification"
)

// What the gateway does with nobody there: a rule's answer, and a prompt when a usage limit resets.

const continuesWith = "The usage limit has reset."

func (s story) promptOn(threadID, text string) {
	body := s.place(threadID)
	body["intent"] = object{"type": "agent_prompt", "text": text}
	s.submit(s.owner, "POST /v1/intents", body)
}

// makeRule makes it before its request, with it or after it. The owner, who watches the inbox, may answer too.
func (s story) makeRule() {
	asked := "make " + s.marked
	body := object{"command": asked, "effect": pick(s.luck, "allow", "deny"), "clientRequestId": s.requestID + "-rule"}
	for range pick(s.luck, 1, 2) {
		s.after(s.luck.between(0, pick(s.luck, time.Second, 30*time.Second)), func() {
			if got := s.owner.send("POST /v1/approval-rules", body); got.ok() {
				s.note(func() { s.ruleIDs[got.Get("rule.id").Str] = true })
			}
		})
	}
	if s.sleep(s.luck.between(0, time.Second)) {
		s.promptOn(ruledThread, "APPROVE: "+asked)
	}
}

func (c *audit) ruleAnswers() []gjson.Result {
	return slices.DeleteFunc(slices.Clone(c.commands), func(shown gjson.Result) bool { return !shown.Get("rules").Exists() })
}

func (c *audit) ruleVerdicts(requestID string) (given []verdict) {
	for _, answer := range where(c.ruleAnswers(), "intent.requestId", requestID) {
		given = append(given, verdict{answer.Get("intent.decision").Str == command.Accept, answer.Get("id").Str})
	}
	return given
}

func (c *audit) checkRules() {
	answers := c.ruleAnswers()
	c.expect(len(c.ruleIDs) <= 1 && len(c.rules) >= len(c.ruleIDs) && len(c.rules) <= 1, oneVerdict,
		"the rule was accepted as %v, and %d are listed", slices.Sorted(maps.Keys(c.ruleIDs)), len(c.rules))
	if len(c.rules) == 0 {
		c.expect(len(answers) == 0, oneVerdict, "there is no rule, and it has answered %v", answers)
		return
	}
	made := c.rules[0]
	told := where(where(c.notifications, "ruleId", made.Get("id").Str), "kind", string(notification.RuleCreated))
	c.expect(len(told) == 1, oneNotification, "the rule has %d notifications", len(told))
	c.expect(int(made.Get("uses").Int()) == len(answers), oneVerdict, "the rule counts %s uses, and has answered %v", made.Get("uses"), answers)
	for _, answer := range answers {
		decision := answer.Get("intent.decision").Str
		c.saw("rule answered", decision)
		c.expect(answer.Get("threadId").Str == c.laptop.thread(ruledThread) && (decision == command.Accept) == (made.Get("effect").Str == "allow"), oneVerdict,
			"the rule %s has answered %s", made.Raw, answer.Raw)
	}
	if len(answers) == 0 && len(where(where(c.commands, "threadId", c.laptop.thread(ruledThread)), "intent.type", command.TypeApproval)) > 0 {
		c.saw("rule lost to a person")
	}
}

// continueAfterLimit asks until the gateway has heard of the limit. Protocol 1 never tells of one.
func (s story) continueAfterLimit() {
	s.promptOn(limitedThread, s.marked+" LIMIT20")
	route := "PUT /v1/t3/environments/" + s.laptop.state.EnvironmentID + "/threads/" + limitedThread + "/continuation"
	ask := func() (waits bool) {
		got := s.owner.send(route, nil)
		s.note(func() { s.continues = s.continues || got.ok() })
		return got.status == http.StatusConflict
	}
	for tries := 0; tries < 5 && s.sleep(s.luck.between(0, 10*time.Second)); tries++ {
		s.after(s.luck.between(0, pick(s.luck, 10*time.Millisecond, time.Minute)), func() { ask() })
		if !ask() {
			return
		}
	}
}

func (c *audit) checkContinuation() {
	turns := c.turnsWith(continuesWith)
	c.expect(turns <= 1, oneTurn, "one usage limit started %d turns", turns)
	if turns == 1 {
		c.saw("limit continued")
	}
	// A prompt whose fate is lost is never sent again.
	isLost := slices.ContainsFunc(where(c.commands, "threadId", limitedThread), func(shown gjson.Result) bool {
		return strings.HasPrefix(shown.Get("intent.text").Str, continuesWith) && shown.Get("status").Str == string(command.Unknown)
	})
	c.expect(!c.continues || turns == 1 || isLost, oneTurn, "the continuation is forgotten: %v", where(c.schedules, "threadId", limitedThread))
}
