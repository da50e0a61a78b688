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
	"agentcontroller/shared/protocol"
)

// begin sends the start of a request, and leaves its connection open.
func (c caller) begin(text string) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(c.url, "http://"))
	require.NoError(c.t, err)
	c.t.Cleanup(func() { _ = conn.Close() })
	require.NoError(c.t, conn.SetDeadline(time.Now().Add(patience)))
	_, err = io.WriteString(conn, text)
	require.NoError(c.t, err)
	return conn
}

// beginBody announces a body, and asks to be told when the gateway is ready for it.
func (c caller) beginBody(method, path string, size int) net.Conn {
	const head = "%s %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n"
	return c.begin(fmt.Sprintf(head, method, path, c.headers["Authorization"], size))
}

func statusOn(conn net.Conn) int {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return 0
	}
	return response.StatusCode
}

func TestABadCredentialIsRefusedBeforeItsBodyIsRead(t *testing.T) {
	w := newWorld(t)
	const content = "/v1/media/uploads/any/content"
	assert.Equal(t, http.StatusUnauthorized, statusOn(w.nobody.beginBody(http.MethodPut, content, 4<<20)))
	assert.Equal(t, http.StatusForbidden, statusOn(w.owner.scoped("read").beginBody(http.MethodPut, content, 4<<20)))
	assert.Equal(t, http.StatusContinue, statusOn(w.owner.beginBody(http.MethodPut, content, 4<<20)))
	// A client that sends all before it listens hears the refusal too.
	w.nobody.bearer("wrong").do(http.MethodPut, content, strings.Repeat("x", 4<<20)).fails(401, "invalid_token")
}

func TestUnfinishedBodiesUseUpOnlyTheirSendersShare(t *testing.T) {
	w := newWorld(t)
	stall := func(c caller, method, path string, size int) *atomic.Int32 {
		var taken atomic.Int32
		for range 100 {
			conn := c.beginBody(method, path, size)
			go func() {
				if statusOn(conn) == http.StatusContinue {
					taken.Add(1)
				}
			}()
		}
		return &taken
	}
	script := w.owner.scoped("read", "send")
	byToken := stall(script, http.MethodPut, "/v1/media/uploads/any/content", 4<<20)
	byStrangers := stall(w.nobody, http.MethodPost, "/v1/connectors/enroll", 1<<20)
	until(t, "their shares are full", func() bool { return byToken.Load() >= 2 && byStrangers.Load() >= 8 })

	w.owner.uploadAtOnce("audio", recording(t, 100_000)).is(201)
	w.addIdleLaptop()
	script.get("/v1/inbox").is(200)
	assert.EqualValues(t, 2, byToken.Load())
	assert.EqualValues(t, 8, byStrangers.Load())
}

func TestStalledConnectionsMakeWayOldestFirst(t *testing.T) {
	embeddedOnly(t)
	w := newWorld(t)
	upload := w.owner.beginBody(http.MethodPut, "/v1/media/uploads/any/content", 100_000)
	require.Equal(t, http.StatusContinue, statusOn(upload))
	oldest := w.nobody.begin("POST /v1/connectors/enroll HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n{")
	for range 2048 {
		w.nobody.begin("GET /health HT")
	}

	w.owner.get("/v1/inbox").is(200)
	_, _ = io.WriteString(oldest, "}")
	assert.Zero(t, statusOn(oldest), "it has been closed")
	must(upload.Write(make([]byte, 100_000)))
	assert.Equal(t, http.StatusNotFound, statusOn(upload))
}

func TestReadsOfAFrozenLaptopHoldUpNobody(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	var askedOnce, askedThrice, ended atomic.Int32
	var times sync.Map
	l.uplink.setJudge(func(outbound bool, message string) fate {
		if outbound || !strings.Contains(message, protocol.MethodHistory) {
			return pass
		}
		count, _ := times.LoadOrStore(gjson.Get(message, "body.requestId").String(), new(atomic.Int32))
		switch count.(*atomic.Int32).Add(1) {
		case 1:
			askedOnce.Add(1)
		case 3:
			askedThrice.Add(1)
		}
		return discard
	})
	const reads, slots = 520, 256
	messages := "/v1/t3/environments/" + l.id + "/threads/" + sim.MainThread + "/messages"
	for range reads {
		conn := l.owner.beginBody(http.MethodGet, messages, 0)
		go func() {
			if statusOn(conn) == http.StatusBadGateway {
				ended.Add(1)
			}
		}()
	}
	until(t, "all have been passed on", func() bool { return askedOnce.Load() == reads })
	l.nobody.get("/health").is(200)
	assert.Greater(t, reads-ended.Load(), int32(slots), "those that wait hold no slot")

	until(t, "all but a few give up early", func() bool { return ended.Load()+askedThrice.Load() >= reads })
	assert.EqualValues(t, 4, askedThrice.Load())
	l.uplink.setJudge(nil)
	l.owner.get(messages).is(200)
}
