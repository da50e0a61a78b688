package captures_test

import (
	"encoding/base64"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/clients/engine"
	"agentcontroller/shared/settings"
)

func openAIError(status int, message, code string, headers ...string) http.HandlerFunc {
	return rig.Answering(status, `{"error":{"message":"`+message+`","type":"invalid_request_error","param":null,"code":"`+code+`"}}`, headers...)
}

func TestAProviderThatAnswers400FailsTheJobAndSendsNothing(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		whisper := rig.NewModel(t, openAIError(400, "Audio file is too short.", "audio_too_short"), rig.Hearing("never asked"))
		l := rig.NewWorld(t, whisper.Setting()).EnrolLaptop(2)
		id := l.Desk.WithMicrophone().Speak()
		assert.Equal(t, "The provider answered 400: Audio file is too short.", l.Desk.AwaitJob(id, "failed").Text("job.error"))
		l.Clock.Advance(10 * time.Minute)
		require.NoError(t, l.Redeliver(id))
		assert.Equal(t, `["failed","terminal","provider",1]`, l.Owner.Job(id).Text("job.[stage,failureKind,failureCause,attempts]"))
		assert.Equal(t, "failed", l.Owner.Get("/v1/media").Text("media.0.processing.transcriptionStatus"))
		assert.Equal(t, []string{id}, l.Owner.Post("/v1/media/jobs/retry-configuration", nil).Is(200).Texts("skipped.#.jobId"))
		assert.Len(t, whisper.Asked(), 1)
		assert.Empty(t, l.Owner.Get("/v1/commands").Texts("commands"))
	})
}

func TestEachFailureOfAProviderIsNamed(t *testing.T) {
	rig.EmbeddedOnly(t)
	t.Parallel()
	away := rig.Listen(t)
	require.NoError(t, away.Close())
	for name, test := range map[string]struct {
		answer        http.HandlerFunc
		setting       string
		cause, reason string
		attempts      int64
	}{
		"wrong key":      {openAIError(401, "Incorrect API key provided: sk-secret.", "invalid_api_key"), "TRANSCRIPTION_API_KEY=sk-secret", "configuration", "provided: [key]. (Check TRANSCRIPTION_API_KEY.)", 1},
		"no credit":      {openAIError(429, "You exceeded your current quota.", "insufficient_quota"), "", "configuration", "current quota", 1},
		"wrong path":     {rig.Answering(404, "File Not Found (/v1)"), "", "configuration", "TRANSCRIPTION_URL", 1},
		"redirect":       {rig.Answering(307, "", "Location", "/elsewhere"), "", "configuration", "307", 1},
		"whisper.cpp":    {rig.Answering(200, `{"error":"failed to read audio data"}`), "", "provider", "failed to read audio data", 1},
		"silence":        {rig.Hearing(` [BLANK_AUDIO]\n`), "", "input", "No speech", 1},
		"a page":         {rig.Answering(200, "<html>"), "", "provider", "not whole JSON", 2},
		"overloaded":     {rig.Answering(503, ""), "", "provider", "503: Service Unavailable", 2},
		"too slow":       {rig.Stalling(nil, nil), "TRANSCRIPTION_TIMEOUT_MS=50", "provider", "within 50ms (TRANSCRIPTION_TIMEOUT_MS)", 2},
		"not listening":  {nil, "TRANSCRIPTION_URL=http://" + away.Addr().String(), "configuration", "cannot be reached", 2},
		"program fails":  {nil, `TRANSCRIPTION_COMMAND=sh -c 'echo loading >&2; echo no model here >&2; exit 3'`, "provider", "exit status 3: no model here", 1},
		"program absent": {nil, "TRANSCRIPTION_COMMAND=no-such-transcriber {file}", "configuration", "no-such-transcriber", 0},
		"not real":       {nil, "TRANSCRIPTION_PROVIDER=mock", "configuration", "not openai, parakeet or command", 0},
	} {
		rig.RunCase(t, name, func(t *testing.T) {
			w := rig.NewWorld(t, rig.NewModel(t, test.answer).Setting(), "TRANSCRIPTION_MAX_ATTEMPTS=2", test.setting)
			id := w.Owner.AddDevice("agent-controller", "", "").Speak()
			w.PassTimeUntil("the job has failed", func() bool { return w.Owner.Job(id).Text("job.stage") == "failed" })
			job := w.Owner.Job(id)
			assert.Contains(t, job.Text("job.lastError"), test.reason)
			assert.Equal(t, []any{test.cause, test.attempts}, []any{job.Text("job.failureCause"), job.Get("job.attempts").Int()})
		})
	}
}

