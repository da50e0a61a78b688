package threads_test

import (
	"bytes"
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
)

// slowTable holds back a commit that has the word "overtaken".
type slowTable struct {
	table.Table
	held, release, landed chan struct{}
}

func (s slowTable) Commit(ctx context.Context, writes []table.Write) error {
	if slices.ContainsFunc(writes, func(w table.Write) bool { return bytes.Contains(w.Item.Data, []byte("overtaken")) }) {
		close(s.held)
		<-s.release
		defer close(s.landed)
	}
	return s.Table.Commit(ctx, writes)
}

func TestASlowWriteOfAnOldConnectionDoesNotOutliveTheNewOnesComparison(t *testing.T) {
	rig.EmbeddedOnly(t)
	for _, state := range []string{protocol.TurnRunning, protocol.TurnCompleted} {
		rig.RunCase(t, state, func(t *testing.T) {
			w := rig.PrepareWorld(t)
			slow := slowTable{w.Gateway.Table, make(chan struct{}), make(chan struct{}), make(chan struct{})}
			w.Gateway.Table = slow
			w.Serve()
			p := w.AddPeer(rig.WorkspaceOf(rig.T3Ready))
			titled := func(title string) protocol.Record {
				thread := protocol.Thread{ID: rig.T3Thread, Title: title, LatestTurn: &protocol.Turn{TurnID: "1", State: state}}
				return protocol.Record{Kind: protocol.KindThread, Key: protocol.Key(thread.ID), Thread: &thread}
			}
			current := titled("current")
			p.Tell(protocol.TypeEvent, current)
			p.Send(protocol.TypeEvent, titled("overtaken"))
			<-slow.held

			p.Dial()
			p.Tell(protocol.TypeSnapshot, protocol.Snapshot{Kind: protocol.KindThread, Digests: map[string]string{current.Key: current.Digest()}})
			askedFor := p.Heard.Has(protocol.TypeAck, current.Key)
			close(slow.release)
			<-slow.landed
			if askedFor {
				p.Tell(protocol.TypeEvent, current)
			}
			assert.Equal(t, "current", p.Owner.Get(p.Path()+"/threads/"+rig.T3Thread).Text("thread.title"))
		})
	}
}
