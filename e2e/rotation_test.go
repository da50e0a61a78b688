package e2e

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector"
	"agentcontroller/connector/link"
	"agentcontroller/shared/platform/platformtest"
	"agentcontroller/shared/protocol"
)

// bareConnector is a connector's credential, used by hand.
type bareConnector struct{ caller }

func (w *world) enrolBareConnector() bareConnector {
	enrolled := w.nobody.post("/v1/connectors/enroll", object{"code": w.owner.connectCode(""), "protocolVersion": 2}).is(201)
	c := bareConnector{w.nobody}
	c.id = enrolled.text("connector.id")
	return c.withSecret(enrolled.text("secret"))
}

func (c bareConnector) withSecret(secret string) bareConnector {
	return bareConnector{c.with("Authorization", "Connector "+c.id+"."+secret)}
}

func (c bareConnector) rotate(body object) reply {
	return c.post("/v1/connectors/"+c.id+"/rotate", body)
}
func (c bareConnector) ticket() reply { return c.post("/v1/connectors/ticket", nil) }

// open returns nil when the ticket is refused.
func (c bareConnector) open(ticket reply) *websocket.Conn {
	conn, response, err := websocket.Dial(c.t.Context(), c.url+protocol.SocketPath+"?ticket="+ticket.is(201).text("ticket"), nil)
	if err != nil {
		require.Equal(c.t, http.StatusUnauthorized, response.StatusCode)
		return nil
	}
	c.t.Cleanup(func() { conn.CloseNow() })
	return conn
}

// greet returns the type of the frame that answers a hello.
func (c bareConnector) greet(conn *websocket.Conn) string {
	require.NotNil(c.t, conn)
	require.NoError(c.t, conn.Write(c.t.Context(), websocket.MessageText, protocol.NewFrame(protocol.TypeHello, protocol.Hello{JournalID: "j"}).Encode()))
	return c.nextFrame(conn)
}

func (c bareConnector) nextFrame(conn *websocket.Conn) string {
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	_, data, err := conn.Read(ctx)
	require.NoError(c.t, err)
	frame, err := protocol.Decode(data)
	require.NoError(c.t, err)
	return frame.Type
}

func (c caller) rotationCode(connectorID string) string {
	return c.post("/v1/connectors/"+connectorID+"/rotation-sessions", nil).is(201).text("code")
}

func (c caller) onlyConnector(field string) string {
	return c.get("/v1/connectors").is(200).text("connectors.0." + field)
}

func TestRotationCommitsWhenTheNewSecretOpensASocket(t *testing.T) {
	w := newWorld(t)
	old := w.enrolBareConnector()
	linked := old.open(old.ticket())
	require.Equal(t, protocol.TypeWelcome, old.greet(linked))

	invited := w.owner.post("/v1/connectors/"+old.id+"/rotation-sessions", nil).is(201)
	assert.Equal(t, "connector_rotation", invited.text("session.purpose"))
	assert.Equal(t, "agentctl rotate --server "+w.url+" --code "+invited.text("code")+" --yes", invited.text("command"))
	rotated := old.rotate(object{"code": strings.ToLower(invited.text("code"))}).is(201)
	assert.True(t, rotated.get("connector.rotationPending").Bool())
	assert.Equal(t, rotated.text("rotation.id"), rotated.text("connector.rotationId"))
	assert.WithinDuration(t, w.clock.Now().Add(10*time.Minute), rotated.get("rotation.expiresAt").Time(), 0)
	old.rotate(object{"code": invited.text("code")}).fails(404, "connect_code_invalid")

	next := old.withSecret(rotated.text("secret"))
	first, second := next.ticket(), next.ticket()
	lurking, spare := old.open(old.ticket()), old.ticket()
	assert.Equal(t, "1", w.owner.onlyConnector("credentialVersion"), "a ticket alone commits nothing")

	require.NotNil(t, next.open(first))
	assert.Equal(t, "2", w.owner.onlyConnector("credentialVersion"))
	assert.Equal(t, "false", w.owner.onlyConnector("rotationPending"))
	assert.Equal(t, rotated.text("secret")[:8], w.owner.onlyConnector("secretPrefix"))
	assert.NotEmpty(t, w.owner.onlyConnector("rotationCompletedAt"))
	old.ticket().fails(401, "invalid_connector_credential")
	assert.Nil(t, old.open(spare))
	assert.Equal(t, protocol.TypeShutdown, old.nextFrame(linked))
	assert.Equal(t, protocol.TypeShutdown, old.greet(lurking), "a socket of the old secret cannot become the link")
	assert.Equal(t, protocol.TypeWelcome, next.greet(next.open(second)))
}

