package command

import (
	"slices"
	"strings"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/policy"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

const sourceAudio = "device-audio"

// Uploads names the media of a prompt.
type Uploads struct {
	MediaUploadID  wire.String   `json:"mediaUploadId,omitempty"`
	MediaUploadIDs []wire.String `json:"mediaUploadIds,omitempty" doc:"Pictures to attach and recordings that the prompt stands for, 8 at most."`
}

// And adds more after these.
func (u Uploads) And(more Uploads) Uploads {
	return Uploads{MediaUploadIDs: slices.Concat(u.MediaUploadIDs, []wire.String{u.MediaUploadID}, more.MediaUploadIDs), MediaUploadID: more.MediaUploadID}
}

func (u Uploads) ids() (ids []string, err error) {
	for _, id := range u.And(Uploads{}).MediaUploadIDs {
		if id != "" && !slices.Contains(ids, string(id)) {
			ids = append(ids, string(id))
		}
		if len(ids) > protocol.MaxAttachments {
			return nil, fault.Field("mediaUploadIds", "may list at most %d uploads", protocol.MaxAttachments)
		}
	}
	return ids, nil
}

// Media says what kind of capture a prompt is about.
type Media struct {
	Kind          string `json:"kind"`
	Status        string `json:"status,omitempty"`
	MediaUploadID string `json:"mediaUploadId,omitempty"`
	ContentType   string `json:"contentType,omitempty"`
}

func (in IntentInput) capture(kind string) Intent {
	switch {
	case kind == TypeCamera:
		text := in.Prompt.Or("Look at the picture from my controller and tell me what matters in it.")
		return Intent{Type: TypeMedia, Text: text, Source: "device-camera", Media: &Media{Kind: "image", Status: "stored"}}
	case in.Transcript != "":
		return Intent{Type: TypePrompt, Text: string(in.Transcript), Source: sourceAudio}
	default:
		text := in.Prompt.Or("I made a voice note on my controller, but it has no transcript.")
		return Intent{Type: TypeMedia, Text: text, Source: sourceAudio, Media: &Media{Kind: "audio", Status: "stored"}}
	}
}

// AwaitsWords reports an audio_prompt that brought no transcript of its own.
func (i Intent) AwaitsWords() bool { return i.Type == TypeMedia && i.Source == sourceAudio }

// Hear gives such a prompt the transcripts of its recordings.
func (i *Intent) Hear(transcripts []string) error {
	if !i.AwaitsWords() || len(transcripts) == 0 {
		return nil
	}
	i.Type = TypePrompt
	i.Text = strings.Join(transcripts, "\n\n")
	i.Media = nil
	return wire.Limit("The prompt", i.PromptText(), MaxPrompt)
}

// PolicyAction is the command as policy sees it. A picture needs the same leave, whichever intent brings it.
func (c Command) PolicyAction() policy.Action {
	if c.Intent.Type == TypePrompt && len(c.Attachments) > 0 {
		c.Intent.Type = TypeMedia
	}
	action := c.Intent.PolicyAction()
	action.Spoken = c.spoken()
	return action
}
