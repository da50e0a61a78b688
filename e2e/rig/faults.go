package rig

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"agentcontroller/shared/platform/queue"
)

// CutOff lets the gateway act, and breaks the connection halfway through its reply.
func CutOff(w http.ResponseWriter, r *http.Request, pass http.Handler) {
	genuine := httptest.NewRecorder()
	pass.ServeHTTP(genuine, r)
	w.Header().Set("Content-Length", strconv.Itoa(genuine.Body.Len()))
	w.WriteHeader(genuine.Code)
	_, _ = w.Write(genuine.Body.Bytes()[:genuine.Body.Len()/2])
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

// DropFirst applies a fate to the first message in one direction that holds this text, and counts those that do.
func DropFirst(p *Proxy, outbound bool, text string, verdict Fate) *atomic.Int32 {
	var seen atomic.Int32
	p.SetJudge(func(direction bool, message string) Fate {
		if direction == outbound && strings.Contains(message, text) && seen.Add(1) == 1 {
			return verdict
		}
		return Pass
	})
	return &seen
}

// LoseReply applies a fate to T3's reply to the first call that holds this text.
func LoseReply(p *Proxy, text string, verdict Fate) *atomic.Bool {
	var lost atomic.Bool
	var callID string
	p.SetJudge(func(outbound bool, message string) Fate {
		switch {
		case outbound && callID == "" && strings.Contains(message, text):
			callID = gjson.Get(message, "id").String()
		case !outbound && callID != "" && gjson.Get(message, "requestId").String() == callID && lost.CompareAndSwap(false, true):
			return verdict
		}
		return Pass
	})
	return &lost
}

// DeafQueue loses the messages about media, so that no worker acts before the test has looked.
type DeafQueue struct{ queue.Queue }

func (q DeafQueue) Send(ctx context.Context, body string, delay time.Duration) error {
	if strings.Contains(body, "transcription#") || strings.Contains(body, "toolcall#") || strings.Contains(body, "sweeps#") {
		return nil
	}
	return q.Queue.Send(ctx, body, delay)
}

var ErrKilled = errors.New("killed")
