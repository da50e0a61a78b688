package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
)

// untilReleased also ends with its test, whose folder goes.
const untilReleased = `while [ -e notes.md -a ! -e released ]; do sleep 0.05; done`

func (a agent) startJob(command string) reply {
	return a.post("/v1/agent/jobs/start", object{"command": command})
}

func (a agent) onJob(action string, job reply) reply {
	return a.post("/v1/agent/jobs/"+action, object{"jobId": job.text("jobId")})
}

func (l *laptop) approveJob(job reply) reply {
	l.owner.post("/v1/tool-approvals/"+job.text("approvalId")+"/approve", nil).is(200)
	return job
}

func (l *laptop) jobPath(job reply) string { return l.partsPath() + "/" + job.text("jobId") }

func (l *laptop) awaitJob(job reply, state string, printed ...string) (card reply) {
	l.t.Helper()
	until(l.t, fmt.Sprint("the job is ", state, printed), func() bool {
		card = l.owner.get(l.jobPath(job)).is(200)
		return card.text("part.job.state") == state && strings.Contains(card.text("part.job.output"), strings.Join(printed, ""))
	})
	return card
}

// awaitWakes checks all that the main thread has been told.
func (l *laptop) awaitWakes(news ...string) {
	l.t.Helper()
	until(l.t, "the agent is woken", func() bool { return len(l.prompts()) >= len(news) })
	assert.Len(l.t, l.owner.get("/v1/commands").texts("commands.#.id"), len(news))
	for i, text := range l.prompts() {
		assert.Contains(l.t, text, news[min(i, len(news)-1)])
	}
}

func (l *laptop) noted(name string) string {
	until(l.t, name+" is written", func() bool { return len(linesOf(l.inWorkspace(name))) > 0 })
	return strings.Join(linesOf(l.inWorkspace(name)), ",")
}

func TestAJobRunsOnceWhenApprovedAndWakesItsAgentOnce(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	a := l.mainAgent()
	command := `echo ran >> runs; printf '\033[32m10%%\r100%%\033[0m\r\nhttp://localhost:5173/@vite db://me:4u/x@host\nAPI_KEY=hunter22\n'; ` + untilReleased + `; seq 3000 >&2`
	// The first order is lost, and all that follows comes twice.
	var orders atomic.Int32
	l.uplink.setJudge(func(_ bool, message string) fate {
		if strings.Contains(message, `"method":"job"`) && orders.Add(1) == 1 {
			return discard
		}
		return repeat
	})
	asked := together(3, func(int) reply { return a.startJob(command) })
	job := asked[0].is(200)
	assert.Equal(t, []string{job.text("jobId"), job.text("jobId")}, []string{asked[1].text("jobId"), asked[2].text("jobId")})
	assert.Equal(t, "approval_required", job.text("status"))
	assert.Equal(t, command, l.owner.awaitInbox(1)[0].Get("detail").Str)
	assert.Equal(t, job.text("approvalId"), l.awaitCard("handovers").text("handovers.0.id"))
	assert.Contains(t, l.owner.get("/v1/notifications").texts("notifications.#.kind"), "job.approval_required")
	l.owner.scoped("read", "send").post("/v1/tool-approvals/"+job.text("approvalId")+"/approve", nil).is(403)
	other := l.agent(sim.FullAccessThread)
	other.onJob("status", job).fails(404, "not_found")
	other.onJob("cancel", job).fails(404, "not_found")
	l.owner.get(l.threadPath(sim.MainThread) + "/messages").is(200) // it follows any order down the socket
	assert.Zero(t, orders.Load())
	assert.NoFileExists(t, l.inWorkspace("runs"))

	together(2, func(int) reply { return l.approveJob(job) })
	l.passTimeUntil("the order is posted again", func() bool { return orders.Load() > 1 })
	assert.Equal(t, "100%\nhttp://localhost:5173/@vite db://me:[masked]@host\nAPI_KEY=[masked]\n", l.awaitJob(job, "running", "API_KEY").text("part.job.output"))
	l.owner.do(http.MethodDelete, l.jobPath(job), nil).fails(409, "job_not_ended")
	assert.Empty(t, l.owner.get("/v1/commands").is(200).texts("commands"), "a prompt is stored before it is sent")
	assert.Empty(t, l.prompts())

	l.save("released", "")
	ended := l.awaitJob(job, "succeeded")
	assert.Equal(t, "0", ended.text("part.job.exitCode"))
	assert.True(t, strings.HasSuffix(ended.text("part.job.output"), "\n2999\n3000\n"))
	assert.InDelta(t, 7000, len(ended.text("part.job.output")), 1192)
	assert.Len(t, linesOf(a.onJob("status", job).is(200).text("job.logPath")), 3003)
	l.awaitWakes(job.text("jobId") + " has succeeded")

	l.switchOff()
	l.startConnector()
	l.awaitLive()
	require.NoError(t, l.gateway.Health.Tick(t.Context()))
	assert.Equal(t, "succeeded", a.onJob("cancel", job).is(200).text("job.state"))
	l.awaitWakes("has succeeded")
	assert.Equal(t, "ran", l.noted("runs"))
	assert.Len(t, l.parts().texts("parts.#.id"), 1)
}

