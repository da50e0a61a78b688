package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/shared/core"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/platform/platformtest"
	"agentcontroller/shared/platform/table"
)

func spoken(mediaID string) object { return object{"type": "audio_prompt", "mediaUploadId": mediaID} }

func (c caller) review(jobID, text string) reply {
	return c.post("/v1/media/jobs/"+jobID+"/transcript", object{"transcript": text})
}

func (c caller) chooseAutoSend(deviceID string, enabled any) reply {
	return c.do(http.MethodPut, "/v1/devices/"+deviceID+"/voice-auto-send", object{"enabled": enabled})
}

func jobMessage(id string) string {
	return fmt.Sprintf(`{"partition":%q,"sort":%q}`, media.JobKey(id).Partition, media.JobKey(id).Sort)
}

// redeliver gives the worker a job's message again.
func (w *world) redeliver(jobID string) error {
	return w.gateway.DoWork(w.t.Context(), jobMessage(jobID))
}

func TestASpokenSentenceArrivesInT3AsTextOnce(t *testing.T) {
	embeddedOnly(t)
	speech := filepath.Join(t.TempDir(), "speech.wav")
	require.NoError(t, exec.Command(platformtest.Program(t, "flite"), "-voice", "rms", "-t", "please open the next page", "-o", speech).Run())
	wav, err := os.ReadFile(speech)
	require.NoError(t, err)
	l := newWorld(t, "TRANSCRIPTION_TIMEOUT_MS=90000", "TRANSCRIPTION_COMMAND="+platformtest.Program(t, "pocketsphinx_continuous")+" -infile {file}").addLaptop(2)

	same := object{"clientRequestId": "wav-" + media.Hash(wav)[:24], "contentType": "audio/wav", "originalName": "clip.wav"}
	stored := l.desk.withMicrophone().upload("audio", string(wav), same).is(200)
	job := l.desk.awaitJob(stored.text("job.jobId"), "sent")
	assert.Equal(t, "Please open the next page.", job.text("job.transcript"))
	assert.Equal(t, "finalized", l.desk.openUpload("audio", string(wav), same).is(200).text("session.status"))
	l.owner.awaitStatus(job.text("job.commandId"), "completed")
	assert.Equal(t, []string{"Please open the next page."}, l.prompts())
	assert.NoFileExists(t, filepath.Join(os.TempDir(), "agentctl-"+stored.text("media.id")+".wav"))
}

func TestOneRecordingStartsOneTurnHoweverOftenItComes(t *testing.T) {
	whisper := newModel(t, hearing(` open main.go \n`))
	l := newWorld(t, whisper.setting()).addLaptop(2)
	events, wav := l.owner.subscribe("/v1"), recording(t, 3200)
	stored := l.desk.withMicrophone().upload("audio", wav).is(200)
	id, mediaID := stored.text("job.jobId"), stored.text("media.id")
	together(4, func(int) reply {
		assert.NoError(t, l.redeliver(id))
		return l.desk.finalize(stored).is(200)
	})
	commandID := l.desk.awaitJob(id, "sent").text("job.commandId")
	events.await("media.job", `"milestone":"sent"`)
	assert.Len(t, whisper.asked(), 1)
	assert.Equal(t, l.desk.id, l.owner.command(commandID).text("command.deviceId"))

	assert.Equal(t, commandID, l.desk.awaitJob(l.desk.uploadAtOnce("audio", wav).is(201).text("job.jobId"), "sent").text("job.commandId"), "the same bytes again")
	l.owner.review(id, "Open main_test.go").is(200)
	until(t, "the edit is on the recording", func() bool {
		return l.owner.get("/v1/media/"+mediaID+"/record").text("media.transcript") == "Open main_test.go"
	})
	l.owner.awaitJob(l.owner.post("/v1/media/"+mediaID+"/transcribe", nil).is(202).text("job.id"), "sent")
	assert.Equal(t, commandID, l.desk.intend(spoken(mediaID)).fails(409, "recording_already_sent").text("error.details.commandId"))
	assert.Equal(t, []string{commandID}, l.owner.get("/v1/commands").texts("commands.#.id"))
	assert.Equal(t, []string{"Open main.go"}, l.prompts())
}