func TestAnUnfinishedRotationLapses(t *testing.T) {
	w := newWorld(t)
	old := w.enrolBareConnector()
	body := object{"code": w.owner.rotationCode(old.id), "resumeKey": strings.Repeat("k", 26)}
	secret := old.rotate(body).is(201).text("secret")
	assert.Equal(t, secret, old.rotate(body).is(201).text("secret"))
	old.rotate(object{"code": body["code"], "resumeKey": strings.Repeat("x", 26)}).fails(404, "connect_code_invalid")
	old.rotate(object{"code": body["code"], "resumeKey": "short"}).fails(400, "invalid_request")

	next := old.withSecret(secret)
	w.clock.Advance(10*time.Minute - time.Second)
	late := next.ticket()
	w.clock.Advance(time.Second)
	assert.Nil(t, next.open(late))
	next.ticket().fails(401, "invalid_connector_credential")
	old.rotate(body).fails(404, "connect_code_invalid")
	assert.NotNil(t, old.open(old.ticket()))
	assert.Equal(t, "false", w.owner.onlyConnector("rotationPending"))
}

func TestACodeServesOnlyItsPurposeAndItsConnector(t *testing.T) {
	w := newWorld(t)
	mine, other := w.enrolBareConnector(), w.enrolBareConnector()
	rotation, enrolment, stale := w.owner.rotationCode(mine.id), w.owner.connectCode(""), w.owner.rotationCode(mine.id)
	w.nobody.post("/v1/connectors/enroll", object{"code": rotation, "protocolVersion": 2}).fails(403, "connect_code_wrong_purpose")
	mine.rotate(object{"code": enrolment}).fails(403, "connect_code_wrong_purpose")
	other.rotate(object{"code": rotation}).fails(403, "connect_code_mismatch")
	other.post("/v1/connectors/"+mine.id+"/rotate", object{"code": rotation}).fails(403, "connector_mismatch")
	w.owner.scoped("read", "send", "approve").post("/v1/connectors/"+mine.id+"/rotation-sessions", nil).fails(403, "insufficient_scope")

	w.nobody.post("/v1/connectors/enroll", object{"code": enrolment, "protocolVersion": 2}).is(201)
	w.clock.Advance(14 * time.Minute)
	next := mine.withSecret(mine.rotate(object{"code": rotation}).is(201).text("secret"))
	w.clock.Advance(time.Minute)
	mine.rotate(object{"code": stale}).fails(410, "connect_code_expired")

	w.owner.do(http.MethodDelete, "/v1/connectors/"+mine.id, nil).is(200)
	next.ticket().fails(401, "invalid_connector_credential")
	w.owner.post("/v1/connectors/"+mine.id+"/rotation-sessions", nil).fails(404, "not_found")
}

// cutRotation makes a laptop's rotation fail at one of its three requests, before or after the gateway has acted on it.
func (l *laptop) cutRotation(step int64, delivered bool) connector.State {
	target, err := url.Parse(l.url)
	require.NoError(l.t, err)
	var requests atomic.Int64
	relay := platformtest.Steady(httputil.NewSingleHostReverseProxy(target))
	faulty := newServer(l.t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) != step {
			relay.ServeHTTP(w, r)
			return
		}
		if delivered && r.URL.Path == protocol.SocketPath {
			if conn, _, err := websocket.Dial(r.Context(), l.url+r.URL.RequestURI(), nil); assert.NoError(l.t, err) {
				conn.CloseNow()
			}
		} else if delivered {
			relay.ServeHTTP(httptest.NewRecorder(), r)
		}
		w.WriteHeader(http.StatusBadGateway)
	}))
	l.uplink.setTarget(faulty.URL)
	before := l.saved()
	require.ErrorContains(l.t, l.options.Folder.Rotate(l.t.Context(), l.owner.rotationCode(before.ConnectorID)), "to resume it")
	return before
}

