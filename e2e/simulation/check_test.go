package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/protocol"
)

type invariant string

const (
	trueEnd             invariant = "1. no accepted command runs twice, and each ends in a true final state"
	oneVerdict          invariant = "2. each hold, approval, question and tool approval has at most one verdict"
	oneTurn             invariant = "3. each recording, macro step, continuation and occurrence starts at most one turn, and none is forgotten"
	oneNotification     invariant = "4. each blocked agent yields exactly one notification"
	apart               invariant = "5. nothing crosses accounts"
	onlyAllowedFirmware invariant = "6. a controller is told to install only what its rollout allows, and the rollout shows how it stands"
)

type violation struct {
	broken invariant
	how    string
}

type findings struct {
	violations []violation
	seen       []string
}

// audit holds what an account's API shows against what its laptop and services have seen.
type audit struct {
	*account
	found    *findings
	commands []gjson.Result
	// turns has those of both hosts, and turnOf those of commands.
	turns  []turn
	turnOf map[string]turn

	toolCards, notifications, scheduleRuns []gjson.Result
	runs, jobs, rules, schedules, threads  []gjson.Result
	parts, deliveries, rollouts            []gjson.Result
}

func (h *history) check() *findings {
	found := new(findings)
	for _, a := range h.accounts {
		c := a.gather(found)
		unlock := a.lockAll()
		c.findTurns()
		c.checkCommands()
		c.checkAgents()
		c.checkPast()
		c.checkTerminal()
		c.checkHolds()
		c.checkRules()
		c.checkAnswers()
		c.checkTools()
		c.checkRecordings()
		c.checkMacros()
		c.checkSchedule()
		c.checkContinuation()
		c.checkNotifications()
		c.checkKeyboard()
		c.checkJobs()
		c.checkPushes()
		c.checkRollout()
		c.checkRepository()
		unlock()
	}
	return found
}

func (a *account) lockAll() (unlock func()) {
	locks := []*sync.Mutex{&a.mu, &a.laptop.mu}
	if a.laptop.own != nil {
		locks = slices.Insert(locks, 0, &a.laptop.own.mu)
	}
	for _, lock := range locks {
		lock.Lock()
	}
	return func() {
		for _, lock := range locks {
			lock.Unlock()
		}
	}
}

func (a *account) gather(found *findings) *audit {
	list := func(path, field string) []gjson.Result { return a.owner.must("GET "+path, nil).Get(field).Array() }
	c := &audit{account: a, found: found, turnOf: map[string]turn{}}
	c.commands, c.toolCards = list("/v1/commands", "commands"), list("/v1/tool-approvals?status=all", "approvals")
	c.notifications = list("/v1/notifications?includeDismissed=true&limit=100", "notifications")
	c.scheduleRuns, c.jobs = list(a.schedulePath+"/runs", "runs"), list("/v1/media/jobs", "jobs")
	c.rules, c.schedules = list("/v1/approval-rules", "rules"), list("/v1/schedules", "schedules")
	c.threads = list(a.laptop.path("/snapshot"), "snapshot.threads")
	if len(a.jobIDs) > 0 {
		c.parts = list(a.jobsPath(), "parts")
	}
	if a.phone != nil {
		c.deliveries = list("/v1/push/deliveries", "deliveries")
	}
	if a.fleet != nil {
		for _, id := range list("/v1/release-rollouts", "rollouts.#.id") {
			c.rollouts = append(c.rollouts, a.owner.must("GET /v1/release-rollouts/"+id.Str, nil).Result)
		}
	}
	var runIDs []string
	for _, command := range c.commands {
		if id := command.Get("macroRunId").Str; id != "" && !slices.Contains(runIDs, id) {
			runIDs, c.runs = append(runIDs, id), append(c.runs, a.owner.must("GET /v1/macro-runs/"+id, nil).Get("run"))
		}
	}
	return c
}

