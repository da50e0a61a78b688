package simulation

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	refusal "agentcontroller/shared/fault"
	"agentcontroller/shared/platform/blob/dirblob"
	"agentcontroller/shared/platform/queue"
	"agentcontroller/shared/platform/socket"
	"agentcontroller/shared/protocol"
)

// stillGateway has no faults and no workers, and its clock stands. Each account has a thread, a device, and a laptop that is sent three prompts.
type stillGateway struct {
	instance
	table        *memoryTable
	ready        int
	alice, bruno *tenant
}

type tenant struct {
	*stillGateway
	name, userID, environmentID string
	commandIDs                  []string
	headers                     http.Header
}

type nowhere struct{ queue.Queue }

func (nowhere) Send(_ context.Context, body string, delay time.Duration) error {
	return queue.Validate(body, delay)
}
func (nowhere) Post(_ context.Context, _ string, frame []byte) error { return socket.Validate(frame) }
func (nowhere) Close(context.Context, string) error                  { return nil }

var aThread = protocol.Record{Kind: protocol.KindThread, Key: protocol.Key("t"), Thread: &protocol.Thread{
	ID: "t", ProjectID: "p", Title: "T", RuntimeMode: protocol.ModeApprovalRequired, Session: &protocol.Session{Status: "running"},
	LatestTurn: &protocol.Turn{TurnID: "a", State: "running"}, CreatedAt: "2026-01-01T00:00:00Z", UpdatedAt: "2026-01-01T00:00:00Z",
}}

func newStillGateway(f *testing.F) *stillGateway {
	g, clock := &stillGateway{table: newMemoryTable()}, clockwork.NewFakeClock()
	g.App = newApp(f, g.table, clock, slog.New(slog.DiscardHandler))
	g.Blobs, g.Sockets, g.Queues.Work, g.Queues.Push = dirblob.New(f.TempDir(), nil, clock), nowhere{}, nowhere{}, nowhere{}
	g.alice, g.bruno = g.addTenant(f, "alice"), g.addTenant(f, "bruno")
	g.ready = len(g.table.past())
	return g
}

func (g *stillGateway) addTenant(f *testing.F, name string) *tenant {
	n := &tenant{stillGateway: g, name: name, headers: http.Header{"Prefer": {"respond-async"}}}
	must := func(route string, body object) reply {
		got := n.call(route, body)
		require.True(f, got.ok(), "%s: %s", route, got.Raw)
		return got
	}
	owner := must("POST /v1/users/dev", object{"userId": name})
	signIn := func() { n.headers.Set("Authorization", "Bearer "+owner.Get("apiToken.secret").Str) }
	signIn()
	laptop := must(
		"POST /v1/connectors/enroll",
		object{"code": must("POST /v1/t3/connect-sessions", object{"label": name + "'s laptop"}).Get("code").Str, "protocolVersion": protocol.Version},
	)
	n.userID, n.environmentID = owner.Get("user.id").Str, laptop.Get("connector.environmentId").Str
	n.headers.Set("Authorization", "Connector "+laptop.Get("connector.id").Str+"."+laptop.Get("secret").Str)
	require.NoError(f, g.Machines.OpenSocket(f.Context(), name, must("POST /v1/connectors/ticket", object{}).Get("ticket").Str))
	signIn()
	for _, frame := range [][]byte{
		frameOf(0, protocol.TypeHello, protocol.Hello{JournalID: "j", Capabilities: protocol.Methods()}),
		frameOf(1, protocol.TypeEvent, protocol.Record{Kind: protocol.KindWorkspace, Workspace: &protocol.Workspace{Health: protocol.HealthReady, T3Protocol: 2, Threads: 1}}),
		frameOf(2, protocol.TypeEvent, aThread),
	} {
		require.NoError(f, g.Relay.ReceiveFrame(f.Context(), name, frame))
	}
	place := object{"environmentId": n.environmentID, "threadId": "t"}
	device := must("POST /v1/devices", object{"label": name + "'s desk", "profile": "agent-controller"})
	must("PUT /v1/devices/"+device.Get("device.id").Str+"/config", place)
	n.headers.Set("X-Device-Id", device.Get("device.id").Str)
	n.headers.Set("X-Device-Secret", device.Get("secret").Str)
	for i := range 3 {
		place["intent"] = object{"type": "agent_prompt", "text": fmt.Sprint(name, "'s prompt ", i)}
		n.commandIDs = append(n.commandIDs, must("POST /v1/intents", place).Get("command.id").Str)
		must("POST /v1/actions", object{"label": name + "'s action", "type": "prompt", "payload": object{"text": "go"}})
	}
	return n
}

