package e2e

import (
	"encoding/base64"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/shared/clients/provider"
	"agentcontroller/shared/settings"
)

func openAIError(status int, message, code string, headers ...string) http.HandlerFunc {
	return answering(status, `{"error":{"message":"`+message+`","type":"invalid_request_error","param":null,"code":"`+code+`"}}`, headers...)
}

func TestAProviderThatAnswers400FailsTheJobAndSendsNothing(t *testing.T) {
	whisper := newModel(t, openAIError(400, "Audio file is too short.", "audio_too_short"), hearing("never asked"))
	l := newWorld(t, whisper.setting()).enrolLaptop(2)
	id := l.desk.withMicrophone().speak()
	assert.Equal(t, "The provider answered 400: Audio file is too short.", l.desk.awaitJob(id, "failed").text("job.error"))
	l.clock.Advance(10 * time.Minute)
	require.NoError(t, l.redeliver(id))
	assert.Equal(t, `["failed","terminal","provider",1]`, l.owner.job(id).text("job.[stage,failureKind,failureCause,attempts]"))
	assert.Equal(t, "failed", l.owner.get("/v1/media").text("media.0.processing.transcriptionStatus"))
	assert.Equal(t, []string{id}, l.owner.post("/v1/media/jobs/retry-configuration", nil).is(200).texts("skipped.#.jobId"))
	assert.Len(t, whisper.asked(), 1)
	assert.Empty(t, l.owner.get("/v1/commands").texts("commands"))
}

func TestEachFailureOfAProviderIsNamed(t *testing.T) {
	embeddedOnly(t)
	t.Parallel()
	away := listen(t)
	require.NoError(t, away.Close())
	for name, test := range map[string]struct {
		answer        http.HandlerFunc
		setting       string
		cause, reason string
		attempts      int64
	}{
		"wrong key":      {openAIError(401, "Incorrect API key provided: sk-secret.", "invalid_api_key"), "TRANSCRIPTION_API_KEY=sk-secret", "configuration", "provided: [key]. (Check TRANSCRIPTION_API_KEY.)", 1},
		"no credit":      {openAIError(429, "You exceeded your current quota.", "insufficient_quota"), "", "configuration", "current quota", 1},
		"wrong path":     {answering(404, "File Not Found (/v1)"), "", "configuration", "TRANSCRIPTION_URL", 1},
		"redirect":       {answering(307, "", "Location", "/elsewhere"), "", "configuration", "307", 1},
		"whisper.cpp":    {answering(200, `{"error":"failed to read audio data"}`), "", "provider", "failed to read audio data", 1},
		"silence":        {hearing(` [BLANK_AUDIO]\n`), "", "input", "No speech", 1},
		"a page":         {answering(200, "<html>"), "", "provider", "not whole JSON", 2},
		"overloaded":     {answering(503, ""), "", "provider", "503: Service Unavailable", 2},
		"too slow":       {stalling(nil, nil), "TRANSCRIPTION_TIMEOUT_MS=50", "provider", "within 50ms (TRANSCRIPTION_TIMEOUT_MS)", 2},
		"not listening":  {nil, "TRANSCRIPTION_URL=http://" + away.Addr().String(), "configuration", "cannot be reached", 2},
		"program fails":  {nil, `TRANSCRIPTION_COMMAND=sh -c 'echo loading >&2; echo no model here >&2; exit 3'`, "provider", "exit status 3: no model here", 1},
		"program absent": {nil, "TRANSCRIPTION_COMMAND=no-such-transcriber {file}", "configuration", "no-such-transcriber", 0},
		"not real":       {nil, "TRANSCRIPTION_PROVIDER=mock", "configuration", "not openai, parakeet or command", 0},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, newModel(t, test.answer).setting(), "TRANSCRIPTION_MAX_ATTEMPTS=2", test.setting)
			id := w.owner.addDevice("agent-controller", "", "").speak()
			w.passTimeUntil("the job has failed", func() bool { return w.owner.job(id).text("job.stage") == "failed" })
			job := w.owner.job(id)
			assert.Contains(t, job.text("job.lastError"), test.reason)
			assert.Equal(t, []any{test.cause, test.attempts}, []any{job.text("job.failureCause"), job.get("job.attempts").Int()})
		})
	}
}

