package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
	"agentcontroller/shared/protocol"
)

// begin sends the start of a request, and leaves its connection open.
func begin(c rig.Caller, text string) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(c.URL, "http://"))
	require.NoError(c.T, err)
	c.T.Cleanup(func() { _ = conn.Close() })
	require.NoError(c.T, conn.SetDeadline(time.Now().Add(rig.Patience)))
	_, err = io.WriteString(conn, text)
	require.NoError(c.T, err)
	return conn
}

// beginBody announces a body, and asks to be told when the gateway is ready for it.
func beginBody(c rig.Caller, method, path string, size int) net.Conn {
	const head = "%s %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n"
	return begin(c, fmt.Sprintf(head, method, path, c.Headers["Authorization"], size))
}

func statusOn(conn net.Conn) int {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return 0
	}
	return response.StatusCode
}

func TestABadCredentialIsRefusedBeforeItsBodyIsRead(t *testing.T) {
	w := rig.NewWorld(t)
	const content = "/v1/media/uploads/any/content"
	assert.Equal(t, http.StatusUnauthorized, statusOn(beginBody(w.Nobody, http.MethodPut, content, 4<<20)))
	assert.Equal(t, http.StatusForbidden, statusOn(beginBody(w.Owner.Scoped("read"), http.MethodPut, content, 4<<20)))
	assert.Equal(t, http.StatusContinue, statusOn(beginBody(w.Owner, http.MethodPut, content, 4<<20)))
	// A client that sends all before it listens hears the refusal too.
	w.Nobody.Bearer("wrong").Do(http.MethodPut, content, strings.Repeat("x", 4<<20)).Fails(401, "invalid_token")
}

func TestUnfinishedBodiesUseUpOnlyTheirSendersShare(t *testing.T) {
	w := rig.NewWorld(t)
	stall := func(c rig.Caller, method, path string, size int) *atomic.Int32 {
		var taken atomic.Int32
		for range 100 {
			conn := beginBody(c, method, path, size)
			go func() {
				if statusOn(conn) == http.StatusContinue {
					taken.Add(1)
				}
			}()
		}
		return &taken
	}
	script := w.Owner.Scoped("read", "send")
	byToken := stall(script, http.MethodPut, "/v1/media/uploads/any/content", 4<<20)
	byStrangers := stall(w.Nobody, http.MethodPost, "/v1/connectors/enroll", 1<<20)
	rig.Until(t, "their shares are full", func() bool { return byToken.Load() >= 2 && byStrangers.Load() >= 8 })

	w.Owner.UploadAtOnce("audio", rig.Recording(t, 100_000)).Is(201)
	w.AddIdleLaptop()
	script.Get("/v1/inbox").Is(200)
	assert.EqualValues(t, 2, byToken.Load())
	assert.EqualValues(t, 8, byStrangers.Load())
}

func TestStalledConnectionsMakeWayOldestFirst(t *testing.T) {
	rig.EmbeddedOnly(t)
	w := rig.NewWorld(t)
	upload := beginBody(w.Owner, http.MethodPut, "/v1/media/uploads/any/content", 100_000)
	require.Equal(t, http.StatusContinue, statusOn(upload))
	oldest := begin(w.Nobody, "POST /v1/connectors/enroll HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n{")
	for range 2048 {
		begin(w.Nobody, "GET /health HT")
	}

	w.Owner.Get("/v1/inbox").Is(200)
	_, _ = io.WriteString(oldest, "}")
	assert.Zero(t, statusOn(oldest), "it has been closed")
	rig.Must(upload.Write(make([]byte, 100_000)))
	assert.Equal(t, http.StatusNotFound, statusOn(upload))
}

func TestReadsOfAFrozenLaptopHoldUpNobody(t *testing.T) {
	rig.EmbeddedOnly(t)
	l := rig.NewWorld(t).AddLaptop(2)
	var askedOnce, askedThrice, ended atomic.Int32
	var times sync.Map
	l.Uplink.SetJudge(func(outbound bool, message string) rig.Fate {
		if outbound || !strings.Contains(message, protocol.MethodHistory) {
			return rig.Pass
		}
		count, _ := times.LoadOrStore(gjson.Get(message, "body.requestId").String(), new(atomic.Int32))
		switch count.(*atomic.Int32).Add(1) {
		case 1:
			askedOnce.Add(1)
		case 3:
			askedThrice.Add(1)
		}
		return rig.Discard
	})
	const reads, slots = 520, 256
	messages := "/v1/t3/environments/" + l.ID + "/threads/" + sim.MainThread + "/messages"
	for range reads {
		conn := beginBody(l.Owner, http.MethodGet, messages, 0)
		go func() {
			if statusOn(conn) == http.StatusBadGateway {
				ended.Add(1)
			}
		}()
	}
	rig.Until(t, "all have been passed on", func() bool { return askedOnce.Load() == reads })
	l.Nobody.Get("/health").Is(200)
	assert.Greater(t, reads-ended.Load(), int32(slots), "those that wait hold no slot")

	rig.Until(t, "all but a few give up early", func() bool { return ended.Load()+askedThrice.Load() >= reads })
	assert.EqualValues(t, 4, askedThrice.Load())
	l.Uplink.SetJudge(nil)
	l.Owner.Get(messages).Is(200)
}
