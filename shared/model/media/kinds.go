package media

import (
	"agentcontroller/shared/model/owned"
)

// Handoffs ask a phone for a capture.
var Handoffs = owned.Kind[Handoff]{Prefix: "handoff", Noun: "companion handoff", Key: Key}

// Transcriptions turn a recording into text. The API calls them media jobs.
var Transcriptions = owned.Kind[Transcription]{Prefix: "mjob", Noun: "media job", Key: TranscriptionKey}

// Files are recordings and pictures.
var Files = owned.Kind[Media]{Prefix: "media", Noun: "media upload", Key: Key}

// Uploads become files.
var Uploads = owned.Kind[Upload]{Prefix: "mup", Noun: "upload session", Key: Key}
