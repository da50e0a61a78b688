package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/platform/platformtest"
)

func TestASpokenSentenceArrivesInT3AsTextOnce(t *testing.T) {
	rig.EmbeddedOnly(t)
	speech := filepath.Join(t.TempDir(), "speech.wav")
	require.NoError(t, exec.Command(platformtest.Program(t, "flite"), "-voice", "rms", "-t", "please open the next page", "-o", speech).Run())
	wav, err := os.ReadFile(speech)
	require.NoError(t, err)
	l := rig.NewWorld(t, "TRANSCRIPTION_TIMEOUT_MS=90000", "TRANSCRIPTION_COMMAND="+platformtest.Program(t, "pocketsphinx_continuous")+" -infile {file}").
		AddLaptop(2)

	same := object{"clientRequestId": "wav-" + media.Hash(wav)[:24], "contentType": "audio/wav", "originalName": "clip.wav"}
	stored := l.Desk.WithMicrophone().Upload("audio", string(wav), same).Is(200)
	job := l.Desk.AwaitJob(stored.Text("job.jobId"), "sent")
	assert.Equal(t, "Please open the next page.", job.Text("job.transcript"))
	assert.Equal(t, "finalized", l.Desk.OpenUpload("audio", string(wav), same).Is(200).Text("session.status"))
	l.Owner.AwaitStatus(job.Text("job.commandId"), "completed")
	assert.Equal(t, []string{"Please open the next page."}, l.Prompts())
	assert.NoFileExists(t, filepath.Join(os.TempDir(), "agentctl-"+stored.Text("media.id")+".wav"))
}

func TestAGatewayKilledWhileItTranscribesEndsWithOneTurn(t *testing.T) {
	rig.EmbeddedOnly(t)
	m, whisper := newMachine(t), rig.NewModel(t, rig.Stalling(nil, nil), rig.Hearing("ECHO once"))
	m.environ = append(m.environ, whisper.Setting(), "TRANSCRIPTION_LEASE_MS=1", "TRANSCRIPTION_TIMEOUT_MS=2000", "TRANSCRIPTION_MAX_ATTEMPTS=10")
	m.installT3Command()
	m.startT3(2)
	gateway, address := m.startGateway("up")
	gateway.Prints("Ready")
	owner := rig.Caller{T: t, URL: address}.SignUp("user_dev")
	desk := owner.AddDevice("agent-controller", owner.Get("/v1/t3/environments").Text("environments.0.id"), sim.MainThread).WithMicrophone()
	id := desk.Speak()
	rig.Until(t, "the provider has the recording", func() bool { return len(whisper.Asked()) > 0 })
	gateway.Kill()
	_, desk.URL = m.startGateway("up")
	desk.AwaitJob(id, "sent")
	assert.Equal(t, []string{"ECHO once."}, rig.PromptsOf(rig.ReadTurns(t, m.t3Home, sim.MainThread)))
}
