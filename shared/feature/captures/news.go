package captures

import (
	"context"

	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// announceMedia tells of files, handoffs and transcriptions. A transcription also changes when its prompt does.
func (f *Feature) announceMedia(_ context.Context, tx *table.Tx, now wire.Time) error {
	for _, change := range table.Changes[media.Media](tx) {
		action := "created"
		if change.Existed {
			action = "updated"
		}
		f.feeds.Emit(tx, change.After.UserID, mediaChanged(change.After.ID, action))
	}
	for _, change := range table.Changes[media.Handoff](tx) {
		if h := change.After; h.Status != change.Before().Status {
			f.feeds.Emit(tx, h.UserID, toDevice(feed.New("media.handoff", map[string]any{"handoff": h.View(now)}), h.DeviceID))
		}
	}
	for _, change := range table.Changes[media.Transcription](tx) {
		tx.After(func(ctx context.Context) { f.Warn(ctx, "publish a job", f.publishTranscription(ctx, change.After)) })
	}
	for _, change := range table.Changes[command.Command](tx) {
		if c := change.After; len(c.Recordings) > 0 && change.Existed && media.Outcome(c) != media.Outcome(change.Before()) {
			tx.After(func(ctx context.Context) { f.Warn(ctx, "publish a job", f.publishTranscriptionsOf(ctx, c)) })
		}
	}
	return nil
}

func mediaChanged(id, action string) feed.Event {
	return feed.New("media.changed", map[string]any{"mediaId": id, "action": action})
}

func toDevice(event feed.Event, deviceID wire.String) feed.Event {
	if deviceID == "" {
		return event
	}
	return event.To(feed.Audience{DeviceID: string(deviceID)})
}

func (f *Feature) publishTranscription(ctx context.Context, transcription media.Transcription) error {
	if err := f.follow(ctx, &transcription); err != nil {
		return err
	}
	return f.feeds.Publish(ctx, transcription.UserID, true, toDevice(feed.New("media.job", transcription.Event(f.Now())), transcription.DeviceID))
}

func (f *Feature) publishTranscriptionsOf(ctx context.Context, c command.Command) error {
	for _, id := range c.Recordings {
		m, _, err := f.findMedia(ctx, f.Table, id)
		if err != nil {
			return err
		}
		transcription, found, err := media.Transcriptions.Find(ctx, f.Table, string(m.JobID))
		if err != nil {
			return err
		}
		if !found {
			continue
		}
		if err := f.publishTranscription(ctx, transcription); err != nil {
			return err
		}
	}
	return nil
}