func (c *audit) findTurns() {
	c.turns = c.laptop.allTurns()
	for _, shown := range c.commands {
		for i, t := range c.turns {
			if id := shown.Get("id").Str; t.MessageID == protocol.MessageID(id) {
				c.turns[i].ThreadID = cmp.Or(t.ThreadID, shown.Get("threadId").Str)
				c.turnOf[id] = c.turns[i]
			}
		}
	}
}

func (c *audit) expect(holds bool, of invariant, format string, args ...any) {
	if !holds {
		c.found.violations = append(c.found.violations, violation{of, c.name + ": " + fmt.Sprintf(format, args...)})
	}
}

func (c *audit) saw(words ...string) { c.found.seen = append(c.found.seen, strings.Join(words, " ")) }

func where(items []gjson.Result, path, value string) (matches []gjson.Result) {
	for _, item := range items {
		if item.Get(path).String() == value {
			matches = append(matches, item)
		}
	}
	return matches
}

func (c *audit) command(id string) gjson.Result {
	return append(where(c.commands, "id", id), gjson.Result{})[0]
}

func (c *audit) turnsWith(text string) (count int) {
	for _, turn := range c.turns {
		if strings.Contains(turn.Text, text) {
			count++
		}
	}
	return count
}

func (c *audit) checkCommands() {
	for mark, ids := range c.accepted {
		c.expect(len(ids) <= 1 && c.turnsWith(mark) <= 1, trueEnd, "%s was accepted as %v, and started %d turns", mark, ids, c.turnsWith(mark))
		for id := range ids {
			c.expect(c.command(id).Exists(), trueEnd, "%s was accepted as %s, which is lost", mark, id)
		}
	}
	ours := slices.DeleteFunc(slices.Clone(c.turns), func(t turn) bool { return t.ThreadID == typedThread })
	c.expect(len(ours) == len(c.turnOf), trueEnd, "%d commands started %d turns", len(c.turnOf), len(ours))
	for _, shown := range c.commands {
		id, status, kind := shown.Get("id").Str, shown.Get("status").Str, shown.Get("intent.type").Str
		c.saw(kind, status)
		c.expect(len(where(c.commands, "clientRequestId", shown.Get("clientRequestId").Str)) == 1, trueEnd, "the request of %s made another command", id)
		if turn, ran := c.turnOf[id]; !command.Status(status).Final() {
			c.expect(false, trueEnd, "%s (%s) is still %s, and its turn %+v", id, kind, status, turn)
		} else if isPrompt(kind) {
			c.expect(c.isTrue(shown, turn, ran), trueEnd, "%s is %s with %s, but its turn is %+v", id, status, shown.Get("result").Raw, turn)
			c.checkSteer(shown, turn)
		}
	}
}

// checkSteer lets a prompt join a turn only if it asked to, and has one that completed say whether it did.
func (c *audit) checkSteer(shown gjson.Result, t turn) {
	id, asked := shown.Get("id").Str, strings.Contains(t.Text, "-steering-")
	c.expect(asked || !t.joined, trueEnd, "%s has joined a turn unasked", id)
	if asked && shown.Get("status").Str == string(command.Completed) {
		c.saw("steer", cmp.Or(t.agent, "T3"), map[bool]string{true: "joined", false: "queued"}[t.joined])
		c.expect(shown.Get("result.steered").Bool() == t.joined, trueEnd, "%s has %s, and has joined a turn: %v", id, shown.Get("result").Raw, t.joined)
	}
}

func dismissed(turn turn) bool {
	return turn.Request.Answer == "cancel" || turn.Request.Answer == "{}"
}

// endedAsHalted is a stated limit of protocol 1: the turn ended by itself between the connector's look and its interrupt.
func (c *audit) endedAsHalted(turn turn) bool {
	ended, err := time.Parse(time.RFC3339, turn.CompletedAt)
	return err == nil && c.laptop.t3Setup.Protocol == 1 && slices.ContainsFunc(c.laptop.halts[turn.ThreadID], func(at time.Time) bool {
		return at.Sub(ended) > -time.Second && at.Sub(ended) <= longestStall
	})
}

