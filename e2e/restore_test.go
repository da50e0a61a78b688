package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/infra/backup"
	"agentcontroller/shared/app/wiring"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (w *world) backUp() (file string) {
	out := must(os.Create(filepath.Join(w.t.TempDir(), "backup.zip")))
	require.NoError(w.t, errors.Join(backup.Write(w.t.Context(), w.gateway, w.dataDir, out), out.Close()))
	return out.Name()
}

// moveToRestored brings a backup back so much later, and has the laptop dial that gateway from now on.
func (l *laptop) moveToRestored(file string, later time.Duration, environ ...string) {
	dir := l.t.TempDir()
	l.switchOff()
	must(backup.Restore(l.t.Context(), wiring.Base{Settings: l.gateway.Settings, Clock: l.clock, Log: l.log("restore")}, file, dir))
	l.world = prepareWorldIn(l.t, dir, l.clock.Now().Add(later), environ...)
	l.serve()
	l.uplink.setTarget(l.url)
	l.desk.url = l.url
}

func TestARestoredGatewayNeverSaysThatWhatRanDidNot(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	running := l.desk.submit(prompt("APPROVE"))
	requestID := l.awaitCard("providerApprovals").text("providerApprovals.0.requestId")
	l.owner.awaitStatus(running, "dispatched")
	l.switchOff()
	patient := l.desk.with("Prefer", "respond-async")
	late, inTime := patient.submit(prompt("ECHO late"), object{"deliverWithinSeconds": 3600}), patient.submit(prompt("ECHO in time"), object{"deliverWithinSeconds": 8 * 3600})
	file := l.backUp()
	l.startConnector()
	l.awaitLive()
	patient.submit(decision(requestID, "accept"))
	l.passTimeUntilStatus(inTime, "completed")

	l.moveToRestored(file, 2*time.Hour)
	l.owner.post("/v1/commands/"+inTime+"/cancel", nil).fails(409, "not_cancellable")
	l.startConnector()
	l.passTimeUntilStatus(inTime, "completed")
	for _, id := range []string{running, late} {
		assert.Equal(t, `["unknown","gateway_restored"]`, l.owner.command(id).get("command.[status,result.code]").Raw)
	}
	assert.Equal(t, []string{"APPROVE", "ECHO late", "ECHO in time"}, l.prompts())
}

func TestARestoredGatewayRepeatsNoJobOrTerminalInput(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	job := l.mainAgent().startJob("echo ran >> runs").is(200)
	input := l.typist().submit(terminalInput("make deploy\r"), object{"deliverWithinSeconds": 24 * 3600})
	l.switchOff()
	l.approveJob(job)
	l.owner.with("Prefer", "respond-async").post("/v1/commands/"+input+"/approve", nil).is(202)
	file := l.backUp()
	l.startConnector()
	l.passTimeUntilStatus(input, "completed")
	l.awaitJob(job, "succeeded")

	// By now the job is past its time to start.
	l.moveToRestored(file, 25*time.Hour)
	require.NoError(t, l.gateway.Health.Tick(t.Context()))
	l.awaitJob(job, "queued")
	l.startConnector()
	l.passTimeUntil("the laptop has told of the job", func() bool { return l.owner.get(l.jobPath(job)).text("part.job.state") == "succeeded" })
	assert.Equal(t, `["unknown","gateway_restored"]`, l.owner.command(input).get("command.[status,result.code]").Raw)
	assert.Equal(t, "ran", l.noted("runs"))
	assert.Len(t, must(sim.Typed(l.t3Setup.BaseDir)), 1)
}

func TestARestoredGatewayRepeatsNoStepOfAMacro(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	long := "last" + strings.Repeat(" and more", 909)
	macro := l.owner.saveMacro(step(l.owner.saveShell("git push")), step(l.owner.saveAction("Last", "prompt", object{"text": long})))
	l.owner.layOut(l.desk, step(macro)).is(200)
	id := l.desk.run(macro, object{}).is(200, 202).text("macro.runId")
	hold := l.owner.awaitRun(id, "approval_required").text("run.approvalCommandId")
	file := l.backUp()
	l.owner.post("/v1/commands/"+hold+"/approve", nil).is(200, 202)
	l.owner.awaitRun(id, "completed")

	l.moveToRestored(file, time.Hour)
	l.startConnector()
	l.awaitLive()
	l.owner.post("/v1/commands/"+hold+"/approve", nil).is(200, 202)
	l.owner.awaitRun(id, "completed")
	assert.Equal(t, []string{"git push", long}, l.asked())
}