func TestAJobWaitsAsLongAsTheProviderAsks(t *testing.T) {
	embeddedOnly(t)
	whisper := newModel(t, openAIError(429, "Rate limit reached.", "rate_limit_exceeded", "Retry-After", "40"), answering(500, ""), hearing("at last"))
	w := newWorld(t, whisper.setting(), "TRANSCRIPTION_API_KEY=sk-secret", "TRANSCRIPTION_LANGUAGE=DE")
	mp4 := fixture(t, "fragmented.mp4")
	stored := w.owner.addDevice("agent-controller", "", "").upload("audio", mp4, object{"contentType": "audio/webm", "originalName": "recording.webm"}).is(200)
	id := stored.text("job.jobId")
	for attempt, wait := range []time.Duration{40 * time.Second, 8 * time.Second} {
		until(t, "it waits", func() bool {
			job := w.owner.job(id)
			return job.text("job.stage") == "queued" && job.get("job.attempts").Int() == int64(attempt+1)
		})
		w.clock.Advance(wait - time.Millisecond)
		require.NoError(t, w.redeliver(id))
		require.Len(t, whisper.asked(), attempt+1)
		w.clock.Advance(time.Millisecond)
		require.NoError(t, w.redeliver(id))
	}
	assert.Equal(t, `["At last.",null]`, w.owner.awaitJob(id, "ready").text("job.[normalizedTranscript,lastError]"))
	assert.Equal(t, modelCall{"/v1/audio/transcriptions", "Bearer sk-secret", map[string]string{
		"model": "whisper-1", "language": "de", "response_format": "json", "file": mp4, "filename": stored.text("media.id") + ".m4a", "filetype": "audio/mp4",
	}}, whisper.asked()[2])
}

func TestGPTTranscribeIsToldOfTheLanguageInAList(t *testing.T) {
	embeddedOnly(t)
	model := newModel(t, hearing("hello"))
	w := newWorld(t, model.setting(), "TRANSCRIPTION_MODEL=gpt-transcribe", "TRANSCRIPTION_LANGUAGE=de")
	stored := w.owner.addDevice("agent-controller", "", "").upload("audio", fixture(t, "device.wav"), object{"contentType": "audio/wav"}).is(200)
	w.owner.awaitJob(stored.text("job.jobId"), "ready")
	assert.Equal(t, "de", model.asked()[0].fields["languages[]"])
	assert.NotContains(t, model.asked()[0].fields, "language")
}

func TestParakeetIsToldAboutTheClipAndGivenOnlyWhatItTakes(t *testing.T) {
	embeddedOnly(t)
	parakeet := newModel(t, answering(200, `{"text":"hello","duration_seconds":0.1,"timings":{"decode_ms":2,"inferenceMs":30}}`))
	w := newWorld(t, "PARAKEET_URL="+parakeet.url+"/v1/transcribe", "PARAKEET_MAX_CLIP_SECONDS=1")
	desk := w.owner.addDevice("agent-controller", "", "")
	job := w.owner.awaitJob(desk.speak(), "ready")
	assert.Equal(t, `["parakeet","nvidia/parakeet-tdt-0.6b-v2",0.1,2,30]`, job.text("job.[provider,model,timings.audioSeconds,timings.decodeMs,timings.inferenceMs]"))
	assert.Subset(t, parakeet.asked()[0].fields, map[string]string{"language": "en", "max_clip_seconds": "1", "sample_rate": "16000", "channels": "1"})
	for data, setting := range map[string]string{fixture(t, "tagged.mp3"): "PARAKEET_ACCEPTED_CONTENT_TYPES", recording(t, 48_000): "PARAKEET_MAX_CLIP_SECONDS"} {
		assert.Contains(t, desk.awaitJob(desk.upload("audio", data).is(200).text("job.jobId"), "failed").text("job.error"), setting)
	}
	assert.Len(t, parakeet.asked(), 1)
}