func TestAJobIsShellInputToPolicy(t *testing.T) {
	embeddedOnly(t)
	hour := time.Now().UTC().Hour()
	l := newWorld(t, fmt.Sprintf(`POLICY_ALLOWED_HOURS={"start":%d,"end":%d,"timeZone":"UTC","capabilities":["shell_input"]}`, hour, (hour+2)%24)).addLaptop(2)
	a := l.mainAgent()
	risky := a.startJob("rm -Rf notes.md").is(200)
	assert.Equal(t, `["high","shell.destructive.rm-rf"]`, l.owner.awaitInbox(1)[0].Get("[risk,matchedRule]").Raw)
	l.owner.post("/v1/tool-approvals/"+risky.text("approvalId")+"/reject", object{"reason": "Keep it"}).is(200)
	l.awaitJob(risky, "rejected")
	a.startJob("rm -Rf notes.md").fails(403, "approval_rejected")
	l.awaitWakes(`it did not run. My reason: "Keep it"`)
	for _, wrong := range []object{{}, {"command": strings.Repeat("é", 5000)}, {"command": "a\x00b"}, {"command": "true", "timeoutMinutes": 10081}} {
		a.post("/v1/agent/jobs/start", wrong).fails(400, "invalid_request")
	}

	var waiting []reply
	for i := range 5 {
		waiting = append(waiting, a.startJob(fmt.Sprint("rm notes.md #", i)).is(200))
	}
	a.startJob("true").fails(409, "too_many_jobs")
	assert.Equal(t, "cancelled", a.onJob("cancel", waiting[0]).is(200).text("job.state"))
	l.owner.post("/v1/tool-approvals/"+waiting[0].text("approvalId")+"/approve", nil).fails(410, "card_expired")
	assert.Equal(t, "rejected", l.owner.post(l.jobPath(waiting[1])+"/cancel", nil).is(200).text("part.job.state"))
	l.awaitWakes("I have rejected", "I have rejected")

	l.clock.Advance(3 * time.Hour)
	l.owner.post("/v1/tool-approvals/"+waiting[2].text("approvalId")+"/approve", nil).fails(403, "policy_blocked")
	l.mainAgent().startJob("true").fails(403, "policy_blocked")
	l.clock.Advance(21 * time.Hour)
	require.NoError(t, l.gateway.Health.Tick(t.Context()))
	l.awaitJob(waiting[2], "expired")
	assert.FileExists(t, l.inWorkspace("notes.md"))
}

