package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/e2e/rig"
)

func TestAProgramGetsTheRecordingOnStandardInputAndIsEndedWhenTooSlow(t *testing.T) {
	rig.EmbeddedOnly(t)
	w := rig.NewWorld(
		t,
		`TRANSCRIPTION_COMMAND=sh -c 'if [ "$(head -c 4)" = RIFF ]; then echo a wave; else sleep 600 | cat; fi'`,
		"TRANSCRIPTION_TIMEOUT_MS=3000",
		"TRANSCRIPTION_MAX_ATTEMPTS=1",
	)
	desk := w.Owner.AddDevice("agent-controller", "", "")
	assert.Equal(t, "A wave.", desk.AwaitJob(desk.Speak(), "ready").Text("job.transcript"))
	assert.Contains(
		t,
		desk.AwaitJob(desk.Upload("audio", rig.MediaFixture(t, "opus.ogg")).Is(200).Text("job.jobId"), "failed").Text("job.error"),
		"did not answer within 3s",
	)
}
