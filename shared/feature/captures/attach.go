package captures

import (
	"cmp"
	"context"
	"strings"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/commands"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/wire"
)

const (
	codeAlreadySent = "recording_already_sent"
	// maxAttachmentName is well within T3's 255, so that eight fit a frame with their links.
	maxAttachmentName = 200
	// maxPictureBytes keeps a prompt's pictures, as base64, well within the largest message that T3's socket takes.
	maxPictureBytes = 32 << 20
)

// attach looks up the uploads that a prompt names. Pictures go to T3; of a recording, only its words can.
// It comes after the receipt, so a retry is the same request though a transcript has come or a file has gone since.
func (f *Feature) attach(ctx context.Context, s *commands.Draft) error {
	var transcripts []string
	var pictureBytes int64
	for i, id := range s.Intent.MediaUploadIDs {
		m, err := f.MediaOf(ctx, f.Table, s.Submitter, id)
		if err != nil {
			return err
		}
		if i == 0 && s.Intent.Media != nil {
			s.Intent.Media = &command.Media{Kind: m.Kind, MediaUploadID: m.ID, ContentType: m.ContentType}
		}
		switch {
		case m.Kind == media.Image:
			name, _ := clip.JSON(m.Name(), maxAttachmentName)
			s.Attachments = append(s.Attachments, protocol.Attachment{
				Type:        media.Image,
				MediaID:     m.ID,
				Name:        cmp.Or(strings.TrimSpace(name), m.FileName()),
				ContentType: m.ContentType,
				SizeBytes:   m.SizeBytes,
				SHA256:      m.SHA256,
			})
			pictureBytes += m.SizeBytes
			continue
		case m.Transcript != "":
			transcripts = append(transcripts, string(m.Transcript))
		case s.Intent.AwaitsWords() && m.Processing.TranscriptionStatus == media.Processing:
			return fault.New(fault.Conflict, "transcript_pending", "This recording is still being transcribed, or waits for review. Send it again after that, or with a transcript.").
				With("jobId", m.JobID)
		}
		s.Recordings = append(s.Recordings, m.ID)
	}
	if pictureBytes > maxPictureBytes {
		return fault.New(fault.TooLarge, "attachments_too_large", "These pictures have %d bytes together; the limit for one prompt is %d.", pictureBytes, maxPictureBytes).
			With("limit", maxPictureBytes)
	}
	return s.Intent.Hear(transcripts)
}

// spendRecordings lets a recording start one turn. Only a prompt that certainly did not run gives it back.
func (f *Feature) spendRecordings(ctx context.Context, tx *table.Tx, s *commands.Draft, now wire.Time) error {
	c := s.Command
	for _, id := range c.Recordings {
		m, err := f.MediaOf(ctx, tx, c.Submitter, id)
		if err != nil {
			return err
		}
		turn := m.Turn()
		earlier, _, err := table.Find[media.Turn](ctx, tx, turn.Key())
		if err != nil {
			return err
		}
		if !now.Before(earlier.Expiry()) {
			earlier.CommandID = ""
		}
		transcription, hasJob, err := media.Transcriptions.Find(ctx, tx, string(m.JobID))
		if err != nil {
			return err
		}
		if err := f.checkUnsent(ctx, earlier.CommandID); err != nil {
			return err
		}
		if err := f.checkUnsent(ctx, string(m.CommandID)); err != nil {
			return err
		}
		if c.ClientRequestID == transcription.ID && transcription.Stage != media.Dispatching {
			return fault.New(fault.Conflict, "job_ended", "This recording's job has ended, so its id cannot send it.")
		}
		if s.Decision.Denied() && c.ClientRequestID != transcription.ID {
			continue // whoever may not send it may not end its review either
		}
		if transcription.Stage == media.InReview { // sending it is the review
			if len(c.Recordings) == 1 && c.Submitter.Type != audit.Device {
				transcription.UserEditedTranscript = wire.String(media.Text(c.Intent.Text))
			}
			transcription.Publish(&m, now)
		} else if corrects(c, m) {
			transcription.UserEditedTranscript = wire.String(media.Text(c.Intent.Text))
			m.Transcribed(string(transcription.UserEditedTranscript), media.SourceManual, now)
		}
		if hasJob {
			transcription.AutoSend = c.ClientRequestID == transcription.ID
			transcription.SentAs(c.ID, now)
			tx.Put(transcription)
		}
		m.CommandID = wire.String(c.ID)
		turn.CommandID = c.ID
		turn.CreatedAt = now
		tx.Put(m, turn, owned.StrayOf(m.UserID, "", turn))
	}
	return nil
}

// corrects reports a prompt whose sender has changed the words of its one recording.
func corrects(c command.Command, m media.Media) bool {
	if len(c.Recordings) != 1 || c.Submitter.Type == audit.Device || c.Intent.Type != command.TypePrompt {
		return false
	}
	return m.Transcript != "" && !strings.Contains(c.Intent.Text, string(m.Transcript))
}

func (f *Feature) checkUnsent(ctx context.Context, commandID string) error {
	first, found, err := command.Records.Find(ctx, f.Table, commandID)
	if found && !media.NeverRan(first) {
		return fault.New(fault.Conflict, codeAlreadySent, "This recording has been sent already. To say it again, send its text without naming it.").
			With("commandId", first.ID)
	}
	return err
}

// linkAttachments signs links anew for each post. A picture that has gone gets none.
func (f *Feature) linkAttachments(ctx context.Context, c command.Command, request *protocol.Request) error {
	for _, file := range c.Attachments {
		m, found, err := f.findMedia(ctx, f.Table, file.MediaID)
		if found {
			file.URL, err = f.signBlob(ctx, m, commands.PayloadLinkLife)
		}
		if err != nil {
			return err
		}
		request.Attachments = append(request.Attachments, file)
	}
	return nil
}