func (n *tenant) call(route string, body object) reply {
	method, path, _ := strings.Cut(route, " ")
	var encoded []byte
	if body != nil {
		encoded, _ = json.Marshal(body) // plain values
	}
	r := httptest.NewRequestWithContext(context.Background(), method, path, bytes.NewReader(encoded))
	r.Header = n.headers
	declared, _ := routes().Find(r)
	got := n.answer(r.Context(), declared, eventOf(r))
	return reply{status: got.StatusCode, Result: gjson.Result{Type: gjson.JSON, Raw: got.Body}}
}

func frameOf(sequence int64, frameType string, body any) []byte {
	frame := protocol.NewFrame(frameType, body)
	frame.Sequence = sequence
	return frame.Encode()
}

// In an input, each line is a frame. OURS and THEIRS become the ids of two commands, and LONG becomes much text.
func connectorStories() [][][]byte {
	ended, blocked := *aThread.Thread, protocol.Key("t", "r")
	ended.LatestTurn, ended.LatestReply = &protocol.Turn{
		TurnID: "a",
		State:  "completed",
		Origin: protocol.OriginLaptop,
	}, &protocol.Reply{
		MessageID: "m",
		Text:      "LONG",
		FollowUps: []string{"x"},
	}
	blocker := func(b protocol.Blocker) []byte {
		b.RequestID, b.ThreadID, b.RequestedAt = "r", "t", "2026-01-01T00:00:00Z"
		return frameOf(3, protocol.TypeEvent, protocol.Record{Kind: protocol.KindBlocker, Key: blocked, Blocker: &b})
	}
	approval := blocker(
		protocol.Blocker{
			Kind:        protocol.BlockerApproval,
			RequestKind: "command",
			Summary:     "Run it",
			Detail:      "rm -rf LONG",
			Diff:        "+",
			Decisions:   []string{"accept"},
		},
	)
	question := blocker(
		protocol.Blocker{
			Kind:      protocol.BlockerQuestion,
			Questions: []protocol.Question{{ID: "q", Question: "Which?", Options: []protocol.Option{{Label: "A", Description: "LONG"}}}},
		},
	)
	return [][][]byte{
		{approval},
		{question},
		{approval, frameOf(4, protocol.TypeEvent, protocol.Record{Kind: protocol.KindBlocker, Key: blocked, Resolved: true})},
		{
			question,
			frameOf(4, protocol.TypeSnapshot, protocol.Snapshot{Kind: protocol.KindBlocker, After: "-", Through: "z", Digests: map[string]string{"k": "d"}}),
		},
		{frameOf(3, protocol.TypeEvent, protocol.Record{Kind: protocol.KindThread, Key: aThread.Key, Thread: &ended})},
		{frameOf(3, protocol.TypeEvent, protocol.Record{Kind: protocol.KindThread, Key: aThread.Key})},
		{
			frameOf(
				3,
				protocol.TypeEvent,
				protocol.Record{Kind: protocol.KindProject, Key: protocol.Key("p"), Project: &protocol.Project{ID: "p", Title: "LONG"}},
			),
		},
		{frameOf(3, protocol.TypeEvent, protocol.Record{Kind: protocol.KindCatalogue, Key: protocol.Key("c"), Catalogue: &protocol.Catalogue{}})},
		{
			frameOf(
				3,
				protocol.TypeEvent,
				protocol.Record{Kind: protocol.KindWorkspace, Workspace: &protocol.Workspace{Health: protocol.HealthStopped, Detail: "LONG"}},
			),
		},
		{
			frameOf(3, protocol.TypeAccepted, protocol.Outcome{RequestID: "OURS", Status: protocol.StatusDispatched, Accepted: true, Waiting: true}),
			frameOf(4, protocol.TypeCompleted, protocol.Outcome{RequestID: "OURS", Status: protocol.StatusCompleted, Accepted: true, Reply: ended.LatestReply}),
		},
		{frameOf(3, protocol.TypeFailed, protocol.Outcome{RequestID: "OURS", Status: protocol.StatusFailed, Code: "c", Detail: "LONG"})},
		{frameOf(3, protocol.TypeFailed, protocol.Outcome{RequestID: "THEIRS", Status: protocol.StatusCancelled})},
		{frameOf(0, protocol.TypeHello, protocol.Hello{JournalID: "other"}), frameOf(3, protocol.TypeHeartbeat, protocol.Heartbeat{QueueDepth: 1})},
		{
			frameOf(0, protocol.TypeLive, protocol.Live{ThreadID: "t", Text: "so"}),
			frameOf(3, protocol.TypeJob, protocol.JobReport{ID: "THEIRS", ThreadID: "t", State: protocol.JobFailed}),
		},
	}
}

