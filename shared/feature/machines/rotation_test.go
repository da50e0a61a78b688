package machines_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector"
	"agentcontroller/connector/link"
	"agentcontroller/e2e/rig"
	"agentcontroller/shared/platform/platformtest"
	"agentcontroller/shared/protocol"
)

// bareConnector is a connector's credential, used by hand.
type bareConnector struct{ rig.Caller }

func enrolBareConnector(w *rig.World) bareConnector {
	enrolled := w.Nobody.Post("/v1/connectors/enroll", object{"code": w.Owner.ConnectCode(""), "protocolVersion": 2}).Is(201)
	c := bareConnector{w.Nobody}
	c.ID = enrolled.Text("connector.id")
	return c.withSecret(enrolled.Text("secret"))
}

func (c bareConnector) withSecret(secret string) bareConnector {
	return bareConnector{c.With("Authorization", "Connector "+c.ID+"."+secret)}
}

func (c bareConnector) rotate(body object) rig.Reply {
	return c.Post("/v1/connectors/"+c.ID+"/rotate", body)
}

func (c bareConnector) ticket() rig.Reply { return c.Post("/v1/connectors/ticket", nil) }

// open returns nil when the ticket is refused.
func (c bareConnector) open(ticket rig.Reply) *websocket.Conn {
	conn, response, err := websocket.Dial(c.T.Context(), c.URL+protocol.SocketPath+"?ticket="+ticket.Is(201).Text("ticket"), nil)
	if err != nil {
		require.Equal(c.T, http.StatusUnauthorized, response.StatusCode)
		return nil
	}
	c.T.Cleanup(func() { conn.CloseNow() })
	return conn
}

// greet returns the type of the frame that answers a hello.
func (c bareConnector) greet(conn *websocket.Conn) string {
	require.NotNil(c.T, conn)
	require.NoError(c.T, conn.Write(c.T.Context(), websocket.MessageText, protocol.NewFrame(protocol.TypeHello, protocol.Hello{JournalID: "j"}).Encode()))
	return c.nextFrame(conn)
}

func (c bareConnector) nextFrame(conn *websocket.Conn) string {
	ctx, cancel := context.WithTimeout(c.T.Context(), rig.Patience)
	defer cancel()
	_, data, err := conn.Read(ctx)
	require.NoError(c.T, err)
	frame, err := protocol.Decode(data)
	require.NoError(c.T, err)
	return frame.Type
}

func TestRotationCommitsWhenTheNewSecretOpensASocket(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		old := enrolBareConnector(w)
		linked := old.open(old.ticket())
		require.Equal(t, protocol.TypeWelcome, old.greet(linked))

		invited := w.Owner.Post("/v1/connectors/"+old.ID+"/rotation-sessions", nil).Is(201)
		assert.Equal(t, "connector_rotation", invited.Text("session.purpose"))
		assert.Equal(t, "agentctl rotate --server "+w.URL+" --code "+invited.Text("code")+" --yes", invited.Text("command"))
		rotated := old.rotate(object{"code": strings.ToLower(invited.Text("code"))}).Is(201)
		assert.True(t, rotated.Get("connector.rotationPending").Bool())
		assert.Equal(t, rotated.Text("rotation.id"), rotated.Text("connector.rotationId"))
		assert.WithinDuration(t, w.Clock.Now().Add(10*time.Minute), rotated.Get("rotation.expiresAt").Time(), 0)
		old.rotate(object{"code": invited.Text("code")}).Fails(404, "connect_code_invalid")

		next := old.withSecret(rotated.Text("secret"))
		first, second := next.ticket(), next.ticket()
		lurking, spare := old.open(old.ticket()), old.ticket()
		assert.Equal(t, "1", w.Owner.OnlyConnector("credentialVersion"), "a ticket alone commits nothing")

		require.NotNil(t, next.open(first))
		assert.Equal(t, "2", w.Owner.OnlyConnector("credentialVersion"))
		assert.Equal(t, "false", w.Owner.OnlyConnector("rotationPending"))
		assert.Equal(t, rotated.Text("secret")[:8], w.Owner.OnlyConnector("secretPrefix"))
		assert.NotEmpty(t, w.Owner.OnlyConnector("rotationCompletedAt"))
		old.ticket().Fails(401, "invalid_connector_credential")
		assert.Nil(t, old.open(spare))
		assert.Equal(t, protocol.TypeShutdown, old.nextFrame(linked))
		assert.Equal(t, protocol.TypeShutdown, old.greet(lurking), "a socket of the old secret cannot become the link")
		assert.Equal(t, protocol.TypeWelcome, next.greet(next.open(second)))
	})
}

func TestAnUnfinishedRotationLapses(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		old := enrolBareConnector(w)
		body := object{"code": w.Owner.RotationCode(old.ID), "resumeKey": strings.Repeat("k", 26)}
		secret := old.rotate(body).Is(201).Text("secret")
		assert.Equal(t, secret, old.rotate(body).Is(201).Text("secret"))
		old.rotate(object{"code": body["code"], "resumeKey": strings.Repeat("x", 26)}).Fails(404, "connect_code_invalid")
		old.rotate(object{"code": body["code"], "resumeKey": "short"}).Fails(400, "invalid_request")

		next := old.withSecret(secret)
		w.Clock.Advance(10*time.Minute - time.Second)
		late := next.ticket()
		w.Clock.Advance(time.Second)
		assert.Nil(t, next.open(late))
		next.ticket().Fails(401, "invalid_connector_credential")
		old.rotate(body).Fails(404, "connect_code_invalid")
		assert.NotNil(t, old.open(old.ticket()))
		assert.Equal(t, "false", w.Owner.OnlyConnector("rotationPending"))
	})
}

