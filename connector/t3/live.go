package t3

import (
	"context"
	"time"
	"unicode/utf8"

	"agentcontroller/shared/protocol"
)

const (
	// liveBytes fits a frame even if every byte is escaped.
	liveBytes = 4 << 10
	liveEvery = 100 * time.Millisecond
)

// Stream calls show with the end of a thread's newest reply, at first and as it grows, until ctx or the session ends.
func (s *Session) Stream(ctx context.Context, threadID string, show func(protocol.Live)) error {
	var shown message
	for {
		var live protocol.Live
		changed, err := s.watch(ctx, threadID, func(_ detail, view View) bool {
			newest := view.newest
			if newest.ID == shown.ID && len(newest.Text) == len(shown.Text) && newest.Streaming == shown.Streaming {
				return false
			}
			offset := max(len(newest.Text)-liveBytes, 0)
			for offset > 0 && offset < len(newest.Text) && !utf8.RuneStart(newest.Text[offset]) {
				offset++
			}
			shown = newest
			live = protocol.Live{ThreadID: threadID, MessageID: newest.ID, Offset: offset, Text: newest.Text[offset:], Streaming: newest.Streaming, T3Sequence: view.Sequence}
			return true
		})
		if err != nil {
			return err
		}
		pause := pollEvery
		if changed {
			show(live)
			pause = liveEvery
		}
		// The wait keeps the thread's stream open, which would otherwise end with its turn.
		waiting, cancel := context.WithCancel(ctx)
		timer := s.socket.clock.AfterFunc(pause, cancel)
		_, _ = s.watch(waiting, threadID, func(detail, View) bool { return false })
		<-waiting.Done()
		timer.Stop()
	}
}
