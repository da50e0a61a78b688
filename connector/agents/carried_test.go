package agents

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// carrier is a run's folder, with a desk that tells of each call's clientRequestId and then waits for its status.
type carrier struct {
	t             *testing.T
	config        Config
	file          string
	asked, status chan string
}

func newCarrier(t *testing.T) *carrier {
	c := &carrier{t: t, file: filepath.Join(t.TempDir(), "executions.json"), asked: make(chan string), status: make(chan string)}
	listener, err := Listen(t.Context(), t.TempDir(), SocketName)
	require.NoError(t, err)
	desk := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		c.asked <- gjson.GetBytes(body, "body.clientRequestId").Str
		select {
		case status := <-c.status:
			fmt.Fprint(w, status)
		case <-r.Context().Done():
		}
	})}
	go func() { _ = desk.Serve(listener) }()
	t.Cleanup(func() { _ = desk.Close() })
	c.config = Config{Socket: func() (string, error) { return listener.Addr().String(), nil }, ThreadID: "thread", Clock: clockwork.NewFakeClock()}
	return c
}

const (
	succeeded = `{"body":{"status":"success"}}`
	uncertain = `{"trouble":{"code":"gateway_unreachable","uncertain":true}}`
	refused   = `{"trouble":{"code":"forbidden"}}`
	crashed   = ""
	execute   = `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"tool_execute","arguments":{"toolRef":"x","arguments":{}}}}`
)

// call gives the same input to a connector that has just started. It returns what the desk was sent, and the agent told.
func (c *carrier) call(id, outcome string) (requestID, status string) {
	ctx, crash := context.WithCancel(c.t.Context())
	defer crash()
	reply := make(chan json.RawMessage)
	go func() { reply <- NewCarried(c.config, c.file).Answer(ctx, id, json.RawMessage(execute)) }()
	requestID = <-c.asked
	require.NotEmpty(c.t, requestID)
	if outcome == crashed {
		crash()
	} else {
		c.status <- outcome
	}
	return requestID, gjson.GetBytes(<-reply, "result.structuredContent.status").Str
}

func TestACarriedCallRunsOnceThroughRestarts(t *testing.T) {
	c := newCarrier(t)
	first, _ := c.call("one", crashed)
	again, status := c.call("one", refused)
	assert.Equal(t, first, again, "the next connector is given the same message")
	assert.Equal(t, "unknown", status, "a refusal says nothing of the attempt before it")

	repeated, status := c.call("two", uncertain)
	assert.Equal(t, []string{first, "unknown"}, []string{repeated, status}, "the agent repeats its input to find out")
	repeated, status = c.call("three", succeeded)
	assert.Equal(t, []string{first, "success"}, []string{repeated, status})
	again, _ = c.call("three", succeeded)
	assert.Equal(t, first, again, "the reply was lost in a crash")

	next, status := c.call("four", refused)
	assert.NotEqual(t, first, next, "once its end is known, the same input is a new call")
	assert.Equal(t, "refused", status)
}

func TestACarriedCallThatCannotBeStoredIsNotSent(t *testing.T) {
	c := newCarrier(t)
	require.NoError(t, os.Mkdir(c.file, 0o700))
	reply := NewCarried(c.config, c.file).Answer(t.Context(), "one", json.RawMessage(execute))
	assert.Equal(t, codeNotStored, gjson.GetBytes(reply, "result.structuredContent.code").Str)
}

func TestEachCarriedMessageStandsAlone(t *testing.T) {
	answer := func(message string) gjson.Result {
		return gjson.ParseBytes(NewCarried(Config{}, "").Answer(t.Context(), "id", json.RawMessage(`{"jsonrpc":"2.0",`+message+`}`)))
	}
	assert.Len(t, answer(`"id":1,"method":"tools/list"`).Get("result.tools").Array(), len(tools))
	assert.Equal(t, guide, answer(`"id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25"}`).Get("result.instructions").Str)
	assert.False(t, answer(`"method":"notifications/initialized"`).Exists())
	assert.EqualValues(t, -32601, answer(`"id":2,"method":"tools/invent"`).Get("error.code").Int())
}