func TestAJobsStateIsTrueOrUnknownAfterARestart(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	a := l.mainAgent()
	start := func(command string) reply {
		job := l.approveJob(a.startJob(command).is(200))
		l.awaitJob(job, "running")
		return job
	}
	goesOn, ends := start("echo $$ > shell; sleep 60 & echo $! > child; wait"), start("echo $$ > ending; "+untilReleased+"; echo done; exit 4")
	unwatched := start("echo $PPID > supervisor; " + untilReleased)
	late, withdrawn := a.startJob("echo ran >> late").is(200), a.startJob("echo ran >> withdrawn").is(200)

	l.switchOff()
	assert.True(t, l.awaitJob(goesOn, "running").get("part.job.stale").Bool())
	require.NoError(t, must(os.FindProcess(must(strconv.Atoi(l.noted("supervisor"))))).Kill())
	l.save("released", "")
	until(t, "the job has ended unseen", func() bool { return !alive(l.noted("ending")) })
	l.approveJob(late)
	l.owner.post(l.jobPath(l.approveJob(withdrawn))+"/cancel", nil).is(200)
	l.awaitJob(withdrawn, "cancelled")
	l.awaitJob(late, "queued")

	l.startConnector()
	l.awaitLive()
	assert.Equal(t, "4", l.awaitJob(ends, "failed", "done").text("part.job.exitCode"))
	assert.Equal(t, "null", l.awaitJob(unwatched, "unknown").get("part.job.exitCode").Raw)
	l.awaitJob(late, "succeeded")
	assert.False(t, l.awaitJob(goesOn, "running").get("part.job.stale").Bool())
	assert.True(t, alive(l.noted("child")))
	a.onJob("cancel", goesOn).is(200)
	l.awaitJob(goesOn, "cancelled")
	until(t, "all that it started has ended", func() bool { return !alive(l.noted("shell")) && !alive(l.noted("child")) })
	assert.Equal(t, "ran", l.noted("late"))
	assert.NoFileExists(t, l.inWorkspace("withdrawn"))
	l.awaitWakes("Your job", "Your job", "Your job", "Your job", "Your job")
}

func TestAJobThatNobodyCanSpeakForIsUnknownOrStopped(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	a := l.mainAgent()
	lost, revoked := l.approveJob(a.startJob("echo $$ > lost; "+untilReleased)), l.approveJob(a.startJob(untilReleased))
	l.awaitJob(lost, "running")
	l.awaitJob(revoked, "running")
	l.approveJob(l.agent(sim.FullAccessThread).startJob("echo $$ > orphan; " + untilReleased))
	l.noted("orphan")
	l.t3.Archive(sim.FullAccessThread)
	until(t, "the thread is gone", func() bool { return l.owner.get(l.path()+"/threads/"+sim.FullAccessThread).status == 404 })

	l.switchOff()
	until(t, "the job's folder is gone, though its supervisor writes there", func() bool {
		return os.RemoveAll(filepath.Join(string(l.options.Folder), "agent-jobs", lost.text("jobId"))) == nil
	})
	l.startConnector()
	l.awaitJob(lost, "unknown")
	until(t, "both have stopped", func() bool { return !alive(l.noted("lost")) && !alive(l.noted("orphan")) })
	l.owner.do(http.MethodDelete, "/v1/connectors/"+l.saved().ConnectorID, nil).is(200)
	l.awaitJob(revoked, "unknown")
}

func TestACancelledJobsProgramsAllGetTimeToEnd(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	a := l.mainAgent()
	l.save("server.sh", `trap 'sleep 1.2; echo saved; exit' TERM; echo $$ > server; `+untilReleased)
	// With job control, as under timeout, a program has a group of its own. The shell ends long before it.
	job := l.approveJob(a.startJob(`set -m; sh server.sh & wait`).is(200))
	server := l.noted("server")
	l.awaitJob(job, "running")
	a.onJob("cancel", job).is(200)
	assert.Contains(t, l.awaitJob(job, "cancelled").text("part.job.output"), "saved")
	assert.False(t, alive(server))
}
