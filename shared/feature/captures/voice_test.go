package captures_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
	"agentcontroller/shared/core"
	"agentcontroller/shared/platform/table"
)

func spoken(mediaID string) object { return object{"type": "audio_prompt", "mediaUploadId": mediaID} }

func review(c rig.Caller, jobID, text string) rig.Reply {
	return c.Post("/v1/media/jobs/"+jobID+"/transcript", object{"transcript": text})
}

func TestOneRecordingStartsOneTurnHoweverOftenItComes(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		whisper := rig.NewModel(t, rig.Hearing(` open main.go \n`))
		l := rig.NewWorld(t, whisper.Setting()).AddLaptop(2)
		events, wav := l.Owner.Subscribe("/v1"), rig.Recording(t, 3200)
		stored := l.Desk.WithMicrophone().Upload("audio", wav).Is(200)
		id, mediaID := stored.Text("job.jobId"), stored.Text("media.id")
		rig.Together(4, func(int) rig.Reply {
			assert.NoError(t, l.Redeliver(id))
			return l.Desk.Finalize(stored).Is(200)
		})
		commandID := l.Desk.AwaitJob(id, "sent").Text("job.commandId")
		events.Await("media.job", `"milestone":"sent"`)
		assert.Len(t, whisper.Asked(), 1)
		assert.Equal(t, l.Desk.ID, l.Owner.Command(commandID).Text("command.deviceId"))

		assert.Equal(
			t,
			commandID,
			l.Desk.AwaitJob(l.Desk.UploadAtOnce("audio", wav).Is(201).Text("job.jobId"), "sent").Text("job.commandId"),
			"the same bytes again",
		)
		review(l.Owner, id, "Open main_test.go").Is(200)
		rig.Until(t, "the edit is on the recording", func() bool {
			return l.Owner.Get("/v1/media/"+mediaID+"/record").Text("media.transcript") == "Open main_test.go"
		})
		l.Owner.AwaitJob(l.Owner.Post("/v1/media/"+mediaID+"/transcribe", nil).Is(202).Text("job.id"), "sent")
		assert.Equal(t, commandID, l.Desk.Intend(spoken(mediaID)).Fails(409, "recording_already_sent").Text("error.details.commandId"))
		assert.Equal(t, []string{commandID}, l.Owner.Get("/v1/commands").Texts("commands.#.id"))
		assert.Equal(t, []string{"Open main.go"}, l.Prompts())
	})
}

// dyingTable ends the worker that it serves just before or after its nth commit.
type dyingTable struct {
	table.Table
	commits atomic.Int32
	nth     int32
	after   bool
	kill    context.CancelFunc
}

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
	return rig.ErrKilled
}

func TestAWorkerKilledAtEachStageEndsWithOneTurn(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.PrepareWorld(t, rig.NewModel(t, rig.Hearing("ECHO it")).Setting(), "TRANSCRIPTION_LEASE_MS=1", "TRANSCRIPTION_TIMEOUT_MS=20000")
		w.Gateway.Queues.Transcription, w.Gateway.Queues.Work = rig.DeafQueue{
			Queue: w.Gateway.Queues.Transcription,
		}, rig.DeafQueue{
			Queue: w.Gateway.Queues.Work,
		}
		w.Serve()
		l := w.AddLaptop(2)
		l.Desk.WithMicrophone()
		var stages []string
		for step := range 6 { // around the claim, the text and the command
			id := l.Desk.Speak()
			ctx, kill := context.WithCancel(t.Context())
			doomed := w.Rewired(func(c *core.Core) {
				c.Table = &dyingTable{Table: c.Table, nth: int32(step/2 + 1), after: step%2 == 1, kill: kill}
			})
			require.ErrorIs(t, doomed.DoWork(ctx, rig.JobMessage(id)), rig.ErrKilled)
			stage := l.Owner.Job(id).Text("job.stage")
			if stages = append(stages, stage); stage == "transcribing" {
				require.NoError(t, w.Redeliver(id))
				require.Equal(t, stage, l.Owner.Job(id).Text("job.stage"), "the lease outlasts the provider's timeout")
				w.Clock.Advance(25 * time.Second)
			}
			require.NoError(t, w.Redeliver(id))
			require.NoError(t, w.Redeliver(id))
			if stage == "dispatched" {
				w.Clock.Advance(5 * time.Second) // the worker did not live to post it
				require.NoError(t, w.Gateway.Health.Tick(t.Context()))
			}
			l.PassTimeUntilStatus(l.Owner.Job(id).Text("job.commandId"), "completed")
			require.Len(t, l.Prompts(), step+1)
		}
		assert.Equal(t, []string{"queued", "transcribing", "transcribing", "dispatching", "dispatching", "dispatched"}, stages)
	})
}

