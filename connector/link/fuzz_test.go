package link

import (
	"bytes"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/protocol"
)

type recorder struct {
	up       bool
	requests []protocol.Request
}

func (r *recorder) Handle(request protocol.Request) { r.requests = append(r.requests, request) }
func (r *recorder) ActiveRequests() int             { return 0 }
func (r *recorder) LinkChanged(down error)          { r.up = down == nil }

// Whatever the gateway sends, no request is taken before its clock is known, only an outcome's own ack forgets it, and only a shutdown ends the link.
func FuzzFramesFromTheGateway(f *testing.F) {
	now := time.Unix(1_800_000_000, 0).UTC()
	lines := [][]byte{
		protocol.NewFrame(protocol.TypeRequest, protocol.Request{RequestID: "r", Method: protocol.MethodPrompt, DeadlineAt: now, Payload: protocol.Payload{Text: "go"}}).
			Encode(),
		protocol.NewFrame(protocol.TypeWelcome, protocol.Welcome{ClockSample: protocol.ClockSample{ServerTime: now.Add(time.Hour), SentAt: now}, ConnectionID: "c"}).
			Encode(),
		protocol.NewFrame(protocol.TypeAck, protocol.Ack{Sequence: 1}).Encode(),
		protocol.NewFrame(protocol.TypeAck, protocol.Ack{Sequence: 2, Missing: []string{"k"}}).Encode(),
		protocol.NewFrame(protocol.TypeShutdown, protocol.Shutdown{Reason: protocol.ReasonRevoked}).Encode(),
	}
	f.Add(bytes.Join(lines, []byte("\n")), []byte{0, 1, 1, 0, 3, 2, 2, 4})
	f.Add(bytes.Replace(lines[1], []byte("connectionId"), []byte("other"), 1), []byte{0, 0}) // two welcomes that name no connection
	f.Fuzz(func(t *testing.T, story, order []byte) {
		heard, stored, acknowledged := new(recorder), 0, 0
		c := &connection{Link: New(Client{}, protocol.Hello{}, clockwork.NewFakeClockAt(now)), handler: heard, welcomed: make(chan struct{})}
		c.Report(protocol.Outcome{RequestID: "r"}, func() { stored++ })
		lines := bytes.Split(story, []byte("\n"))
		for _, line := range order[:min(len(order), 16)] {
			frame, err := protocol.Decode(lines[int(line)%len(lines)])
			if err != nil {
				continue
			}
			c.mailbox.due(now)
			if c.receive(frame) != nil {
				require.Equal(t, protocol.TypeShutdown, frame.Type)
				return
			}
			if ack, err := protocol.Body[protocol.Ack](frame); err == nil && frame.Type == protocol.TypeAck && ack.Sequence == 1 {
				acknowledged = 1
			}
			require.Equal(t, acknowledged, stored)
			require.True(t, heard.up || len(heard.requests) == 0)
		}
	})
}