// dyingTable ends the worker that it serves just before or after its nth commit.
type dyingTable struct {
	table.Table
	commits atomic.Int32
	nth     int32
	after   bool
	kill    context.CancelFunc
}

var errKilled = errors.New("killed")

func (d *dyingTable) Commit(ctx context.Context, writes []table.Write) error {
	switch n := d.commits.Add(1); {
	case n < d.nth:
		return d.Table.Commit(ctx, writes)
	case n == d.nth && d.after:
		if err := d.Table.Commit(ctx, writes); err != nil {
			return err
		}
	}
	d.kill()
	return errKilled
}

func TestAWorkerKilledAtEachStageEndsWithOneTurn(t *testing.T) {
	w := prepareWorld(t, newModel(t, hearing("ECHO it")).setting(), "TRANSCRIPTION_LEASE_MS=1", "TRANSCRIPTION_TIMEOUT_MS=20000")
	w.gateway.Queues.Transcription, w.gateway.Queues.Work = deafQueue{w.gateway.Queues.Transcription}, deafQueue{w.gateway.Queues.Work}
	w.serve()
	l := w.addLaptop(2)
	l.desk.withMicrophone()
	var stages []string
	for step := range 6 { // around the claim, the text and the command
		id := l.desk.speak()
		ctx, kill := context.WithCancel(t.Context())
		doomed := w.rewired(func(c *core.Core) {
			c.Table = &dyingTable{Table: c.Table, nth: int32(step/2 + 1), after: step%2 == 1, kill: kill}
		})
		require.ErrorIs(t, doomed.DoWork(ctx, jobMessage(id)), errKilled)
		stage := l.owner.job(id).text("job.stage")
		if stages = append(stages, stage); stage == "transcribing" {
			require.NoError(t, w.redeliver(id))
			require.Equal(t, stage, l.owner.job(id).text("job.stage"), "the lease outlasts the provider's timeout")
			w.clock.Advance(25 * time.Second)
		}
		require.NoError(t, w.redeliver(id))
		require.NoError(t, w.redeliver(id))
		if stage == "dispatched" {
			w.clock.Advance(5 * time.Second) // the worker did not live to post it
			require.NoError(t, w.gateway.Health.Tick(t.Context()))
		}
		l.passTimeUntilStatus(l.owner.job(id).text("job.commandId"), "completed")
		require.Len(t, l.prompts(), step+1)
	}
	assert.Equal(t, []string{"queued", "transcribing", "transcribing", "dispatching", "dispatching", "dispatched"}, stages)
}

func TestAGatewayKilledWhileItTranscribesEndsWithOneTurn(t *testing.T) {
	embeddedOnly(t)
	m, whisper := newMachine(t), newModel(t, stalling(nil, nil), hearing("ECHO once"))
	m.environ = append(m.environ, whisper.setting(), "TRANSCRIPTION_LEASE_MS=1", "TRANSCRIPTION_TIMEOUT_MS=2000", "TRANSCRIPTION_MAX_ATTEMPTS=10")
	m.installT3Command()
	m.startT3(2)
	gateway, address := m.startGateway("up")
	gateway.Prints("Ready")
	owner := caller{t: t, url: address}.signUp("user_dev")
	desk := owner.addDevice("agent-controller", owner.get("/v1/t3/environments").text("environments.0.id"), sim.MainThread).withMicrophone()
	id := desk.speak()
	until(t, "the provider has the recording", func() bool { return len(whisper.asked()) > 0 })
	gateway.Kill()
	_, desk.url = m.startGateway("up")
	desk.awaitJob(id, "sent")
	assert.Equal(t, []string{"ECHO once."}, promptsOf(readTurns(t, m.t3Home, sim.MainThread)))
}