func TestAGatewayThatIsStoppedGivesItsAttemptBack(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		whisper := rig.NewModel(t, rig.Stalling(nil, nil), rig.Hearing("later"))
		w := rig.PrepareWorld(t, whisper.Setting(), "TRANSCRIPTION_MAX_ATTEMPTS=1")
		w.Gateway.Queues.Transcription = rig.DeafQueue{Queue: w.Gateway.Queues.Transcription}
		w.Serve()
		id := w.Owner.AddDevice("agent-controller", "", "").Speak()
		stop := rig.Background(t, func(ctx context.Context) { assert.NoError(t, w.Gateway.DoWork(ctx, rig.JobMessage(id))) })
		rig.Until(t, "the provider has the recording", func() bool { return len(whisper.Asked()) > 0 })
		stop()
		require.NoError(t, w.Redeliver(id))
		assert.Equal(t, "Later.", w.Owner.AwaitJob(id, "ready").Text("job.normalizedTranscript"))
	})
}

func TestOneDeviceCannotReadAnothersRecording(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t, rig.NewModel(t, rig.Hearing("the password is swordfish")).Setting()).EnrolLaptop(2)
		hall, wav, same := l.Owner.AddDevice("agent-controller", l.ID, sim.MainThread), rig.Recording(t, 100), object{"clientRequestId": "the-same-id"}
		overheard := hall.Subscribe("/v1/device")
		stored := l.Desk.Upload("audio", wav, same).Is(200)
		l.Desk.AwaitJob(stored.Text("job.jobId"), "ready")
		handoff := "/v1/device/companion-handoffs/" + l.Desk.Post("/v1/device/companion-handoffs", object{"action": "record_audio"}).Is(201).Text("handoff.id")
		for _, denied := range []rig.Reply{
			hall.Get("/v1/device/media/jobs/" + stored.Text("job.jobId")), hall.Get(stored.Text("session.statusUrl")), hall.Finalize(stored), hall.PutBytes(stored, wav),
			hall.Do(http.MethodDelete, stored.Text("session.statusUrl"), nil), hall.Intend(spoken(stored.Text("media.id"))),
			hall.Intend(object{"type": "camera_prompt", "mediaUploadId": l.Owner.AddPicture("photo.jpg")}), hall.Get(handoff), hall.Do(http.MethodDelete, handoff, nil),
		} {
			denied.Fails(404, "not_found")
		}
		hall.Get("/v1/media/" + stored.Text("media.id")).Is(401)
		own := hall.Upload("audio", wav, same).Is(200)
		overheard.Await("media.job", own.Text("job.jobId"))
		assert.False(t, overheard.Has("media.job", stored.Text("job.jobId")) || overheard.Has("media.handoff", ""))
		assert.Empty(t, own.Text("media.url"), "a device gets no link")
	})
}

func TestAutoSendObeysTheGrantAndPolicyOfTheMomentItSends(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		release := make(chan struct{})
		l := rig.NewWorld(t, rig.NewModel(t, rig.Stalling(release, rig.Hearing("ECHO go"))).Setting()).AddLaptop(2)
		assert.Equal(
			t,
			`[true,"default"]`,
			l.Owner.Get("/v1/devices/"+l.Desk.WithMicrophone().ID+"/voice-auto-send").Is(200).Text("voiceAutoSend.[enabled,source]"),
		)
		turnedOff, moved := l.Owner.AddDevice("agent-controller", l.ID, sim.MainThread).WithMicrophone(), l.Desk
		revoked, readOnly := l.Owner.AddDevice("agent-controller", l.ID, sim.MainThread).
			WithMicrophone(),
			l.Owner.AddDevice("read-only", l.ID, sim.MainThread).
				WithMicrophone()
		unaimed := l.Owner.AddDevice("agent-controller", "", "").WithMicrophone()
		jobs := []string{turnedOff.Speak(), moved.Speak(), revoked.Speak(), readOnly.Speak(), unaimed.Speak()}
		turnedOff.Intend(spoken(l.Owner.Job(jobs[0]).Text("job.mediaId"))).Fails(409, "transcript_pending")
		review(l.Owner, jobs[0], "too early").Fails(409, "job_not_reviewable")
		l.Owner.Do(http.MethodPut, "/v1/devices/"+turnedOff.ID+"/voice-auto-send", object{}).Fails(400, "invalid_request")
		assert.Equal(t, `[false,"owner"]`, l.Owner.ChooseAutoSend(turnedOff.ID, false).Is(200).Text("voiceAutoSend.[enabled,source]"))
		l.Owner.Do(http.MethodPut, "/v1/devices/"+moved.ID+"/config", object{"threadId": sim.FullAccessThread}).Is(200)
		l.Owner.Post("/v1/devices/"+revoked.ID+"/revoke", nil).Is(200)
		close(release)

		waiting := turnedOff.AwaitJob(jobs[0], "ready")
		l.Owner.AwaitStatus(moved.AwaitJob(jobs[1], "sent").Text("job.commandId"), "completed")
		l.Owner.AwaitJob(jobs[2], "ready")
		assert.Equal(t, "blocked", l.Owner.AwaitJob(jobs[3], "failed").Text("job.dispatchStatus"))
		assert.Contains(t, unaimed.AwaitJob(jobs[4], "failed").Text("job.error"), "no thread")
		assert.Equal(t, []string{"ECHO go."}, l.Prompts(), "to the thread that it was set to when it recorded")

		// Neither a later grant nor an edit sends what was left; its device still can.
		assert.True(t, l.Owner.ChooseAutoSend(turnedOff.ID, nil).Is(200).Get("voiceAutoSend.enabled").Bool())
		review(l.Owner, jobs[0], "ECHO edited").Is(200)
		rig.Until(t, "the edit is done", func() bool { return l.Owner.Job(jobs[0]).Text("job.stage") == "dispatched" })
		assert.Len(t, l.Prompts(), 1)
		turnedOff.Submit(spoken(waiting.Text("job.mediaId")))
		turnedOff.AwaitJob(jobs[0], "sent")
		assert.Equal(t, []string{"ECHO go.", "ECHO edited"}, l.Prompts())
	})
}

