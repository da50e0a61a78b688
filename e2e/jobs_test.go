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
	"agentcontroller/e2e/rig"
)

func approveJob(l *rig.Laptop, job rig.Reply) rig.Reply {
	l.Owner.Post("/v1/tool-approvals/"+job.Text("approvalId")+"/approve", nil).Is(200)
	return job
}

func jobPath(l *rig.Laptop, job rig.Reply) string { return l.PartsPath() + "/" + job.Text("jobId") }

func awaitJob(l *rig.Laptop, job rig.Reply, state string, printed ...string) (card rig.Reply) {
	l.T.Helper()
	rig.Until(l.T, fmt.Sprint("the job is ", state, printed), func() bool {
		card = l.Owner.Get(jobPath(l, job)).Is(200)
		return card.Text("part.job.state") == state && strings.Contains(card.Text("part.job.output"), strings.Join(printed, ""))
	})
	return card
}

func noted(l *rig.Laptop, name string) string {
	rig.Until(l.T, name+" is written", func() bool { return len(linesOf(l.InWorkspace(name))) > 0 })
	return strings.Join(linesOf(l.InWorkspace(name)), ",")
}

func TestAJobRunsOnceWhenApprovedAndWakesItsAgentOnce(t *testing.T) {
	rig.EmbeddedOnly(t)
	l := rig.NewWorld(t).AddLaptop(2)
	a := l.MainAgent()
	command := `echo ran >> runs; printf '\033[32m10%%\r100%%\033[0m\r\nhttp://localhost:5173/@vite db://me:4u/x@host\nAPI_KEY=hunter22\n'; ` + rig.UntilReleased + `; seq 3000 >&2`
	// The first order is lost, and all that follows comes twice.
	var orders atomic.Int32
	l.Uplink.SetJudge(func(_ bool, message string) rig.Fate {
		if strings.Contains(message, `"method":"job"`) && orders.Add(1) == 1 {
			return rig.Discard
		}
		return rig.Repeat
	})
	asked := rig.Together(3, func(int) rig.Reply { return a.StartJob(command) })
	job := asked[0].Is(200)
	assert.Equal(t, []string{job.Text("jobId"), job.Text("jobId")}, []string{asked[1].Text("jobId"), asked[2].Text("jobId")})
	assert.Equal(t, "approval_required", job.Text("status"))
	assert.Equal(t, command, l.Owner.AwaitInbox(1)[0].Get("detail").Str)
	assert.Equal(t, job.Text("approvalId"), l.AwaitCard("handovers").Text("handovers.0.id"))
	assert.Contains(t, l.Owner.Get("/v1/notifications").Texts("notifications.#.kind"), "job.approval_required")
	l.Owner.Scoped("read", "send").Post("/v1/tool-approvals/"+job.Text("approvalId")+"/approve", nil).Is(403)
	other := l.Agent(sim.FullAccessThread)
	other.OnJob("status", job).Fails(404, "not_found")
	other.OnJob("cancel", job).Fails(404, "not_found")
	l.Owner.Get(l.ThreadPath(sim.MainThread) + "/messages").Is(200) // it follows any order down the socket
	assert.Zero(t, orders.Load())
	assert.NoFileExists(t, l.InWorkspace("runs"))

	rig.Together(2, func(int) rig.Reply { return approveJob(l, job) })
	l.PassTimeUntil("the order is posted again", func() bool { return orders.Load() > 1 })
	assert.Equal(
		t,
		"100%\nhttp://localhost:5173/@vite db://me:[masked]@host\nAPI_KEY=[masked]\n",
		awaitJob(l, job, "running", "API_KEY").Text("part.job.output"),
	)
	l.Owner.Do(http.MethodDelete, jobPath(l, job), nil).Fails(409, "job_not_ended")
	assert.Empty(t, l.Owner.Get("/v1/commands").Is(200).Texts("commands"), "a prompt is stored before it is sent")
	assert.Empty(t, l.Prompts())

	l.Save("released", "")
	ended := awaitJob(l, job, "succeeded")
	assert.Equal(t, "0", ended.Text("part.job.exitCode"))
	assert.True(t, strings.HasSuffix(ended.Text("part.job.output"), "\n2999\n3000\n"))
	assert.InDelta(t, 7000, len(ended.Text("part.job.output")), 1192)
	assert.Len(t, linesOf(a.OnJob("status", job).Is(200).Text("job.logPath")), 3003)
	l.AwaitWakes(job.Text("jobId") + " has succeeded")

	l.SwitchOff()
	l.StartConnector()
	l.AwaitLive()
	require.NoError(t, l.Gateway.Health.Tick(t.Context()))
	assert.Equal(t, "succeeded", a.OnJob("cancel", job).Is(200).Text("job.state"))
	l.AwaitWakes("has succeeded")
	assert.Equal(t, "ran", noted(l, "runs"))
	assert.Len(t, l.Parts().Texts("parts.#.id"), 1)
}