func TestAProgramGetsTheRecordingOnStandardInputAndIsEndedWhenTooSlow(t *testing.T) {
	embeddedOnly(t)
	w := newWorld(t, `TRANSCRIPTION_COMMAND=sh -c 'if [ "$(head -c 4)" = RIFF ]; then echo a wave; else sleep 600 | cat; fi'`, "TRANSCRIPTION_TIMEOUT_MS=3000", "TRANSCRIPTION_MAX_ATTEMPTS=1")
	desk := w.owner.addDevice("agent-controller", "", "")
	assert.Equal(t, "A wave.", desk.awaitJob(desk.speak(), "ready").text("job.transcript"))
	assert.Contains(t, desk.awaitJob(desk.upload("audio", fixture(t, "opus.ogg")).is(200).text("job.jobId"), "failed").text("job.error"), "did not answer within 3s")
}

func TestWithNoProviderTheJobSaysHowToSetOneAndCanBeRetriedAfter(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	id := l.desk.withMicrophone().speak()
	failed := l.desk.awaitJob(id, "failed")
	assert.Contains(t, failed.text("job.error"), "TRANSCRIPTION_URL")
	assert.Equal(t, failed.text("job.error"), l.owner.get("/v1/settings/privacy").text("transcription.reason"))
	l.owner.post("/v1/media/jobs/retry-configuration", nil).fails(409, "transcription_unavailable")
	typed := l.owner.uploadAtOnce("audio", recording(t, 100)).is(201).text("media.id")
	refused := l.owner.post("/v1/media/"+typed+"/transcribe", nil).fails(409, "transcription_unavailable")
	assert.Equal(t, "unavailable", refused.text("error.details.media.processing.transcriptionStatus"))
	byHand := l.owner.do(http.MethodPut, "/v1/media/"+typed+"/transcript", object{"transcript": "\uFEFFby\r\nhand "}).is(200)
	assert.Equal(t, `["by\nhand","manual"]`, byHand.text("media.[transcript,processing.transcriptSource]"))

	restarted, err := settings.Load([]string{newModel(t, hearing("ECHO last Tuesday")).setting()})
	require.NoError(t, err)
	l.gateway.Captures.Transcriber = provider.NewTranscriber(restarted.Media)
	l.owner.post("/v1/media/jobs/retry-configuration", object{"jobIds": []string{id, "mjob_unknown"}}).fails(404, "not_found")
	assert.Equal(t, []string{id}, l.owner.post("/v1/media/jobs/retry-configuration", nil).is(200).texts("requeued.#.jobId"))
	l.desk.awaitJob(id, "review")
	assert.Empty(t, l.prompts())
	l.owner.review(id, "ECHO today").is(200)
	l.desk.awaitJob(id, "sent")
}

func TestAPictureIsDescribed(t *testing.T) {
	embeddedOnly(t)
	vision := newModel(t,
		answering(200, `{"choices":[{"message":{"role":"assistant","content":"A test card."}}]}`),
		answering(200, `{"choices":[{"message":{"content":[{"type":"text","text":"0"},{"type":"text","text":"Coloured bars."}]}}]}`),
		answering(200, `{"choices":[{"message":{"content":null,"refusal":"I cannot help with that."}}]}`))
	w := newWorld(t, "VISION_URL="+vision.url+"/v1")
	describe := "/v1/media/" + w.owner.addPicture("screenshot.png") + "/describe"
	assert.Equal(t, "A test card.", w.owner.post(describe, nil).is(200).text("description"))
	asked := vision.asked()[0]
	assert.Equal(t, "/v1/chat/completions", asked.path)
	assert.Equal(t, `["gpt-4o-mini",600,"data:image/png;base64,`+base64.StdEncoding.EncodeToString([]byte(fixture(t, "screenshot.png")))+`"]`,
		gjson.Get(asked.fields["json"], "[model,max_tokens,messages.0.content.1.image_url.url]").Raw)
	assert.Equal(t, "0\nColoured bars.", w.owner.post(describe, nil).is(200).text("media.description"))
	failed := w.owner.post(describe, nil).fails(502, "vision_failed")
	assert.Contains(t, failed.text("error.message"), "I cannot help")
	assert.Equal(t, `["0\nColoured bars.","failed"]`, failed.text("error.details.media.[description,processing.visionStatus]"))
	w.owner.post("/v1/media/"+w.owner.uploadAtOnce("audio", recording(t, 100)).text("media.id")+"/describe", nil).fails(400, "not_an_image")

	w.gateway.Captures.Describer = provider.NewDescriber(settings.Media{})
	assert.Contains(t, w.owner.post(describe, nil).fails(409, "vision_unavailable").text("error.message"), "VISION_URL")
}