func TestAJobSaysSentOnlyOnceT3HasIt(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		l := rig.NewWorld(t, rig.NewModel(t, rig.Hearing("ECHO go")).Setting()).AddLaptop(2)
		l.Desk.WithMicrophone()
		l.StopT3()
		id := l.Desk.Speak()
		rig.Until(t, "it is on its way", func() bool { return l.Owner.Job(id).Text("job.dispatchStatus") == "queued" })
		assert.Equal(t, `["Sending",false]`, l.Desk.Job(id).Text("job.[label,done]"))
		l.PassTimeUntil("its deadline has passed", func() bool { return l.Desk.Job(id).Get("job.done").Bool() })
		failed := l.Desk.AwaitJob(id, "failed")
		assert.Contains(t, failed.Text("job.error"), "did not run")

		// That prompt certainly did not run, so the recording can be sent again.
		l.StartT3()
		l.PassTimeUntilStatus(l.Desk.Submit(spoken(failed.Text("job.mediaId")), rig.Patiently), "completed")
		l.Desk.AwaitJob(id, "sent")
		assert.Equal(t, []string{"ECHO go."}, l.Prompts())
	})
}

func TestReviewHoldsATranscriptForItsOwner(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		l := rig.NewWorld(t, rig.NewModel(t, rig.Hearing("ECHO delete the tests")).Setting(), "TRANSCRIPTION_REVIEW_REQUIRED=on").AddLaptop(1)
		id := l.Desk.WithMicrophone().Speak()
		l.Desk.AwaitJob(id, "review")
		review(l.Owner, id, " ").Fails(400, "invalid_request")
		review(l.Owner, id, strings.Repeat("x", 12_001)).Fails(400, "invalid_request")
		assert.Empty(t, l.Prompts())
		rig.Together(3, func(int) rig.Reply { return review(l.Owner, id, "ECHO run the tests").Is(200, 409) })
		job := l.Owner.AwaitJob(id, "sent")
		assert.Equal(
			t,
			`["ECHO delete the tests","ECHO delete the tests.","ECHO run the tests",1]`,
			job.Text("job.[rawTranscript,normalizedTranscript,userEditedTranscript,attempts]"),
		)
		l.Owner.AwaitStatus(job.Text("job.commandId"), "completed")

		// From a browser: record, transcribe, and send the corrected text, which is the review.
		mediaID := l.Owner.Upload("audio", rig.MediaFixture(t, "live.webm"), object{"captureSource": "browser_recording"}).Is(200).Text("media.id")
		id = l.Owner.Post("/v1/media/"+mediaID+"/transcribe", nil).Is(202).Text("job.id")
		l.Owner.AwaitJob(id, "review")
		assert.Equal(t, id, l.Owner.Post("/v1/media/"+mediaID+"/transcribe", nil).Is(202).Text("job.id"))
		l.Owner.Post("/v1/intents", rig.IntentRequest(rig.Prompt("ECHO keep the tests"), object{"environmentId": l.ID, "threadId": sim.MainThread, "mediaUploadId": mediaID})).
			Is(200, 202)
		l.Owner.AwaitJob(id, "sent")
		assert.Equal(t, []string{id}, l.Owner.Get("/v1/media/jobs?stage=dispatched&mediaId="+mediaID).Texts("jobs.#.id"))
		assert.Equal(t, "ECHO keep the tests", l.Owner.Get("/v1/media/"+mediaID+"/record").Text("media.transcript"))
		assert.Equal(t, []string{"ECHO run the tests", "ECHO keep the tests"}, l.Prompts())
	})
}

