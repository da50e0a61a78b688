package engine

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"mime/multipart"
	"net/textproto"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentcontroller/shared/model/media"
	"agentcontroller/shared/settings"
)

// leaseMargin leaves time to store an answer that came at the last moment.
const leaseMargin = 5 * time.Second

// OpenAI retires whisper-1 on 26 February 2027. Servers that copy its API still go by that name.
const (
	openAIModel     = "gpt-transcribe"
	compatibleModel = "whisper-1"
)

const howToTranscribe = "Set TRANSCRIPTION_URL (any OpenAI-compatible server), TRANSCRIPTION_API_KEY (OpenAI), PARAKEET_URL or TRANSCRIPTION_COMMAND on the gateway."

// Clip is a recording with its bytes.
type Clip struct {
	media.Media
	Data []byte
}

// Transcriber turns speech into text.
type Transcriber struct {
	media.Engine
	// Unusable, if set, says what the operator must do first.
	Unusable string
	// Lease outlasts any call.
	Lease       time.Duration
	Concurrency int

	timeout time.Duration
	setting string
	hear    func(context.Context, Clip, time.Time) (media.Heard, error)
}

// NewTranscriber never fails: a mistake in the settings must not stop typed prompts.
func NewTranscriber(s settings.Media) Transcriber {
	t := Transcriber{timeout: settings.Milliseconds(s.TranscriptionTimeoutMS), setting: "TRANSCRIPTION_TIMEOUT_MS", Concurrency: int(s.TranscriptionBatchSize)}
	switch name := strings.ToLower(s.TranscriptionProvider); {
	case name == "command", name == "" && s.TranscriptionCommand != "":
		t.useCommand(s)
	case name == "openai", name == "" && (s.TranscriptionURL != "" || s.TranscriptionAPIKey != ""):
		t.useOpenAI(s)
	case name == "parakeet", name == "" && s.ParakeetURL != "":
		t.useParakeet(s)
	case name == "":
		t.Unusable = "No transcription provider is set up. " + howToTranscribe
	default:
		t.Unusable = fmt.Sprintf("TRANSCRIPTION_PROVIDER is %.40q, not openai, parakeet or command. Change or unset it. %s", name, howToTranscribe)
	}
	t.Lease = max(settings.Milliseconds(s.TranscriptionLeaseMS), t.timeout+leaseMargin)
	return t
}

// Transcribe makes one attempt, reading the bytes included. A *media.Failure says whether another may succeed.
func (t Transcriber) Transcribe(ctx context.Context, m media.Media, read func(context.Context, string) ([]byte, error), now time.Time) (media.Heard, error) {
	if t.Unusable != "" {
		return media.Heard{}, fail(media.Configuration, false, "%s", t.Unusable)
	}
	return within(ctx, t.timeout, t.setting, func(ctx context.Context) (media.Heard, error) {
		data, err := read(ctx, m.BlobKey())
		if err != nil {
			return media.Heard{}, err
		}
		began := time.Now()
		heard, err := t.hear(ctx, Clip{m, data}, now)
		if err == nil {
			heard.Engine = media.Engine{Name: t.Name, Model: cmp.Or(heard.Model, t.Model), Language: cmp.Or(heard.Language, t.Language)}
			heard.Timings["providerMs"] = time.Since(began).Milliseconds()
		}
		return heard, err
	})
}

func (t *Transcriber) useOpenAI(s settings.Media) {
	to := openAIEndpoint(s.TranscriptionURL, "/audio/transcriptions", s.TranscriptionAPIKey, "TRANSCRIPTION_")
	model := cmp.Or(s.TranscriptionModel, compatibleModel)
	languageField := "language"
	if to.isOpenAI() {
		model = cmp.Or(s.TranscriptionModel, openAIModel)
	}
	if strings.HasPrefix(model, openAIModel) {
		languageField = "languages[]"
	}
	t.Engine = media.Engine{Name: "openai", Model: model, Language: strings.ToLower(s.TranscriptionLanguage)}
	t.Unusable = to.missingKey()
	form := map[string]string{"model": t.Model, languageField: t.Language, "response_format": "json"}
	t.hear = func(ctx context.Context, clip Clip, now time.Time) (media.Heard, error) {
		return to.hear(ctx, form, clip, now)
	}
}