func TestAJobIsShellInputToPolicy(t *testing.T) {
	rig.EmbeddedOnly(t)
	hour := time.Now().UTC().Hour()
	l := rig.NewWorld(t, fmt.Sprintf(`POLICY_ALLOWED_HOURS={"start":%d,"end":%d,"timeZone":"UTC","capabilities":["shell_input"]}`, hour, (hour+2)%24)).
		AddLaptop(2)
	a := l.MainAgent()
	risky := a.StartJob("rm -Rf notes.md").Is(200)
	assert.Equal(t, `["high","shell.destructive.rm-rf"]`, l.Owner.AwaitInbox(1)[0].Get("[risk,matchedRule]").Raw)
	l.Owner.Post("/v1/tool-approvals/"+risky.Text("approvalId")+"/reject", object{"reason": "Keep it"}).Is(200)
	awaitJob(l, risky, "rejected")
	a.StartJob("rm -Rf notes.md").Fails(403, "approval_rejected")
	l.AwaitWakes(`it did not run. My reason: "Keep it"`)
	for _, wrong := range []object{{}, {"command": strings.Repeat("é", 5000)}, {"command": "a\x00b"}, {"command": "true", "timeoutMinutes": 10081}} {
		a.Post("/v1/agent/jobs/start", wrong).Fails(400, "invalid_request")
	}

	var waiting []rig.Reply
	for i := range 5 {
		waiting = append(waiting, a.StartJob(fmt.Sprint("rm notes.md #", i)).Is(200))
	}
	a.StartJob("true").Fails(409, "too_many_jobs")
	assert.Equal(t, "cancelled", a.OnJob("cancel", waiting[0]).Is(200).Text("job.state"))
	l.Owner.Post("/v1/tool-approvals/"+waiting[0].Text("approvalId")+"/approve", nil).Fails(410, "card_expired")
	assert.Equal(t, "rejected", l.Owner.Post(jobPath(l, waiting[1])+"/cancel", nil).Is(200).Text("part.job.state"))
	l.AwaitWakes("I have rejected", "I have rejected")

	l.Clock.Advance(3 * time.Hour)
	l.Owner.Post("/v1/tool-approvals/"+waiting[2].Text("approvalId")+"/approve", nil).Fails(403, "policy_blocked")
	l.MainAgent().StartJob("true").Fails(403, "policy_blocked")
	l.Clock.Advance(21 * time.Hour)
	require.NoError(t, l.Gateway.Health.Tick(t.Context()))
	awaitJob(l, waiting[2], "expired")
	assert.FileExists(t, l.InWorkspace("notes.md"))
}