func TestSpeechThatHasWaitedLongIsNotSentUnread(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.PrepareWorld(t, rig.NewModel(t, rig.Hearing("deploy")).Setting())
		w.Gateway.Queues.Transcription = rig.DeafQueue{Queue: w.Gateway.Queues.Transcription}
		w.Serve()
		l := w.EnrolLaptop(2)
		id := l.Desk.WithMicrophone().Speak()
		w.Clock.Advance(time.Hour)
		require.NoError(t, w.Redeliver(id))
		l.Desk.AwaitJob(id, "review")
		assert.Empty(t, l.Owner.Get("/v1/commands").Texts("commands"))
	})
}

func TestADevicesRecordingsAreSentInTheOrderSpoken(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		release := make(chan struct{})
		whisper := rig.NewModel(t, rig.Stalling(release, rig.Hearing("first make a backup")), rig.Hearing("then delete the folder"))
		l := rig.NewWorld(t, whisper.Setting()).AddLaptop(2)
		l.Desk.WithMicrophone().Speak()
		rig.Until(t, "the first is being transcribed", func() bool { return len(whisper.Asked()) == 1 })
		second := l.Desk.Speak()
		rig.Until(t, "the second waits", func() bool {
			job := l.Owner.Job(second)
			return job.Text("job.stage") == "dispatching" && job.Text("job.nextAttemptAt") != ""
		})

		close(release)

		rig.Until(t, "the first is sent", func() bool { return len(l.Prompts()) == 1 })
		l.PassTimeUntil("both are sent", func() bool { return len(l.Prompts()) == 2 })
		assert.Equal(t, []string{"First make a backup.", "Then delete the folder."}, l.Prompts())
	})
}

func TestARecordingThatWasTakenOutOfT3sQueueCanBeSentAgain(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		l := rig.NewWorld(t, rig.NewModel(t, rig.Hearing("run the tests")).Setting()).AddLaptop(2)
		l.Owner.AwaitStatus(l.Desk.Submit(rig.Prompt("SLOW")), "dispatched")
		id := l.Desk.WithMicrophone().Speak()
		sent := l.Desk.AwaitJob(id, "sent")

		l.Owner.Post("/v1/commands/"+sent.Text("job.commandId")+"/withdraw", nil).Is(200, 202)

		l.Owner.AwaitStatus(sent.Text("job.commandId"), "cancelled")
		assert.Equal(t, "failed", l.Desk.Job(id).Text("job.milestone"))
		l.Desk.Submit(spoken(sent.Text("job.mediaId")))
	})
}

func TestOnlyASendThatIsAllowedEndsAReview(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		l := rig.NewWorld(t, rig.NewModel(t, rig.Hearing("one"), rig.Hearing("two")).Setting(), "TRANSCRIPTION_REVIEW_REQUIRED=1").AddLaptop(2)
		watcher := l.Owner.AddDevice("read-only", l.ID, sim.MainThread)
		handoff := watcher.Post("/v1/device/companion-handoffs", object{"action": "record_audio"}).Is(201)
		_, code, _ := strings.Cut(handoff.Text("launchUrl"), "handoff=")
		l.Owner.Post("/v1/companion-handoffs/claim", object{"code": code}).Is(200)
		first := l.Owner.AwaitJob(
			l.Owner.Upload("audio", rig.Recording(t, 3200), object{"companionHandoffId": handoff.Text("handoff.id")}).Is(200).Text("job.jobId"),
			"review",
		)
		second := l.Owner.AwaitJob(l.Desk.Speak(), "review")
		ids := []string{first.Text("job.mediaId"), second.Text("job.mediaId")}

		watcher.Intend(object{"type": "audio_prompt", "mediaUploadId": ids[0], "transcript": "Other words"}).Is(403)
		assert.Equal(t, "review_required", l.Owner.Job(first.Text("job.id")).Text("job.stage"))

		l.Owner.Post("/v1/intents", rig.IntentRequest(rig.Prompt("Both"), object{"environmentId": l.ID, "threadId": sim.MainThread, "mediaUploadIds": ids})).
			Is(200, 202)
		assert.Equal(t, []string{"One.", "Two."}, l.Owner.Get("/v1/media").Texts("media.#.transcript"))
	})
}