func (t *Transcriber) useParakeet(s settings.Media) {
	to := endpoint{url: cmp.Or(string(s.ParakeetURL), "http://127.0.0.1:8977/v1/transcribe"), key: s.ParakeetAPIKey, prefix: "PARAKEET_"}
	language := strings.ToLower(cmp.Or(s.ParakeetLanguage, s.TranscriptionLanguage, "en"))
	t.Engine = media.Engine{Name: "parakeet", Model: s.ParakeetModel, Language: language}
	t.Concurrency = int(s.ParakeetConcurrency)
	t.timeout = settings.Milliseconds(s.ParakeetTimeoutMS)
	t.setting = "PARAKEET_TIMEOUT_MS"
	if strings.HasSuffix(t.Model, "parakeet-tdt-0.6b-v2") && !strings.HasPrefix(language, "en") {
		t.Unusable = fmt.Sprintf("%s knows only English, not %q. Change PARAKEET_MODEL or PARAKEET_LANGUAGE.", t.Model, language)
	}
	t.hear = func(ctx context.Context, clip Clip, now time.Time) (media.Heard, error) {
		form := map[string]string{"model": s.ParakeetModel, "language": language, "max_clip_seconds": fmt.Sprint(s.ParakeetMaxSeconds)}
		switch {
		case !slices.ContainsFunc(s.ParakeetTypes, func(label string) bool { return media.CleanType(label) == clip.ContentType }):
			return media.Heard{}, fail(media.Input, false, "Parakeet is not set to take %s (PARAKEET_ACCEPTED_CONTENT_TYPES).", clip.ContentType)
		case clip.Seconds > float64(s.ParakeetMaxSeconds):
			return media.Heard{}, fail(
				media.Input,
				false,
				"The recording lasts %.1f s, and Parakeet is set to take %d (PARAKEET_MAX_CLIP_SECONDS).",
				clip.Seconds,
				s.ParakeetMaxSeconds,
			)
		case clip.ContentType == "audio/wav":
			form["sample_rate"] = strconv.Itoa(clip.SampleRate)
			form["channels"] = strconv.Itoa(clip.Channels)
		}
		return to.hear(ctx, form, clip, now)
	}
}

// reported maps a timing to the fields in which a server may report it.
var reported = map[string][]string{
	"audioSeconds": {"durationSeconds", "duration_seconds"},
	"decodeMs":     {"timings.decodeMs", "timings.decode_ms"},
	"inferenceMs":  {"timings.inferenceMs", "timings.inference_ms"},
}

func (e endpoint) hear(ctx context.Context, fields map[string]string, clip Clip, now time.Time) (media.Heard, error) {
	var body bytes.Buffer // so no write can fail
	form := multipart.NewWriter(&body)
	for name, value := range fields {
		if value != "" {
			_ = form.WriteField(name, value)
		}
	}
	file, _ := form.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {multipart.FileContentDisposition("file", clip.FileName())}, "Content-Type": {clip.ContentType},
	})
	_, _ = file.Write(clip.Data)
	_ = form.Close()
	reply, err := e.post(ctx, form.FormDataContentType(), body.Bytes(), now)
	if err == nil && reply.Get("text").Type != gjson.String {
		err = fail(media.Configuration, false, "The provider's answer has no text field. Check %sURL.", e.prefix)
	}
	heard := media.Heard{Text: reply.Get("text").String(), Timings: map[string]any{}}
	heard.Model = quote(reply.Get("model").String())
	heard.Language = quote(reply.Get("language").String())
	for name, paths := range reported {
		for _, path := range paths {
			if value := reply.Get(path); value.Type == gjson.Number && value.Num >= 0 && value.Num < 1e9 {
				heard.Timings[name] = value.Num
			}
		}
	}
	return heard, err
}
