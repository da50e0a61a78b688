package link

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sync/errgroup"

	"agentcontroller/shared/protocol"
)

const (
	welcomeWithin = 15 * time.Second
	// Together these find a dead link within 30 s.
	pingEvery  = 15 * time.Second
	pongWithin = 10 * time.Second
	// A heartbeat that took longer than clockSampleWithin was probably resent.
	clockSampleWithin = 2 * time.Second
	// maxEarlyRequests bounds what is kept until the gateway tells its time. The rest come again.
	maxEarlyRequests = 256
	recheckEvery     = 250 * time.Millisecond
)

// connection is one socket's life.
type connection struct {
	*Link
	handler Handler
	conn    *websocket.Conn
	// id is set, and then welcomed closed, by the reader.
	id       string
	welcomed chan struct{}
	early    []protocol.Request
	// told is the gateway's time, as it last gave it.
	told time.Time
	// uploading holds the sequences of the frames that are on their way by HTTP.
	uploading sync.Map
}

// run returns why the socket ended.
func (c *connection) run(ctx context.Context) error {
	conn, err := c.client.dial(ctx)
	if err != nil {
		return err
	}
	c.conn = conn
	defer c.conn.CloseNow()
	defer c.Replica.setConnected(false)
	c.conn.SetReadLimit(protocol.MaxUploadBytes)
	c.welcomed = make(chan struct{})
	group, ctx := errgroup.WithContext(ctx)
	var ending error
	group.Go(func() error {
		ending = c.read(ctx)
		return ending
	})
	group.Go(func() error { return c.ping(ctx) })
	group.Go(func() error {
		if err := c.greet(ctx); err != nil {
			return err
		}
		return c.send(ctx)
	})
	if err := group.Wait(); errors.Is(ending, context.Canceled) {
		return err
	}
	return ending // the reader knows best, such as the reason of a shutdown
}

func (c *connection) write(ctx context.Context, frame []byte) {
	ctx, cancel := context.WithTimeout(ctx, httpTimeout)
	defer cancel()
	_ = c.conn.Write(ctx, websocket.MessageText, frame) // a failure closes the socket, which the reader reports
}

func (c *connection) greet(ctx context.Context) error {
	for range welcomeWithin / firstResend {
		hello := c.hello
		hello.SentAt = c.wallTime()
		c.write(ctx, protocol.NewFrame(protocol.TypeHello, hello).Encode())
		select {
		case <-c.welcomed:
			return nil
		case <-c.clock.After(firstResend):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return errors.New("the gateway did not answer on its socket")
}

func (c *connection) read(ctx context.Context) error {
	for {
		_, data, err := c.conn.Read(ctx)
		if err != nil {
			return fmt.Errorf("the link to the gateway closed: %w", err)
		}
		// API Gateway posts notices of its own, which are no frames.
		if frame, err := protocol.Decode(data); err == nil {
			if err := c.receive(frame); err != nil {
				return err
			}
		}
	}
}

func (c *connection) receive(frame protocol.Frame) error {
	switch frame.Type {
	case protocol.TypeWelcome:
		welcome, err := protocol.Body[protocol.Welcome](frame)
		first := err == nil && c.id == "" && welcome.ConnectionID != ""
		if first && c.setClock(welcome.ClockSample, welcomeWithin) {
			c.open(welcome)
		}
	case protocol.TypeRequest:
		if request, err := protocol.Body[protocol.Request](frame); err == nil {
			c.take(request)
		}
	case protocol.TypeAck:
		if ack, err := protocol.Body[protocol.Ack](frame); err == nil {
			c.mailbox.ack(ack)
		}
	case protocol.TypeShutdown:
		shutdown, _ := protocol.Body[protocol.Shutdown](frame) // with no reason, dial again
		return map[string]error{
			protocol.ReasonRevoked: ErrRevoked, protocol.ReasonSuperseded: ErrSuperseded, protocol.ReasonIncompatible: ErrIncompatible,
		}[shutdown.Reason]
	}
	return nil
}

// take asks the gateway's time again before it hands over a request that looks late, since our clock may just have been set.
func (c *connection) take(request protocol.Request) {
	doubtful := request.DeadlineAt.After(c.told) && !c.Now().Before(request.DeadlineAt)
	switch {
	case c.id != "" && !doubtful:
		c.handler.Handle(request)
	case len(c.early) < maxEarlyRequests:
		c.early = append(c.early, request)
		if c.id != "" && len(c.early) == 1 {
			c.beat()
		}
	}
}

func (c *connection) open(welcome protocol.Welcome) {
	c.id = welcome.ConnectionID
	c.mailbox.setWindow(welcome.Window)
	c.livePauseMS.Store(welcome.LivePauseMS)
	c.Replica.setConnected(true)
	close(c.welcomed)
	c.handler.LinkChanged(nil)
	c.release(welcome.ServerTime)
}

func (c *connection) release(told time.Time) {
	c.told = told
	for _, request := range c.early {
		c.handler.Handle(request)
	}
	c.early = nil
}

// send drains the mailbox, and adds a heartbeat each minute.
func (c *connection) send(ctx context.Context) error {
	var uploads sync.WaitGroup
	defer uploads.Wait()
	heartbeat := c.clock.NewTicker(protocol.HeartbeatInterval)
	recheck := c.clock.NewTimer(recheckEvery)
	defer heartbeat.Stop()
	defer recheck.Stop()
	for armed := true; ; {
		frames, pending := c.mailbox.due(c.clock.Now())
		for _, frame := range frames {
			if encoded := frame.Encode(); len(encoded) <= protocol.MaxFrameBytes {
				c.write(ctx, encoded)
			} else if _, slow := c.uploading.LoadOrStore(frame.Sequence, true); !slow {
				uploads.Go(func() { c.upload(ctx, frame) }) // the mailbox's window and the HTTP timeout bound these
			}
		}
		if pending && !armed {
			armed = true
			recheck.Reset(recheckEvery)
		}
		select {
		case <-c.mailbox.wake:
		case <-recheck.Chan():
			armed = false
		case <-heartbeat.Chan():
			c.beat()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *connection) upload(ctx context.Context, frame protocol.Frame) {
	defer c.uploading.Delete(frame.Sequence)
	frame.ConnectionID = c.id
	var ack protocol.Ack
	if c.client.post(ctx, "/v1/connectors/messages", frame, &ack) == nil {
		c.mailbox.ack(ack)
	}
}

func (c *connection) beat() {
	beat := protocol.Heartbeat{SentAt: c.wallTime(), ActiveRequests: c.handler.ActiveRequests(), QueueDepth: c.mailbox.depth()}
	c.mailbox.put(letter{key: "heartbeat", frame: protocol.NewFrame(protocol.TypeHeartbeat, beat), onAck: func(ack protocol.Ack) {
		c.setClock(ack.ClockSample, clockSampleWithin)
		c.release(ack.ServerTime)
	}})
}

func (c *connection) ping(ctx context.Context) error {
	for {
		select {
		case <-c.clock.After(pingEvery):
		case <-ctx.Done():
			return ctx.Err()
		}
		waiting, cancel := context.WithCancel(ctx)
		timer := c.clock.AfterFunc(pongWithin, cancel)
		err := c.conn.Ping(waiting)
		timer.Stop()
		cancel()
		if err != nil {
			return errors.New("the link to the gateway went silent")
		}
	}
}
