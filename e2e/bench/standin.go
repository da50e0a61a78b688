package main

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"agentcontroller/shared/protocol"
)

// enrolment is a laptop before it dials. The driver's stand-in takes it as JSON.
type enrolment struct {
	EnvironmentID string            `json:"environmentId"`
	ThreadID      string            `json:"threadId"`
	Authorization string            `json:"authorization"`
	Hello         protocol.Hello    `json:"hello"`
	Records       []protocol.Record `json:"records"`
}

// as is the same gateway for another caller.
func (b *bench) as(headers map[string]string) *bench { return &bench{url: b.url, headers: headers} }

func (b *bench) signUp(name string) *bench {
	token := b.as(nil).call(http.MethodPost, "/v1/users/dev", fmt.Sprintf(`{"userId":%q}`, name)).Get("apiToken.secret").String()
	return b.as(map[string]string{"Authorization": "Bearer " + token, "Prefer": "respond-async"})
}

func threadID(n int) string { return fmt.Sprint("thread-", n) }

// enrol gives this owner a laptop with one project and so many idle threads.
func (b *bench) enrol(threads int) enrolment {
	code := b.call(http.MethodPost, "/v1/t3/connect-sessions", `{"label":"Bench"}`).Get("code").String()
	made := b.as(nil).call(http.MethodPost, "/v1/connectors/enroll", fmt.Sprintf(`{"code":%q,"protocolVersion":2}`, code))
	stamp := func(n int) string {
		return time.Unix(1_800_000_000+int64(n), 0).UTC().Format("2006-01-02T15:04:05.000Z")
	}
	records := []protocol.Record{
		{
			Kind:      protocol.KindWorkspace,
			Workspace: &protocol.Workspace{Health: protocol.HealthReady, T3Protocol: 2, Simulated: true, Projects: 1, Threads: threads},
		},
		{
			Kind:    protocol.KindProject,
			Key:     protocol.Key("project"),
			Project: &protocol.Project{ID: "project", Title: "Bench", WorkspaceRoot: "/bench", ThreadCount: threads},
		},
	}
	for n := range threads {
		records = append(records, protocol.Record{Kind: protocol.KindThread, Key: protocol.Key(threadID(n)), Thread: &protocol.Thread{
			ID: threadID(n), ProjectID: "project", Title: fmt.Sprint("Thread ", n), RuntimeMode: protocol.ModeApprovalRequired, InteractionMode: "default",
			Session: &protocol.Session{Status: "ready"}, CreatedAt: stamp(n), UpdatedAt: stamp(n),
		}})
	}
	return enrolment{
		EnvironmentID: made.Get("environment.id").String(), ThreadID: threadID(0), Records: records,
		Authorization: "Connector " + made.Get("connector.id").String() + "." + made.Get("secret").String(),
		Hello:         protocol.Hello{JournalID: "bench", ConnectorVersion: "bench", Capabilities: protocol.Methods()},
	}
}

// standIn speaks the relay's protocol with no T3 behind it: each prompt completes as it arrives.
type standIn struct {
	enrolment
	conn     *websocket.Conn
	sequence atomic.Int64
	acks     sync.Map // sequence → func(protocol.Ack)
}

// dial returns once the gateway has reconciled. completed is called when a command's outcome is stored.
func (b *bench) dial(e enrolment, completed func(commandID string)) *standIn {
	ticket := b.as(map[string]string{"Authorization": e.Authorization}).call(http.MethodPost, "/v1/connectors/ticket", "")
	conn, _, err := websocket.Dial( //nolint:bodyclose // the library closes it
		context.Background(),
		ticket.Get("socketUrl").String()+"?ticket="+url.QueryEscape(ticket.Get("ticket").String()),
		nil,
	)
	s := &standIn{enrolment: e, conn: must(conn, err)}
	go s.listen(completed)
	s.ask(protocol.TypeHello, e.Hello)
	s.ask(protocol.TypeEvent, e.Records[0])
	for _, kind := range []string{protocol.KindBlocker, protocol.KindProject, protocol.KindThread, protocol.KindCatalogue} {
		s.reconcile(kind)
	}
	go s.beat()
	return s
}

func (s *standIn) reconcile(kind string) {
	snapshot := protocol.Snapshot{Kind: kind, Digests: map[string]string{}}
	byKey := map[string]protocol.Record{}
	for _, record := range s.Records {
		if record.Kind == kind {
			snapshot.Digests[record.Key] = record.Digest()
			byKey[record.Key] = record
		}
	}
	missing := slices.Collect(maps.Keys(byKey))
	if len(missing) <= protocol.MaxSnapshotKeys { // a larger laptop dials only once
		missing = s.ask(protocol.TypeSnapshot, snapshot).Missing
	}
	for _, key := range missing {
		s.ask(protocol.TypeEvent, byKey[key])
	}
}

func (s *standIn) say(frameType string, body any, stored func(protocol.Ack)) error {
	frame := protocol.NewFrame(frameType, body)
	frame.Sequence = s.sequence.Add(1)
	s.acks.Store(frame.Sequence, stored)
	return s.conn.Write(context.Background(), websocket.MessageText, frame.Encode())
}

func (s *standIn) ask(frameType string, body any) protocol.Ack {
	acked := make(chan protocol.Ack, 1)
	must(0, s.say(frameType, body, func(ack protocol.Ack) { acked <- ack }))
	return await(acked, "an ack of "+frameType)
}

func await[T any](arrival <-chan T, what string) T {
	select {
	case value := <-arrival:
		return value
	case <-time.After(2 * time.Minute):
		panic("gave up waiting for " + what)
	}
}

func (s *standIn) beat() {
	for range time.Tick(protocol.HeartbeatInterval) {
		if s.say(protocol.TypeHeartbeat, protocol.Heartbeat{SentAt: time.Now()}, func(protocol.Ack) {}) != nil {
			return
		}
	}
}

func (s *standIn) listen(completed func(commandID string)) {
	for {
		_, text, err := s.conn.Read(context.Background())
		if err != nil {
			return
		}
		switch frame := must(protocol.Decode(text)); frame.Type {
		case protocol.TypeAck:
			ack := must(protocol.Body[protocol.Ack](frame))
			stored, _ := s.acks.LoadAndDelete(ack.Sequence)
			stored.(func(protocol.Ack))(ack)
		case protocol.TypeRequest:
			id := must(protocol.Body[protocol.Request](frame)).RequestID
			outcome := protocol.Outcome{RequestID: id, Status: protocol.StatusCompleted, Accepted: true, Reply: &protocol.Reply{Text: "Done with " + id}}
			_ = s.say(outcome.FrameType(), outcome, func(protocol.Ack) { completed(id) }) // a closed socket ends the loop
		}
	}
}

// prompt returns the command's id.
func (b *bench) prompt(environmentID, threadID string) string {
	body := fmt.Sprintf(`{"environmentId":%q,"threadId":%q,"intent":{"type":"agent_prompt","text":"run the tests"}}`, environmentID, threadID)
	return b.call(http.MethodPost, "/v1/intents", body).Get("command.id").String()
}