func TestAGatewayThatIsStoppedGivesItsAttemptBack(t *testing.T) {
	embeddedOnly(t)
	whisper := newModel(t, stalling(nil, nil), hearing("later"))
	w := prepareWorld(t, whisper.setting(), "TRANSCRIPTION_MAX_ATTEMPTS=1")
	w.gateway.Queues.Transcription = deafQueue{w.gateway.Queues.Transcription}
	w.serve()
	id := w.owner.addDevice("agent-controller", "", "").speak()
	stop := background(t, func(ctx context.Context) { assert.NoError(t, w.gateway.DoWork(ctx, jobMessage(id))) })
	until(t, "the provider has the recording", func() bool { return len(whisper.asked()) > 0 })
	stop()
	require.NoError(t, w.redeliver(id))
	assert.Equal(t, "Later.", w.owner.awaitJob(id, "ready").text("job.normalizedTranscript"))
}

func TestOneDeviceCannotReadAnothersRecording(t *testing.T) {
	l := newWorld(t, newModel(t, hearing("the password is swordfish")).setting()).enrolLaptop(2)
	hall, wav, same := l.owner.addDevice("agent-controller", l.id, sim.MainThread), recording(t, 100), object{"clientRequestId": "the-same-id"}
	overheard := hall.subscribe("/v1/device")
	stored := l.desk.upload("audio", wav, same).is(200)
	l.desk.awaitJob(stored.text("job.jobId"), "ready")
	handoff := "/v1/device/companion-handoffs/" + l.desk.post("/v1/device/companion-handoffs", object{"action": "record_audio"}).is(201).text("handoff.id")
	for _, denied := range []reply{
		hall.get("/v1/device/media/jobs/" + stored.text("job.jobId")), hall.get(stored.text("session.statusUrl")), hall.finalize(stored), hall.putBytes(stored, wav),
		hall.do(http.MethodDelete, stored.text("session.statusUrl"), nil), hall.intend(spoken(stored.text("media.id"))),
		hall.intend(object{"type": "camera_prompt", "mediaUploadId": l.owner.addPicture("photo.jpg")}), hall.get(handoff), hall.do(http.MethodDelete, handoff, nil),
	} {
		denied.fails(404, "not_found")
	}
	hall.get("/v1/media/" + stored.text("media.id")).is(401)
	own := hall.upload("audio", wav, same).is(200)
	overheard.await("media.job", own.text("job.jobId"))
	assert.False(t, overheard.has("media.job", stored.text("job.jobId")) || overheard.has("media.handoff", ""))
	assert.Empty(t, own.text("media.url"), "a device gets no link")
}

func TestAutoSendObeysTheGrantAndPolicyOfTheMomentItSends(t *testing.T) {
	embeddedOnly(t)
	release := make(chan struct{})
	l := newWorld(t, newModel(t, stalling(release, hearing("ECHO go"))).setting()).addLaptop(2)
	assert.Equal(t, `[true,"default"]`, l.owner.get("/v1/devices/"+l.desk.withMicrophone().id+"/voice-auto-send").is(200).text("voiceAutoSend.[enabled,source]"))
	turnedOff, moved := l.owner.addDevice("agent-controller", l.id, sim.MainThread).withMicrophone(), l.desk
	revoked, readOnly := l.owner.addDevice("agent-controller", l.id, sim.MainThread).withMicrophone(), l.owner.addDevice("read-only", l.id, sim.MainThread).withMicrophone()
	unaimed := l.owner.addDevice("agent-controller", "", "").withMicrophone()
	jobs := []string{turnedOff.speak(), moved.speak(), revoked.speak(), readOnly.speak(), unaimed.speak()}
	turnedOff.intend(spoken(l.owner.job(jobs[0]).text("job.mediaId"))).fails(409, "transcript_pending")
	l.owner.review(jobs[0], "too early").fails(409, "job_not_reviewable")
	l.owner.do(http.MethodPut, "/v1/devices/"+turnedOff.id+"/voice-auto-send", object{}).fails(400, "invalid_request")
	assert.Equal(t, `[false,"owner"]`, l.owner.chooseAutoSend(turnedOff.id, false).is(200).text("voiceAutoSend.[enabled,source]"))
	l.owner.do(http.MethodPut, "/v1/devices/"+moved.id+"/config", object{"threadId": sim.FullAccessThread}).is(200)
	l.owner.post("/v1/devices/"+revoked.id+"/revoke", nil).is(200)
	close(release)

	waiting := turnedOff.awaitJob(jobs[0], "ready")
	l.owner.awaitStatus(moved.awaitJob(jobs[1], "sent").text("job.commandId"), "completed")
	l.owner.awaitJob(jobs[2], "ready")
	assert.Equal(t, "blocked", l.owner.awaitJob(jobs[3], "failed").text("job.dispatchStatus"))
	assert.Contains(t, unaimed.awaitJob(jobs[4], "failed").text("job.error"), "no thread")
	assert.Equal(t, []string{"ECHO go."}, l.prompts(), "to the thread that it was set to when it recorded")

	// Neither a later grant nor an edit sends what was left; its device still can.
	assert.True(t, l.owner.chooseAutoSend(turnedOff.id, nil).is(200).get("voiceAutoSend.enabled").Bool())
	l.owner.review(jobs[0], "ECHO edited").is(200)
	until(t, "the edit is done", func() bool { return l.owner.job(jobs[0]).text("job.stage") == "dispatched" })
	assert.Len(t, l.prompts(), 1)
	turnedOff.submit(spoken(waiting.text("job.mediaId")))
	turnedOff.awaitJob(jobs[0], "sent")
	assert.Equal(t, []string{"ECHO go.", "ECHO edited"}, l.prompts())
}

