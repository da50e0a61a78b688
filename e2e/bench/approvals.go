package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/t3/sim"
)

// measureApprovals times a turn that is already running, from its agent asking until a subscribed owner has the event.
func (b *bench) measureApprovals(t3 *sim.Server, prompted <-chan time.Time, owner map[string]string) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	device := b.headers
	b.headers = owner
	defer func() { b.headers = device }()
	ticket := b.call(http.MethodPost, "/v1/events/ticket", "")
	conn, _, err := websocket.Dial( //nolint:bodyclose // the library closes it
		ctx,
		ticket.Get("socketUrl").String()+"?ticket="+ticket.Get("ticket").String(),
		nil,
	)
	defer must(conn, err).CloseNow()
	must(0, conn.Write(ctx, websocket.MessageText, []byte("{}")))
	await := func(name, status string) gjson.Result {
		for {
			_, frame, err := conn.Read(ctx)
			if event := gjson.ParseBytes(must(frame, err)); event.Get("event").String() == name && event.Get("data.status").String() == status {
				return event.Get("data")
			}
		}
	}
	await("connected", "")
	var times []time.Duration
	for range approvals {
		t3.Type(sim.MainThread, "SLOW APPROVE")
		<-prompted
		time.Sleep(settle)
		began := time.Now()
		t3.Hurry(sim.MainThread)
		raised := await("inbox.changed", "pending")
		times = append(times, time.Since(began))
		path := fmt.Sprintf(
			"/v1/t3/environments/%s/threads/%s/approvals/%s",
			raised.Get("environmentId"),
			sim.MainThread,
			url.PathEscape(raised.Get("id").String()),
		)
		b.call(http.MethodPost, path, `{"decision":"accept"}`)
		await("inbox.changed", "resolved")
		time.Sleep(settle)
	}
	report("T3 raises an approval, until a client has it", times, 10*time.Millisecond)
}
