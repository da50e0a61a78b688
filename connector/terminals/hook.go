package terminals

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"time"

	"github.com/tidwall/gjson"
)

const (
	// A hook whose connector goes looks for the next every redialEvery, until it has been without one for redialFor.
	redialEvery = 250 * time.Millisecond
	redialFor   = time.Hour
)

// RunHook tells the connector of a request, and returns what to print, if anything. With no connector it returns at once.
func RunHook(ctx context.Context, socket func() (string, error), input []byte) (output json.RawMessage) {
	hook := Hook{ID: rand.Text(), Input: input}
	// A subagent's request may be hidden for as long as we wait, and only a connector can see that someone is there.
	mayWait := !gjson.GetBytes(input, "agent_id").Exists()
	var lostAt time.Time
	for {
		end, reached := callHook(ctx, socket, hook)
		if reached {
			hook.Again = true
			lostAt = time.Now()
		}
		if end != nil {
			return end.Output
		}
		if !mayWait || time.Since(lostAt) > redialFor {
			return nil
		}
		select {
		case <-time.After(redialEvery):
		case <-ctx.Done():
			return nil
		}
	}
}

func callHook(ctx context.Context, socket func() (string, error), hook Hook) (_ *HookEnd, reached bool) {
	path, err := socket()
	if err != nil {
		return nil, false
	}
	conn, err := Dial(ctx, path, Hello{Hook: &hook})
	if err != nil {
		return nil, false
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, conn.Close)()
	var end HookEnd
	if conn.Receive(&end) != nil {
		return nil, true
	}
	return &end, true
}
