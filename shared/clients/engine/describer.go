package engine

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentcontroller/shared/model/media"
	"agentcontroller/shared/settings"
)

const defaultVisionPrompt = "Write out every piece of text in this picture exactly, keeping its line breaks. Then say in a few sentences what the picture shows."

// Describer turns a picture into text, through OpenAI's chat completions.
type Describer struct {
	// Name is empty when none is set up.
	Name string
	// Unusable, if set, says what the operator must do first.
	Unusable string

	to       endpoint
	settings settings.Media
}

// NewDescriber never fails, like NewTranscriber.
func NewDescriber(s settings.Media) Describer {
	if name := strings.ToLower(s.VisionProvider); name != "openai" && (name != "" || (s.VisionURL == "" && s.VisionAPIKey == "")) {
		return Describer{
			Unusable: "No provider describes pictures. Set VISION_PROVIDER=openai on the gateway, with VISION_URL (any OpenAI-compatible server) or VISION_API_KEY (OpenAI).",
		}
	}
	to := openAIEndpoint(s.VisionURL, "/chat/completions", s.VisionAPIKey, "VISION_")
	return Describer{Name: "openai", Unusable: to.missingKey(), to: to, settings: s}
}

// Describe makes one attempt.
func (d Describer) Describe(ctx context.Context, contentType string, picture []byte, now time.Time) (string, error) {
	if d.Unusable != "" {
		return "", fail(media.Configuration, false, "%s", d.Unusable)
	}
	type fields = map[string]any
	limit := "max_tokens"
	if d.to.isOpenAI() {
		limit = "max_completion_tokens" // its newer models refuse the name that other servers know
	}
	body, err := json.Marshal(
		fields{"model": d.settings.VisionModel, limit: d.settings.VisionMaxTokens, "messages": []fields{{"role": "user", "content": []fields{
			{"type": "text", "text": cmp.Or(d.settings.VisionPrompt, defaultVisionPrompt)},
			{"type": "image_url", "image_url": fields{"url": "data:" + contentType + ";base64," + base64.StdEncoding.EncodeToString(picture)}},
		}}}},
	)
	if err != nil {
		return "", err
	}
	reply, err := within(ctx, settings.Milliseconds(d.settings.VisionTimeoutMS), "VISION_TIMEOUT_MS", func(ctx context.Context) (gjson.Result, error) {
		return d.to.post(ctx, "application/json", body, now)
	})
	var parts []string
	message := reply.Get("choices.0.message")
	for _, part := range message.Get("content").Array() { // plain text counts as a list of one
		parts = append(parts, cmp.Or(part.Str, part.Get("text").Str))
	}
	text := media.Text(strings.Join(parts, "\n"))
	if err == nil && text == "" {
		err = fail(media.Provider, false, "%s", strings.TrimSpace("The provider gave no description. "+quote(message.Get("refusal").Str)))
	}
	return text, err
}
