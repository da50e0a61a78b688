package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/shared/clients/engine"
	"agentcontroller/shared/settings"
)

func TestOnlyOpenAIItselfGetsItsNewModelByDefault(t *testing.T) {
	for want, given := range map[string]settings.Media{
		"gpt-transcribe": {TranscriptionAPIKey: "key"},
		"whisper-1":      {TranscriptionURL: "http://127.0.0.1:8080/inference"},
		"chosen":         {TranscriptionAPIKey: "key", TranscriptionModel: "chosen"},
	} {
		assert.Equal(t, want, engine.NewTranscriber(given).Model)
	}
}
