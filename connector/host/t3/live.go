package t3

import (
	"context"
	"strconv"
	"time"

	"agentcontroller/connector/host/t3/dialect"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

const liveEvery = 100 * time.Millisecond

// Stream calls show with the end of a thread's newest reply, at first and as it grows or a step changes, until ctx or the session ends.
func (s *Session) Stream(ctx context.Context, threadID string, show func(protocol.Live)) error {
	var shown dialect.ChatMessage
	var stepsAt int64
	for {
		var live protocol.Live
		changed, err := s.watch(ctx, threadID, func(_ dialect.Detail, view dialect.View) bool {
			newest := view.Newest
			if newest.ID == shown.ID && len(newest.Text) == len(shown.Text) && newest.Streaming == shown.Streaming && view.StepsAt == stepsAt {
				return false
			}
			shown = newest
			stepsAt = view.StepsAt
			live = host.LiveText(threadID, newest.ID, newest.Text, newest.Streaming)
			live.Sequence = view.Sequence
			if stepsAt != 0 {
				live.Steps = strconv.FormatInt(stepsAt, 10)
			}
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
		timer := s.clock.AfterFunc(pause, cancel)
		_, _ = s.watch(waiting, threadID, func(dialect.Detail, dialect.View) bool { return false })
		<-waiting.Done()
		timer.Stop()
	}
}

// Newest reads the thread's open stream, where History would have T3 send the thread again.
func (s *Session) Newest(ctx context.Context, threadID string, limit int) (protocol.History, error) {
	var entries []protocol.Entry
	found, err := s.watch(ctx, threadID, func(detail dialect.Detail, _ dialect.View) bool {
		entries = detail.Entries()
		return true
	})
	if err != nil {
		return protocol.History{}, err
	}
	if !found {
		return protocol.History{}, host.ErrNoThread
	}
	page, _ := host.PageOf(host.Split(withOutputEnds(entries[max(len(entries)-limit, 0):])), "", limit)
	return page, nil
}