// Whatever a laptop sends is stored or refused by name, touches no other account, and leaves its owner's screens readable.
func FuzzFramesFromAConnector(f *testing.F) {
	for _, story := range connectorStories() {
		f.Add(bytes.Join(story, []byte("\n")), uint16(1))
		f.Add(bytes.Join(story, []byte("\n")), uint16(4000))
	}
	g := newStillGateway(f)
	f.Fuzz(func(t *testing.T, story []byte, length uint16) {
		g.table.rewind(g.ready)
		filled := strings.NewReplacer("OURS", g.alice.commandIDs[0], "THEIRS", g.bruno.commandIDs[0], "LONG", strings.Repeat("é< ", int(length%8000))).
			Replace(string(story))
		for _, frame := range strings.SplitN(filled, "\n", 4) {
			if _, err := protocol.Decode([]byte(frame)); err != nil || len(frame) > protocol.MaxUploadBytes {
				continue
			}
			if err := g.Relay.ReceiveFrame(t.Context(), "alice", []byte(frame)); err != nil {
				_, named := refusal.As(err)
				require.True(t, named, "it would be sent again for ever: %v", err)
			}
		}
		changes := g.table.past()[g.ready:]
		for _, w := range changes {
			for _, theirs := range []string{g.bruno.userID, g.bruno.environmentID, g.bruno.commandIDs[0]} {
				require.NotContains(t, w.Key.Partition, theirs)
			}
		}
		if len(changes) == 0 {
			return
		}
		for _, path := range []string{"inbox", "commands", "notifications", "t3/environments", "device/approvals", "device/threads", "device/display", "device/thread-output"} {
			got := g.alice.call("GET /v1/"+path, nil)
			require.NotEqual(t, http.StatusInternalServerError, got.status, "%s: %s", path, got.Raw)
			require.True(t, !strings.HasPrefix(path, "device/") || len(got.Raw) <= 8192, "%s is more than a controller reads", path)
		}
	})
}

// Any cursor is refused, or leads to a part of its own list. Following the real ones gives each item once.
func FuzzListCursors(f *testing.F) {
	lists := []string{"commands", "actions", "audit", "devices", "tokens", "t3/environments", "notifications", "events"}
	g := newStillGateway(f)
	whole := map[string]string{}
	for i, list := range lists {
		lists[i] = "GET /v1/" + list + "?"
		whole[lists[i]] = g.alice.call(lists[i], nil).Raw
		var paged []string
		for cursor, more := "", true; more; more = cursor != "" {
			page := g.alice.call(lists[i]+"limit=1&cursor="+cursor+"&before="+cursor, nil)
			require.True(f, page.ok(), "%s: %s", list, page.Raw)
			paged, cursor = append(paged, idsIn(page.Raw)...), cmp.Or(page.Get("oldestCursor").Str, page.Get("nextCursor").Str)
			f.Add(uint8(i), cursor)
			f.Add(uint8(i), g.bruno.call(lists[i]+"limit=1", nil).Get("nextCursor").Str)
		}
		require.ElementsMatch(f, idsIn(whole[lists[i]]), paged, list)
	}
	f.Add(uint8(len(lists)-1), "-9223372036854775808")
	f.Fuzz(func(t *testing.T, which uint8, cursor string) {
		list := lists[int(which)%len(lists)]
		g.alice.headers.Set("Last-Event-ID", cursor)
		for _, name := range map[bool][]string{true: {"after", "before"}, false: {"cursor"}}[strings.Contains(list, "notifications")] {
			got := g.alice.call(list+name+"="+url.QueryEscape(cursor), nil)
			require.True(t, got.ok() || (got.status == http.StatusBadRequest && got.Get("error.details.field").Str == name), "%d %s", got.status, got.Raw)
			require.Subset(t, idsIn(whole[list]), idsIn(got.Raw))
		}
	})
}

// idsIn takes them from whichever field of a page is its list.
func idsIn(page string) []string {
	ids := []string{}
	if strings.HasPrefix(page, "{") {
		for _, id := range gjson.Get(page, "@values.#.#.id|@flatten").Array() {
			ids = append(ids, id.String())
		}
	}
	return ids
}