func TestAJobsStateIsTrueOrUnknownAfterARestart(t *testing.T) {
	rig.EmbeddedOnly(t)
	l := rig.NewWorld(t).AddLaptop(2)
	a := l.MainAgent()
	start := func(command string) rig.Reply {
		job := approveJob(l, a.StartJob(command).Is(200))
		awaitJob(l, job, "running")
		return job
	}
	goesOn, ends := start("echo $$ > shell; sleep 60 & echo $! > child; wait"), start("echo $$ > ending; "+rig.UntilReleased+"; echo done; exit 4")
	unwatched := start("echo $PPID > supervisor; " + rig.UntilReleased)
	late, withdrawn := a.StartJob("echo ran >> late").Is(200), a.StartJob("echo ran >> withdrawn").Is(200)

	l.SwitchOff()
	assert.True(t, awaitJob(l, goesOn, "running").Get("part.job.stale").Bool())
	require.NoError(t, rig.Must(os.FindProcess(rig.Must(strconv.Atoi(noted(l, "supervisor"))))).Kill())
	l.Save("released", "")
	rig.Until(t, "the job has ended unseen", func() bool { return !alive(noted(l, "ending")) })
	approveJob(l, late)
	l.Owner.Post(jobPath(l, approveJob(l, withdrawn))+"/cancel", nil).Is(200)
	awaitJob(l, withdrawn, "cancelled")
	awaitJob(l, late, "queued")

	l.StartConnector()
	l.AwaitLive()
	assert.Equal(t, "4", awaitJob(l, ends, "failed", "done").Text("part.job.exitCode"))
	assert.Equal(t, "null", awaitJob(l, unwatched, "unknown").Get("part.job.exitCode").Raw)
	awaitJob(l, late, "succeeded")
	assert.False(t, awaitJob(l, goesOn, "running").Get("part.job.stale").Bool())
	assert.True(t, alive(noted(l, "child")))
	a.OnJob("cancel", goesOn).Is(200)
	awaitJob(l, goesOn, "cancelled")
	rig.Until(t, "all that it started has ended", func() bool { return !alive(noted(l, "shell")) && !alive(noted(l, "child")) })
	assert.Equal(t, "ran", noted(l, "late"))
	assert.NoFileExists(t, l.InWorkspace("withdrawn"))
	l.AwaitWakes("Your job", "Your job", "Your job", "Your job", "Your job")
}

func TestAJobThatNobodyCanSpeakForIsUnknownOrStopped(t *testing.T) {
	rig.EmbeddedOnly(t)
	l := rig.NewWorld(t).AddLaptop(2)
	a := l.MainAgent()
	lost, revoked := approveJob(l, a.StartJob("echo $$ > lost; "+rig.UntilReleased)), approveJob(l, a.StartJob(rig.UntilReleased))
	awaitJob(l, lost, "running")
	awaitJob(l, revoked, "running")
	approveJob(l, l.Agent(sim.FullAccessThread).StartJob("echo $$ > orphan; "+rig.UntilReleased))
	noted(l, "orphan")
	l.T3.Archive(sim.FullAccessThread)
	rig.Until(t, "the thread is gone", func() bool { return l.Owner.Get(l.Path()+"/threads/"+sim.FullAccessThread).Status == 404 })

	l.SwitchOff()
	rig.Until(t, "the job's folder is gone, though its supervisor writes there", func() bool {
		return os.RemoveAll(filepath.Join(string(l.Options.Folder), "agent-jobs", lost.Text("jobId"))) == nil
	})
	l.StartConnector()
	awaitJob(l, lost, "unknown")
	rig.Until(t, "both have stopped", func() bool { return !alive(noted(l, "lost")) && !alive(noted(l, "orphan")) })
	l.Owner.Do(http.MethodDelete, "/v1/connectors/"+l.Saved().ConnectorID, nil).Is(200)
	awaitJob(l, revoked, "unknown")
}

func TestACancelledJobsProgramsAllGetTimeToEnd(t *testing.T) {
	rig.EmbeddedOnly(t)
	l := rig.NewWorld(t).AddLaptop(2)
	a := l.MainAgent()
	l.Save("server.sh", `trap 'sleep 1.2; echo saved; exit' TERM; echo $$ > server; `+rig.UntilReleased)
	// With job control, as under timeout, a program has a group of its own. The shell ends long before it.
	job := approveJob(l, a.StartJob(`set -m; sh server.sh & wait`).Is(200))
	server := noted(l, "server")
	awaitJob(l, job, "running")
	a.OnJob("cancel", job).Is(200)
	assert.Contains(t, awaitJob(l, job, "cancelled").Text("part.job.output"), "saved")
	assert.False(t, alive(server))
}