func (l *laptop) saved() connector.State {
	state, err := l.options.Folder.Load()
	require.NoError(l.t, err)
	return state
}

func TestARotationCutShortAtAnyStepResumes(t *testing.T) {
	t.Parallel()
	for step, name := range []string{"rotate", "ticket", "socket"} {
		for delivered, fault := range map[bool]string{false: " request lost", true: " answer lost"} {
			t.Run(name+fault, func(t *testing.T) {
				l := newWorld(t).enrolLaptop(2)
				before := l.cutRotation(int64(step+1), delivered)
				require.NoError(t, l.saved().WithWorkingSecret(t.Context(), link.Client.CheckCredential))

				require.NoError(t, l.options.Folder.Rotate(t.Context(), ""))
				assert.Equal(t, "2", l.owner.onlyConnector("credentialVersion"))
				assert.ErrorIs(t, before.CheckCredential(t.Context()), link.ErrRevoked)
				assert.NoError(t, l.saved().CheckCredential(t.Context()))
				assert.ErrorIs(t, l.options.Folder.Rotate(t.Context(), ""), connector.ErrNoRotation)
			})
		}
	}
}

func TestNobodyResumesARotationAndTheLaptopStillConnects(t *testing.T) {
	t.Parallel()
	for committed, version := range map[bool]string{false: "1", true: "2"} {
		t.Run("version "+version, func(t *testing.T) {
			l := newWorld(t).enrolLaptop(2)
			l.cutRotation(3, committed)
			l.clock.Advance(time.Hour)
			l.startConnector()
			l.awaitLive()
			assert.Equal(t, version, l.owner.onlyConnector("credentialVersion"))
			if !committed {
				assert.ErrorContains(t, l.options.Folder.Rotate(t.Context(), ""), "the old secret stays")
			}
			assert.Zero(t, l.saved().Rotation)
			assert.NoError(t, l.saved().CheckCredential(t.Context()))
		})
	}
}

func TestRotateUnderARunningConnector(t *testing.T) {
	m := newMachine(t)
	owner, _ := m.enrol()
	running := m.start("connect")
	running.Prints("Connected to the gateway")
	folder := connector.Folder(m.home)
	before, err := folder.Load()
	require.NoError(t, err)
	saved, err := os.ReadFile(folder.StatePath())
	require.NoError(t, err)

	code := owner.rotationCode(before.ConnectorID)
	m.start("rotate").Exits(0).Prints("No rotation is under way")
	m.start("rotate", "--code", code).Exits(1).Prints("--yes")
	m.start("rotate", "--code", code, "--yes", "--server", newProxy(t, "").url).Exits(1).Prints("leave out --server")
	m.start("rotate", "--code", owner.connectCode(""), "--yes").Exits(1).Prints("agentctl connect")
	unchanged, err := os.ReadFile(folder.StatePath())
	require.NoError(t, err)
	assert.Equal(t, string(saved), string(unchanged))

	m.start("rotate", "--server", owner.url+"/", "--code", " "+strings.ToLower(code), "--yes").Exits(0)
	assert.ErrorIs(t, before.CheckCredential(t.Context()), link.ErrRevoked)
	running.Prints(`(?s)has been rotated.*Connected to the gateway`)
	until(t, "the laptop is live", func() bool { return owner.environment(before.EnvironmentID).Get("freshness").String() == "live" })
	m.start("send", "ECHO still here").Exits(0).Prints("still here")

	m.start("disconnect", "--yes").Exits(0)
	running.Exits(1).Prints("revoked")
}