func isPrompt(kind string) bool {
	return kind == command.TypePrompt || kind == command.TypeAudio || kind == command.TypeShell
}

func (c *audit) isTrue(shown gjson.Result, turn turn, ran bool) bool {
	if c.isOwn(shown) {
		return c.isTrueOfOwn(shown, turn, ran)
	}
	l, code := c.laptop, shown.Get("result.code").Str
	switch command.Status(shown.Get("status").Str) {
	case command.Completed:
		if turn.Status == "interrupted" && l.t3Setup.Protocol == 1 {
			return l.lostWrites.Load() > 0 // a stated limit: only our own note says that it was interrupted
		}
		return turn.Status == "completed" && shown.Get("result.response").Str == turn.Reply
	case command.Failed:
		return ran == (code == "turn_failed") && (!ran || turn.Status == "failed")
	case command.Cancelled:
		if code == "interrupted" || code == "turn_cancelled" {
			// A stop first dismisses what the agent waits for, which alone may end its turn.
			return turn.Status == "interrupted" || turn.Status == "cancelled" || l.died[turn.MessageID] || dismissed(turn) || c.endedAsHalted(turn)
		}
		return turn.StartedAt == ""
	case command.Unknown:
		// It is never untrue, so it needs an excuse.
		return (l.lostJournal && code == command.CodeConnectorGone) || (l.restarted && l.t3Setup.Protocol == 1)
	default:
		return !ran
	}
}

// checkTerminal is for the one write that T3 does not de-duplicate.
func (c *audit) checkTerminal() {
	typed, err := sim.Typed(c.laptop.t3Setup.BaseDir)
	c.expect(err == nil && len(typed) <= len(where(c.commands, "intent.type", command.TypeTerminal)), trueEnd, "the terminal got %q: %v", typed, err)
	for _, shown := range where(c.commands, "intent.type", command.TypeTerminal) {
		status := command.Status(shown.Get("status").Str)
		c.expect(
			status == command.Unknown || (status == command.Completed) == (len(typed) > 0),
			trueEnd,
			"%s is %s, and the terminal got %q",
			shown.Get("id"),
			status,
			typed,
		)
	}
}

// checkPast reads every state that a command was ever stored in.
func (c *audit) checkPast() {
	// answering has the answer that is on its way to each request.
	statuses, answering := map[string]command.Status{}, map[string]string{}
	for _, w := range c.table.past() {
		id := w.Key.Partition
		if w.Key != command.Key(id) || !strings.HasPrefix(id, "cmd_") || gjson.GetBytes(w.Data, "userId").Str != c.userID {
			continue
		}
		was, status := statuses[id], command.Status(gjson.GetBytes(w.Data, "status").Str)
		c.expect(was == "" || !was.Final() || was == status, trueEnd, "%s went from %s to %s", id, was, status)
		if request := gjson.GetBytes(w.Data, "intent.requestId").Str; request != "" && status == command.Queued {
			other := answering[request]
			c.expect(other == "" || other == id || statuses[other].Final(), oneVerdict, "%s and %s both answered %s", other, id, request)
			answering[request] = id
		}
		if statuses[id] = status; isPrompt(gjson.GetBytes(w.Data, "intent.type").Str) && (status == command.Dispatched || status == command.Completed) {
			if status == command.Dispatched && gjson.GetBytes(w.Data, "result.waitingInT3").Bool() && c.isOwn(c.command(id)) {
				continue // it is shown as waiting in the connector's own queue
			}
			promptedAt, prompted := c.laptop.promptedAt[protocol.MessageID(id)]
			c.expect(prompted && !promptedAt.After(w.at), trueEnd, "%s was %s before its host had it", id, status)
		}
	}
}