func TestACodeServesOnlyItsPurposeAndItsConnector(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		mine, other := enrolBareConnector(w), enrolBareConnector(w)
		rotation, enrolment, stale := w.Owner.RotationCode(mine.ID), w.Owner.ConnectCode(""), w.Owner.RotationCode(mine.ID)
		w.Nobody.Post("/v1/connectors/enroll", object{"code": rotation, "protocolVersion": 2}).Fails(403, "connect_code_wrong_purpose")
		mine.rotate(object{"code": enrolment}).Fails(403, "connect_code_wrong_purpose")
		other.rotate(object{"code": rotation}).Fails(403, "connect_code_mismatch")
		other.Post("/v1/connectors/"+mine.ID+"/rotate", object{"code": rotation}).Fails(403, "connector_mismatch")
		w.Owner.Scoped("read", "send", "approve").Post("/v1/connectors/"+mine.ID+"/rotation-sessions", nil).Fails(403, "insufficient_scope")

		w.Nobody.Post("/v1/connectors/enroll", object{"code": enrolment, "protocolVersion": 2}).Is(201)
		w.Clock.Advance(14 * time.Minute)
		next := mine.withSecret(mine.rotate(object{"code": rotation}).Is(201).Text("secret"))
		w.Clock.Advance(time.Minute)
		mine.rotate(object{"code": stale}).Fails(410, "connect_code_expired")

		w.Owner.Do(http.MethodDelete, "/v1/connectors/"+mine.ID, nil).Is(200)
		next.ticket().Fails(401, "invalid_connector_credential")
		w.Owner.Post("/v1/connectors/"+mine.ID+"/rotation-sessions", nil).Fails(404, "not_found")
	})
}

// cutRotation makes a laptop's rotation fail at one of its three requests, before or after the gateway has acted on it.
func cutRotation(l *rig.Laptop, step int64, delivered bool) connector.State {
	target, err := url.Parse(l.URL)
	require.NoError(l.T, err)
	var requests atomic.Int64
	relay := platformtest.Steady(httputil.NewSingleHostReverseProxy(target))
	faulty := rig.NewServer(l.T, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) != step {
			relay.ServeHTTP(w, r)
			return
		}
		if delivered && r.URL.Path == protocol.SocketPath {
			if conn, _, err := websocket.Dial(r.Context(), l.URL+r.URL.RequestURI(), nil); assert.NoError(l.T, err) {
				conn.CloseNow()
			}
		} else if delivered {
			relay.ServeHTTP(httptest.NewRecorder(), r)
		}
		w.WriteHeader(http.StatusBadGateway)
	}))
	l.Uplink.SetTarget(faulty.URL)
	before := l.Saved()
	require.ErrorContains(l.T, l.Options.Folder.Rotate(l.T.Context(), l.Owner.RotationCode(before.ConnectorID)), "to resume it")
	return before
}

func TestARotationCutShortAtAnyStepResumes(t *testing.T) {
	t.Parallel()
	for step, name := range []string{"rotate", "ticket", "socket"} {
		for delivered, fault := range map[bool]string{false: " request lost", true: " answer lost"} {
			rig.RunCase(t, name+fault, func(t *testing.T) {
				l := rig.NewWorld(t).EnrolLaptop(2)
				before := cutRotation(l, int64(step+1), delivered)
				require.NoError(t, l.Saved().WithWorkingSecret(t.Context(), link.Client.CheckCredential))

				require.NoError(t, l.Options.Folder.Rotate(t.Context(), ""))
				assert.Equal(t, "2", l.Owner.OnlyConnector("credentialVersion"))
				assert.ErrorIs(t, before.CheckCredential(t.Context()), link.ErrRevoked)
				assert.NoError(t, l.Saved().CheckCredential(t.Context()))
				assert.ErrorIs(t, l.Options.Folder.Rotate(t.Context(), ""), connector.ErrNoRotation)
			})
		}
	}
}

func TestNobodyResumesARotationAndTheLaptopStillConnects(t *testing.T) {
	t.Parallel()
	for committed, version := range map[bool]string{false: "1", true: "2"} {
		rig.RunCase(t, "version "+version, func(t *testing.T) {
			l := rig.NewWorld(t).EnrolLaptop(2)
			cutRotation(l, 3, committed)
			l.Clock.Advance(time.Hour)
			l.StartConnector()
			l.AwaitLive()
			assert.Equal(t, version, l.Owner.OnlyConnector("credentialVersion"))
			if !committed {
				assert.ErrorContains(t, l.Options.Folder.Rotate(t.Context(), ""), "the old secret stays")
			}
			assert.Zero(t, l.Saved().Rotation)
			assert.NoError(t, l.Saved().CheckCredential(t.Context()))
		})
	}
}