func TestAJobWaitsAsLongAsTheProviderAsks(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		whisper := rig.NewModel(
			t,
			openAIError(429, "Rate limit reached.", "rate_limit_exceeded", "Retry-After", "40"),
			rig.Answering(500, ""),
			rig.Hearing("at last"),
		)
		w := rig.NewWorld(t, whisper.Setting(), "TRANSCRIPTION_API_KEY=sk-secret", "TRANSCRIPTION_LANGUAGE=DE")
		mp4 := rig.MediaFixture(t, "fragmented.mp4")
		stored := w.Owner.AddDevice("agent-controller", "", "").
			Upload("audio", mp4, object{"contentType": "audio/webm", "originalName": "recording.webm"}).
			Is(200)
		id := stored.Text("job.jobId")
		for attempt, wait := range []time.Duration{40 * time.Second, 8 * time.Second} {
			rig.Until(t, "it waits", func() bool {
				job := w.Owner.Job(id)
				return job.Text("job.stage") == "queued" && job.Get("job.attempts").Int() == int64(attempt+1)
			})
			w.Clock.Advance(wait - time.Millisecond)
			require.NoError(t, w.Redeliver(id))
			require.Len(t, whisper.Asked(), attempt+1)
			w.Clock.Advance(time.Millisecond)
			require.NoError(t, w.Redeliver(id))
		}
		assert.Equal(t, `["At last.",null]`, w.Owner.AwaitJob(id, "ready").Text("job.[normalizedTranscript,lastError]"))
		assert.Equal(t, rig.ModelCall{Path: "/v1/audio/transcriptions", Authorization: "Bearer sk-secret", Fields: map[string]string{
			"model":           "whisper-1",
			"language":        "de",
			"response_format": "json",
			"file":            mp4,
			"filename":        stored.Text("media.id") + ".m4a",
			"filetype":        "audio/mp4",
		}}, whisper.Asked()[2])
	})
}

func TestGPTTranscribeIsToldOfTheLanguageInAList(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		model := rig.NewModel(t, rig.Hearing("hello"))
		w := rig.NewWorld(t, model.Setting(), "TRANSCRIPTION_MODEL=gpt-transcribe", "TRANSCRIPTION_LANGUAGE=de")
		stored := w.Owner.AddDevice("agent-controller", "", "").Upload("audio", rig.MediaFixture(t, "device.wav"), object{"contentType": "audio/wav"}).Is(200)
		w.Owner.AwaitJob(stored.Text("job.jobId"), "ready")
		assert.Equal(t, "de", model.Asked()[0].Fields["languages[]"])
		assert.NotContains(t, model.Asked()[0].Fields, "language")
	})
}

func TestParakeetIsToldAboutTheClipAndGivenOnlyWhatItTakes(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		parakeet := rig.NewModel(t, rig.Answering(200, `{"text":"hello","duration_seconds":0.1,"timings":{"decode_ms":2,"inferenceMs":30}}`))
		w := rig.NewWorld(t, "PARAKEET_URL="+parakeet.URL+"/v1/transcribe", "PARAKEET_MAX_CLIP_SECONDS=1")
		desk := w.Owner.AddDevice("agent-controller", "", "")
		job := w.Owner.AwaitJob(desk.Speak(), "ready")
		assert.Equal(
			t,
			`["parakeet","nvidia/parakeet-tdt-0.6b-v2",0.1,2,30]`,
			job.Text("job.[provider,model,timings.audioSeconds,timings.decodeMs,timings.inferenceMs]"),
		)
		assert.Subset(t, parakeet.Asked()[0].Fields, map[string]string{"language": "en", "max_clip_seconds": "1", "sample_rate": "16000", "channels": "1"})
		for data, setting := range map[string]string{rig.MediaFixture(t, "tagged.mp3"): "PARAKEET_ACCEPTED_CONTENT_TYPES", rig.Recording(t, 48_000): "PARAKEET_MAX_CLIP_SECONDS"} {
			assert.Contains(t, desk.AwaitJob(desk.Upload("audio", data).Is(200).Text("job.jobId"), "failed").Text("job.error"), setting)
		}
		assert.Len(t, parakeet.Asked(), 1)
	})
}