func TestAJobSaysSentOnlyOnceT3HasIt(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t, newModel(t, hearing("ECHO go")).setting()).addLaptop(2)
	l.desk.withMicrophone()
	l.stopT3()
	id := l.desk.speak()
	until(t, "it is on its way", func() bool { return l.owner.job(id).text("job.dispatchStatus") == "queued" })
	assert.Equal(t, `["Sending",false]`, l.desk.job(id).text("job.[label,done]"))
	l.passTimeUntil("its deadline has passed", func() bool { return l.desk.job(id).get("job.done").Bool() })
	failed := l.desk.awaitJob(id, "failed")
	assert.Contains(t, failed.text("job.error"), "did not run")

	// That prompt certainly did not run, so the recording can be sent again.
	l.startT3()
	l.passTimeUntilStatus(l.desk.submit(spoken(failed.text("job.mediaId")), patiently), "completed")
	l.desk.awaitJob(id, "sent")
	assert.Equal(t, []string{"ECHO go."}, l.prompts())
}

func TestReviewHoldsATranscriptForItsOwner(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t, newModel(t, hearing("ECHO delete the tests")).setting(), "TRANSCRIPTION_REVIEW_REQUIRED=on").addLaptop(1)
	id := l.desk.withMicrophone().speak()
	l.desk.awaitJob(id, "review")
	l.owner.review(id, " ").fails(400, "invalid_request")
	l.owner.review(id, strings.Repeat("x", 12_001)).fails(400, "invalid_request")
	assert.Empty(t, l.prompts())
	together(3, func(int) reply { return l.owner.review(id, "ECHO run the tests").is(200, 409) })
	job := l.owner.awaitJob(id, "sent")
	assert.Equal(t, `["ECHO delete the tests","ECHO delete the tests.","ECHO run the tests",1]`, job.text("job.[rawTranscript,normalizedTranscript,userEditedTranscript,attempts]"))
	l.owner.awaitStatus(job.text("job.commandId"), "completed")

	// From a browser: record, transcribe, and send the corrected text, which is the review.
	mediaID := l.owner.upload("audio", fixture(t, "live.webm"), object{"captureSource": "browser_recording"}).is(200).text("media.id")
	id = l.owner.post("/v1/media/"+mediaID+"/transcribe", nil).is(202).text("job.id")
	l.owner.awaitJob(id, "review")
	assert.Equal(t, id, l.owner.post("/v1/media/"+mediaID+"/transcribe", nil).is(202).text("job.id"))
	l.owner.post("/v1/intents", request(prompt("ECHO keep the tests"), object{"environmentId": l.id, "threadId": sim.MainThread, "mediaUploadId": mediaID})).is(200, 202)
	l.owner.awaitJob(id, "sent")
	assert.Equal(t, []string{id}, l.owner.get("/v1/media/jobs?stage=dispatched&mediaId="+mediaID).texts("jobs.#.id"))
	assert.Equal(t, "ECHO keep the tests", l.owner.get("/v1/media/"+mediaID+"/record").text("media.transcript"))
	assert.Equal(t, []string{"ECHO run the tests", "ECHO keep the tests"}, l.prompts())
}

