package rig

import (
	"cmp"
	"context"
	"slices"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/shared/protocol"
)

// These tests hold the gateway to what a connector says of its hosts. The agents folder runs the hosts themselves.

const (
	OwnThread = "thread-own"
	T3Thread  = "thread-t3"
)

var (
	LocalReady = protocol.HostHealth{Host: protocol.HostLocal, Health: protocol.HealthReady}
	T3Ready    = protocol.HostHealth{Host: protocol.HostT3, Health: protocol.HealthReady}
	T3Stopped  = protocol.HostHealth{Host: protocol.HostT3, Health: protocol.HealthStopped, Detail: "T3 Code is not running."}
	OwnAgent   = protocol.Capabilities{RuntimeModes: []string{"approval-required", "auto-accept-edits"}, InteractionModes: []string{"default"}}
)

// Peer is a connector whose every frame the test writes.
type Peer struct {
	*World
	ID        string
	connector Caller
	lacks     []string
	conn      *websocket.Conn
	Heard     *Listener
	sequence  int64
}

func (w *World) AddPeer(workspace protocol.Workspace, lacks ...string) *Peer {
	code := w.Owner.Post("/v1/t3/connect-sessions", Object{}).Is(201).Text("code")
	enrolled := w.Nobody.Post("/v1/connectors/enroll", Object{"code": code, "label": "workshop", "protocolVersion": 2}).Is(201)
	connector := w.Nobody.With("Authorization", "Connector "+enrolled.Text("connector.id")+"."+enrolled.Text("secret"))
	p := &Peer{World: w, ID: enrolled.Text("environment.id"), connector: connector, lacks: lacks}
	p.Dial()
	p.Describe(workspace)
	w.Owner.Post("/v1/notifications/read-all", nil).Is(200)
	return p
}

// Dial opens a socket of the next generation.
func (p *Peer) Dial() {
	conn := p.connector.Dial("/v1/connectors/ticket")
	heard := &Listener{t: p.T}
	p.conn = conn
	p.Heard = heard
	Background(p.T, func(ctx context.Context) {
		for {
			_, frame, err := conn.Read(ctx)
			if err != nil {
				return
			}
			heard.add(gjson.GetBytes(frame, "type").String(), string(frame))
		}
	})
	methods := slices.DeleteFunc(protocol.Methods(), func(method string) bool { return slices.Contains(p.lacks, method) })
	p.Send(protocol.TypeHello, protocol.Hello{JournalID: "test", Capabilities: append(methods, protocol.Attachments)})
	heard.Await(protocol.TypeWelcome, "")
}

// Send does not wait for an ack.
func (p *Peer) Send(frameType string, body any) {
	frame := protocol.NewFrame(frameType, body)
	p.sequence++
	frame.Sequence = p.sequence
	require.NoError(p.T, p.conn.Write(p.T.Context(), websocket.MessageText, frame.Encode()))
}

// Tell returns once the gateway has stored it.
func (p *Peer) Tell(frameType string, body any) {
	before := len(p.Heard.Named(protocol.TypeAck))
	p.Send(frameType, body)
	Until(p.T, "it is acknowledged", func() bool { return len(p.Heard.Named(protocol.TypeAck)) > before })
}

func (p *Peer) Describe(workspace protocol.Workspace) {
	p.Tell(protocol.TypeEvent, protocol.Record{Kind: protocol.KindWorkspace, Workspace: &workspace})
}

func (p *Peer) ShowThread(thread protocol.Thread) {
	if thread.ID == OwnThread {
		thread.Host = protocol.HostLocal
		thread.Capabilities = cmp.Or(thread.Capabilities, &OwnAgent)
	}
	p.Tell(protocol.TypeEvent, protocol.Record{Kind: protocol.KindThread, Key: protocol.Key(thread.ID), Thread: &thread})
}

func (p *Peer) ShowApproval(b protocol.Blocker) (path string) {
	b.Kind = protocol.BlockerApproval
	b.RequestID = "request"
	if b.ThreadID == OwnThread {
		b.Host = protocol.HostLocal
		b.TakesMessage = true
	}
	p.ShowThread(protocol.Thread{ID: b.ThreadID})
	p.Tell(protocol.TypeEvent, protocol.Record{Kind: protocol.KindBlocker, Key: protocol.Key(b.ThreadID, b.RequestID), Blocker: &b})
	return p.Path() + "/threads/" + b.ThreadID + "/approvals/" + b.RequestID
}

func (p *Peer) Path() string { return "/v1/t3/environments/" + p.ID }

// WorkspaceOf is a workspace that is ready, with protocol 1 where it has T3.
func WorkspaceOf(hosts ...protocol.HostHealth) protocol.Workspace {
	workspace := protocol.Workspace{Health: protocol.HealthReady, Hosts: hosts}
	if len(hosts) > 1 {
		workspace.T3Protocol = 1
		workspace.Scopes = []string{"orchestration:read", "orchestration:operate"}
	}
	return workspace
}