func TestWithNoProviderTheJobSaysHowToSetOneAndCanBeRetriedAfter(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		l := rig.NewWorld(t).AddLaptop(2)
		id := l.Desk.WithMicrophone().Speak()
		failed := l.Desk.AwaitJob(id, "failed")
		assert.Contains(t, failed.Text("job.error"), "TRANSCRIPTION_URL")
		assert.Equal(t, failed.Text("job.error"), l.Owner.Get("/v1/settings/privacy").Text("transcription.reason"))
		l.Owner.Post("/v1/media/jobs/retry-configuration", nil).Fails(409, "transcription_unavailable")
		typed := l.Owner.UploadAtOnce("audio", rig.Recording(t, 100)).Is(201).Text("media.id")
		refused := l.Owner.Post("/v1/media/"+typed+"/transcribe", nil).Fails(409, "transcription_unavailable")
		assert.Equal(t, "unavailable", refused.Text("error.details.media.processing.transcriptionStatus"))
		byHand := l.Owner.Do(http.MethodPut, "/v1/media/"+typed+"/transcript", object{"transcript": "\uFEFFby\r\nhand "}).Is(200)
		assert.Equal(t, `["by\nhand","manual"]`, byHand.Text("media.[transcript,processing.transcriptSource]"))

		restarted, err := settings.Load([]string{rig.NewModel(t, rig.Hearing("ECHO last Tuesday")).Setting()})
		require.NoError(t, err)
		l.Gateway.Captures.Transcriber = engine.NewTranscriber(restarted.Media)
		l.Owner.Post("/v1/media/jobs/retry-configuration", object{"jobIds": []string{id, "mjob_unknown"}}).Fails(404, "not_found")
		assert.Equal(t, []string{id}, l.Owner.Post("/v1/media/jobs/retry-configuration", nil).Is(200).Texts("requeued.#.jobId"))
		l.Desk.AwaitJob(id, "review")
		assert.Empty(t, l.Prompts())
		review(l.Owner, id, "ECHO today").Is(200)
		l.Desk.AwaitJob(id, "sent")
	})
}

func TestAPictureIsDescribed(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		vision := rig.NewModel(t,
			rig.Answering(200, `{"choices":[{"message":{"role":"assistant","content":"A test card."}}]}`),
			rig.Answering(200, `{"choices":[{"message":{"content":[{"type":"text","text":"0"},{"type":"text","text":"Coloured bars."}]}}]}`),
			rig.Answering(200, `{"choices":[{"message":{"content":null,"refusal":"I cannot help with that."}}]}`))
		w := rig.NewWorld(t, "VISION_URL="+vision.URL+"/v1")
		describe := "/v1/media/" + w.Owner.AddPicture("screenshot.png") + "/describe"
		assert.Equal(t, "A test card.", w.Owner.Post(describe, nil).Is(200).Text("description"))
		asked := vision.Asked()[0]
		assert.Equal(t, "/v1/chat/completions", asked.Path)
		assert.Equal(t, `["gpt-4o-mini",600,"data:image/png;base64,`+base64.StdEncoding.EncodeToString([]byte(rig.MediaFixture(t, "screenshot.png")))+`"]`,
			gjson.Get(asked.Fields["json"], "[model,max_tokens,messages.0.content.1.image_url.url]").Raw)
		assert.Equal(t, "0\nColoured bars.", w.Owner.Post(describe, nil).Is(200).Text("media.description"))
		failed := w.Owner.Post(describe, nil).Fails(502, "vision_failed")
		assert.Contains(t, failed.Text("error.message"), "I cannot help")
		assert.Equal(t, `["0\nColoured bars.","failed"]`, failed.Text("error.details.media.[description,processing.visionStatus]"))
		w.Owner.Post("/v1/media/"+w.Owner.UploadAtOnce("audio", rig.Recording(t, 100)).Text("media.id")+"/describe", nil).Fails(400, "not_an_image")

		w.Gateway.Captures.Describer = engine.NewDescriber(settings.Media{})
		assert.Contains(t, w.Owner.Post(describe, nil).Fails(409, "vision_unavailable").Text("error.message"), "VISION_URL")
	})
}