func TestARestoredGatewayRepeatsNoRecording(t *testing.T) {
	embeddedOnly(t)
	for _, want := range []string{"completed", "unknown"} {
		t.Run(want, func(t *testing.T) {
			model := newModel(t, hearing("ECHO it")).setting()
			w := prepareWorld(t, model)
			w.gateway.Queues.Transcription = deafQueue{w.gateway.Queues.Transcription}
			w.serve()
			l := w.addLaptop(2)
			l.desk.withMicrophone()
			id := l.desk.speak()
			file := l.backUp()
			send := func() (commandID string) {
				until(t, "the recording is a command", func() bool {
					require.NoError(t, l.redeliver(id))
					commandID = l.owner.job(id).text("job.commandId")
					return commandID != ""
				})
				return commandID
			}
			l.passTimeUntilStatus(send(), "completed")

			l.moveToRestored(file, 5*time.Minute, model)
			again := send()
			if want == "completed" {
				l.startConnector()
			}
			l.passTimeUntilStatus(again, want)
			assert.Equal(t, []string{"ECHO it."}, l.prompts())
		})
	}
}

func TestARestoredGatewayRepeatsNoContinuation(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	card := l.mainAgent().card("linear")
	job := l.approveJob(l.mainAgent().startJob(untilReleased).is(200))
	l.awaitJob(job, "running")
	file := l.backUp()
	finish := func() {
		l.owner.post(card+"/decline", nil).is(200)
		require.NoError(t, os.WriteFile(l.inWorkspace("released"), nil, 0o600))
		l.passTimeUntil("both have been told", func() bool {
			return slices.Equal([]string{"completed", "completed"}, l.owner.get("/v1/commands").texts("commands.#.status"))
		})
	}
	finish()

	l.moveToRestored(file, time.Hour)
	l.startConnector()
	l.awaitLive()
	finish()
	assert.Len(t, l.prompts(), 2)
}

func TestT3KnowsARepeatThatTheJournalHasForgotten(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	card := l.mainAgent().card("linear")
	file := l.backUp()
	l.passTimeUntilStatus(l.owner.post(card+"/decline", nil).is(200).text("intent.commandId"), "completed")

	l.moveToRestored(file, 72*time.Hour)
	l.startConnector()
	l.awaitLive()
	l.passTimeUntilStatus(l.owner.post(card+"/decline", nil).is(200).text("intent.commandId"), "completed")
	assert.Len(t, l.prompts(), 1)
}

func TestARestoredScheduleDoesNotCatchUpOnWhatRan(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	s := l.addSchedule(object{"cron": "@daily", "catchUp": true})
	file := l.backUp()
	l.beAwakeAt(s.next())
	s.awaitRuns("completed")

	l.moveToRestored(file, time.Hour)
	l.tickThrice()
	s.awaitRuns("missed")
	l.startConnector()
	s.awaitRuns("missed", "completed")
	assert.Len(t, l.turns(s.field("threadId")), 1)
}

func TestARestoredGatewayNeverSaysThatAToolDidNotRun(t *testing.T) {
	embeddedOnly(t)
	w := prepareWorld(t, "ALLOW_PRIVATE_URLS=1")
	w.gateway.Queues.Tools = deafQueue{w.gateway.Queues.Tools}
	w.serve()
	l := w.addLaptop(2)
	wiki := l.owner.connectTo(newWiki(t).url)
	callID := l.owner.post(wiki.path+"/test-runs", object{"tool": "add_page", "confirmed": true}).is(200).text("callId")
	file := l.backUp()

	l.moveToRestored(file, time.Hour)
	require.NoError(t, l.gateway.Health.Tick(t.Context()))
	until(t, "the call has ended", func() bool { return l.owner.get("/v1/tool-calls/"+callID).text("status") != "running" })
	assert.Equal(t, "unknown", l.owner.get("/v1/tool-calls/"+callID).text("status"))
}
