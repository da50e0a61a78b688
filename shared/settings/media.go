package settings

import (
	"fmt"
	"time"

	"agentcontroller/shared/protocol"
)

// Ceilings on what an operator can set.
const (
	// maxTranscriptionMS ends before the transcribe function does, and maxVisionMS before a request does.
	maxTranscriptionMS = 150_000
	maxVisionMS        = 22_000
)

// Media is the settings of uploads, and of the providers that turn them into text.
type Media struct {
	MaxMediaBytes      uint   `env:"MAX_MEDIA_BYTES" envDefault:"10485760" doc:"Largest upload. It can only be lowered."`
	MaxOwnerMediaBytes uint64 `env:"MAX_OWNER_MEDIA_BYTES" envDefault:"67108864" doc:"An account's stored media and open uploads together."`
	MaxImageDimension  uint   `env:"MAX_IMAGE_DIMENSION" envDefault:"8192" doc:"Longest side of a picture, in pixels."`
	MaxImagePixels     uint   `env:"MAX_IMAGE_PIXELS" envDefault:"40000000" doc:"Most pixels in a picture."`
	MaxAudioSeconds    uint   `env:"MAX_AUDIO_DURATION_SECONDS" envDefault:"300" doc:"Longest recording."`
	MaxAudioSampleRate uint   `env:"MAX_AUDIO_SAMPLE_RATE" envDefault:"96000" doc:"Highest sample rate of WAV and Ogg."`
	MaxAudioChannels   uint   `env:"MAX_AUDIO_CHANNELS" envDefault:"2" doc:"Most channels of WAV, Ogg and WebM."`
	UploadLifeMS       uint   `env:"MEDIA_UPLOAD_SESSION_TTL_MS" envDefault:"900000" doc:"Time in which an upload must be finalized."`
	MediaLinkSeconds   uint   `env:"MEDIA_LINK_TTL_SECONDS" envDefault:"900" doc:"Longest life of a link to media."`
	MediaSigningKey    string `env:"MEDIA_SIGNING_KEY" doc:"Your own key for those links. By default the gateway derives one."`

	TranscriptionProvider    string `env:"TRANSCRIPTION_PROVIDER" doc:"openai, parakeet, command or disabled. By default, whichever has its URL, key or command set."`
	TranscriptionURL         URL    `env:"TRANSCRIPTION_URL" doc:"openai: the endpoint, or a base that ends in /v1. OpenAI's own by default."`
	TranscriptionAPIKey      string `env:"TRANSCRIPTION_API_KEY" doc:"openai: the bearer token, if the endpoint wants one."`
	TranscriptionModel       string `env:"TRANSCRIPTION_MODEL" doc:"openai: the model. By default gpt-transcribe at OpenAI, and whisper-1 elsewhere."`
	TranscriptionCommand     string `env:"TRANSCRIPTION_COMMAND" aws:"unused" doc:"command: a program and its arguments, quoted as in a shell. {file} stands for the recording."`
	TranscriptionLanguage    string `env:"TRANSCRIPTION_LANGUAGE" doc:"The spoken language, such as en. By default the provider decides."`
	TranscriptionTimeoutMS   uint   `env:"TRANSCRIPTION_TIMEOUT_MS" envDefault:"30000" doc:"openai and command: time for one attempt, up to 150000."`
	TranscriptionLeaseMS     uint   `env:"TRANSCRIPTION_LEASE_MS" envDefault:"60000" doc:"How long a job waits for a worker that has died. Raised to outlast the timeout."`
	TranscriptionMaxAttempts uint   `env:"TRANSCRIPTION_MAX_ATTEMPTS" envDefault:"3" doc:"Attempts at a job, up to 10."`
	TranscriptionBatchSize   uint   `env:"TRANSCRIPTION_BATCH_SIZE" aws:"unused" envDefault:"4" doc:"openai and command: jobs that a self-hosted gateway runs at once, up to 16."`
	TranscriptionReview      Switch `env:"TRANSCRIPTION_REVIEW_REQUIRED" doc:"Makes every transcript wait for its owner."`

	ParakeetURL         URL      `env:"PARAKEET_URL" doc:"The endpoint. By default http://127.0.0.1:8977/v1/transcribe."`
	ParakeetAPIKey      string   `env:"PARAKEET_API_KEY" doc:"The bearer token, if it wants one."`
	ParakeetModel       string   `env:"PARAKEET_MODEL" envDefault:"nvidia/parakeet-tdt-0.6b-v2" doc:"The model. This one knows only English."`
	ParakeetLanguage    string   `env:"PARAKEET_LANGUAGE" doc:"By default TRANSCRIPTION_LANGUAGE, or en."`
	ParakeetTimeoutMS   uint     `env:"PARAKEET_TIMEOUT_MS" envDefault:"120000" doc:"Time for one attempt, up to 150000."`
	ParakeetMaxSeconds  uint     `env:"PARAKEET_MAX_CLIP_SECONDS" envDefault:"120" doc:"Longest recording that it is given."`
	ParakeetConcurrency uint     `env:"PARAKEET_CONCURRENCY" aws:"unused" envDefault:"1" doc:"Jobs that a self-hosted gateway gives it at once, up to 16."`
	ParakeetTypes       []string `env:"PARAKEET_ACCEPTED_CONTENT_TYPES" envDefault:"audio/wav,audio/mp4,audio/webm,audio/ogg" doc:"The types that it can read."`

	VisionProvider  string `env:"VISION_PROVIDER" doc:"openai or disabled. By default openai, if its URL or key is set."`
	VisionURL       URL    `env:"VISION_URL" doc:"A chat completions endpoint, or a base that ends in /v1. OpenAI's own by default."`
	VisionAPIKey    string `env:"VISION_API_KEY" doc:"The bearer token, if the endpoint wants one."`
	VisionModel     string `env:"VISION_MODEL" envDefault:"gpt-4o-mini" doc:"The model that describes pictures."`
	VisionMaxTokens uint   `env:"VISION_MAX_TOKENS" envDefault:"600" doc:"Longest description."`
	VisionTimeoutMS uint   `env:"VISION_TIMEOUT_MS" envDefault:"22000" doc:"Time for a description. It can only be lowered, since a request has 25 s."`
	VisionPrompt    string `env:"VISION_PROMPT" doc:"What the model is asked. By default, for all text in the picture and then a summary."`
}

