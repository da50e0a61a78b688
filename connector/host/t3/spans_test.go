package t3

import (
	"context"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"agentcontroller/connector/host/t3/access"
	"agentcontroller/connector/host/t3/rpc"

	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/shared/protocol"
)

// largeT3 is a simulated T3 of protocol 1, read with a frame limit of 1 MB.
type largeT3 struct {
	*sim.Server
	t   *testing.T
	url string
}

func newLargeT3(t *testing.T) largeT3 {
	server, err := sim.Open(sim.Config{BaseDir: t.TempDir(), Protocol: 1, Clock: clockwork.NewRealClock()})
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { assert.NoError(t, server.Serve(ctx, listener)) })
	t.Cleanup(serving.Wait)
	t.Cleanup(cancel)
	l := largeT3{server, t, "http://" + listener.Addr().String()}
	_, err = access.Server{URL: l.url}.Describe(ctx)
	require.NoError(t, err)
	return l
}

// prompt waits until the turn has ended or asks.
func (l largeT3) prompt(text string) (messageID string) {
	l.Type(sim.MainThread, text)
	require.Eventually(l.t, func() bool {
		turns, _ := sim.Turns(l.BaseDir, sim.MainThread)
		last := turns[len(turns)-1]
		messageID = last.MessageID
		return last.CompletedAt != "" || last.Request.ID != ""
	}, time.Minute, time.Millisecond)
	return messageID
}

func (l largeT3) open() *Session {
	server := access.Server{URL: l.url, FrameLimit: 1e6}
	credential, err := sim.NewPairing(l.BaseDir)
	require.NoError(l.t, err)
	token, err := server.Exchange(l.t.Context(), credential)
	require.NoError(l.t, err)
	session, err := Open(l.t.Context(), server, access.Descriptor{}, token, 1, l.Clock)
	require.NoError(l.t, err)
	l.t.Cleanup(session.Close)
	return session
}

func mirroredBlockers(s *Session) []protocol.Blocker {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.threads[sim.MainThread].view.Blockers
}

func TestAThreadWhoseRecentTurnsFitNoFrameIsReadByItsLatest(t *testing.T) {
	l := newLargeT3(t)
	first := l.prompt("LONG150")
	for range 8 {
		l.prompt("LONG150")
	}
	asking := l.prompt("APPROVE")
	session := l.open()

	assert.Len(t, mirroredBlockers(session), 1)
	view, err := session.Look(t.Context(), sim.MainThread)
	require.NoError(t, err)
	assert.Len(t, view.Blockers, 1)
	_, err = session.seek(t.Context(), sim.MainThread, asking)
	require.NoError(t, err)
	_, err = session.seek(t.Context(), sim.MainThread, first)
	require.ErrorIs(t, err, rpc.ErrTooLarge, "nobody may conclude that it is absent")
	page, err := session.History(t.Context(), sim.MainThread, "", 100)
	require.NoError(t, err)
	assert.Contains(t, page.Entries[0].Text, "Earlier turns are too large")
	assert.Equal(t, "APPROVE", page.Entries[1].Text)
	assert.NoError(t, session.Err())
}

func TestAHeavyThreadKeepsItsHistoryAndIsLookedAtBriefly(t *testing.T) {
	l := newLargeT3(t)
	l.prompt("LONG150")
	l.prompt("hello")
	session := l.open()

	folded, err := session.peekQuickly(t.Context(), sim.MainThread)
	require.NoError(t, err)
	assert.Len(t, folded.Entries(), 2)
	page, err := session.History(t.Context(), sim.MainThread, "", 3)
	require.NoError(t, err)
	assert.True(t, strings.Contains(page.Entries[0].Text, "长回复"))
}

func TestATurnThatFitsNoFrameFailsOnlyItsOwnThread(t *testing.T) {
	l := newLargeT3(t)
	l.prompt("LONG1500")
	session := l.open()

	_, err := session.Look(t.Context(), sim.MainThread)
	require.ErrorIs(t, err, rpc.ErrTooLarge)
	_, err = session.Look(t.Context(), sim.FullAccessThread)
	require.NoError(t, err)

	l.prompt("APPROVE")
	require.Eventually(t, func() bool { return len(mirroredBlockers(session)) == 1 }, time.Minute, time.Millisecond)
}