func TestSpeechThatHasWaitedLongIsNotSentUnread(t *testing.T) {
	embeddedOnly(t)
	w := prepareWorld(t, newModel(t, hearing("deploy")).setting())
	w.gateway.Queues.Transcription = deafQueue{w.gateway.Queues.Transcription}
	w.serve()
	l := w.enrolLaptop(2)
	id := l.desk.withMicrophone().speak()
	w.clock.Advance(time.Hour)
	require.NoError(t, w.redeliver(id))
	l.desk.awaitJob(id, "review")
	assert.Empty(t, l.owner.get("/v1/commands").texts("commands"))
}

func TestADevicesRecordingsAreSentInTheOrderSpoken(t *testing.T) {
	embeddedOnly(t)
	release := make(chan struct{})
	whisper := newModel(t, stalling(release, hearing("first make a backup")), hearing("then delete the folder"))
	l := newWorld(t, whisper.setting()).addLaptop(2)
	l.desk.withMicrophone().speak()
	until(t, "the first is being transcribed", func() bool { return len(whisper.asked()) == 1 })
	second := l.desk.speak()
	until(t, "the second waits", func() bool {
		job := l.owner.job(second)
		return job.text("job.stage") == "dispatching" && job.text("job.nextAttemptAt") != ""
	})

	close(release)

	until(t, "the first is sent", func() bool { return len(l.prompts()) == 1 })
	l.passTimeUntil("both are sent", func() bool { return len(l.prompts()) == 2 })
	assert.Equal(t, []string{"First make a backup.", "Then delete the folder."}, l.prompts())
}

func TestARecordingThatWasTakenOutOfT3sQueueCanBeSentAgain(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t, newModel(t, hearing("run the tests")).setting()).addLaptop(2)
	l.owner.awaitStatus(l.desk.submit(prompt("SLOW")), "dispatched")
	id := l.desk.withMicrophone().speak()
	sent := l.desk.awaitJob(id, "sent")

	l.owner.post("/v1/commands/"+sent.text("job.commandId")+"/withdraw", nil).is(200, 202)

	l.owner.awaitStatus(sent.text("job.commandId"), "cancelled")
	assert.Equal(t, "failed", l.desk.job(id).text("job.milestone"))
	l.desk.submit(spoken(sent.text("job.mediaId")))
}

func TestOnlyASendThatIsAllowedEndsAReview(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t, newModel(t, hearing("one"), hearing("two")).setting(), "TRANSCRIPTION_REVIEW_REQUIRED=1").addLaptop(2)
	watcher := l.owner.addDevice("read-only", l.id, sim.MainThread)
	handoff := watcher.post("/v1/device/companion-handoffs", object{"action": "record_audio"}).is(201)
	_, code, _ := strings.Cut(handoff.text("launchUrl"), "handoff=")
	l.owner.post("/v1/companion-handoffs/claim", object{"code": code}).is(200)
	first := l.owner.awaitJob(l.owner.upload("audio", recording(t, 3200), object{"companionHandoffId": handoff.text("handoff.id")}).is(200).text("job.jobId"), "review")
	second := l.owner.awaitJob(l.desk.speak(), "review")
	ids := []string{first.text("job.mediaId"), second.text("job.mediaId")}

	watcher.intend(object{"type": "audio_prompt", "mediaUploadId": ids[0], "transcript": "Other words"}).is(403)
	assert.Equal(t, "review_required", l.owner.job(first.text("job.id")).text("job.stage"))

	l.owner.post("/v1/intents", request(prompt("Both"), object{"environmentId": l.id, "threadId": sim.MainThread, "mediaUploadIds": ids})).is(200, 202)
	assert.Equal(t, []string{"One.", "Two."}, l.owner.get("/v1/media").texts("media.#.transcript"))
}