// bound brings each number within its range. 0 is refused, since elsewhere it turns a limit off.
func (m *Media) bound() error {
	for name, setting := range map[string]struct {
		value *uint
		most  uint
	}{
		"MAX_MEDIA_BYTES":             {&m.MaxMediaBytes, protocol.MaxAttachmentBytes},
		"MEDIA_UPLOAD_SESSION_TTL_MS": {&m.UploadLifeMS, 24 * 3_600_000},
		"MEDIA_LINK_TTL_SECONDS":      {&m.MediaLinkSeconds, 24 * 3600},
		"TRANSCRIPTION_TIMEOUT_MS":    {&m.TranscriptionTimeoutMS, maxTranscriptionMS},
		"TRANSCRIPTION_MAX_ATTEMPTS":  {&m.TranscriptionMaxAttempts, 10},
		"TRANSCRIPTION_BATCH_SIZE":    {&m.TranscriptionBatchSize, 16},
		"PARAKEET_TIMEOUT_MS":         {&m.ParakeetTimeoutMS, maxTranscriptionMS},
		"PARAKEET_CONCURRENCY":        {&m.ParakeetConcurrency, 16},
		"VISION_TIMEOUT_MS":           {&m.VisionTimeoutMS, maxVisionMS},
	} {
		*setting.value = min(*setting.value, setting.most)
		if *setting.value == 0 {
			return fmt.Errorf("the setting %s must be above 0", name)
		}
	}
	return nil
}

// Milliseconds turns a setting into a duration.
func Milliseconds(count uint) time.Duration { return time.Duration(count) * time.Millisecond }
