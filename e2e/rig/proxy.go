package rig

import (
	"context"
	"net/http"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/coder/websocket"

	"agentcontroller/shared/platform/platformtest"
)

// Fate is what a proxy does with a message.
type Fate int

const (
	Pass Fate = iota
	Discard
	Repeat
	// Cut discards the message and ends its socket.
	Cut
)

// Proxy passes HTTP and WebSocket traffic between two of our own servers, with faults on request.
type Proxy struct {
	URL string

	// turn is the lock. A judge may wait while it has it, and under a mutex that would stop virtual time.
	turn   chan struct{}
	target string
	// Judge sees each message. outbound is towards the target.
	Judge        func(outbound bool, message string) Fate
	refusals     int
	dials        int
	open, silent []context.Context
	closers      []func()
}

func NewProxy(t *testing.T, target string) *Proxy {
	p := &Proxy{target: target, turn: make(chan struct{}, 1)}
	p.URL = NewServer(t, p).URL
	t.Cleanup(p.CutAll)
	return p
}

func (p *Proxy) Locked(change func()) {
	p.turn <- struct{}{}
	defer func() { <-p.turn }()
	change()
}

func (p *Proxy) SetTarget(target string) { p.Locked(func() { p.target = target }) }

// SetJudge installs a rule, which runs with the proxy locked.
func (p *Proxy) SetJudge(judge func(outbound bool, message string) Fate) {
	p.Locked(func() { p.Judge = judge })
}

func (p *Proxy) RefuseDials(count int) { p.Locked(func() { p.refusals = count }) }

func (p *Proxy) DialCount() (dials int) {
	p.Locked(func() { dials = p.dials })
	return dials
}

// Silence makes the open sockets carry nothing, not even a pong or a close, as when a laptop sleeps.
func (p *Proxy) Silence() { p.Locked(func() { p.silent = p.open }) }

func (p *Proxy) CutAll() {
	p.Locked(func() {
		for _, closeSocket := range p.closers {
			closeSocket()
		}
	})
}

func (p *Proxy) isSilent(socket context.Context) (silent bool) {
	p.Locked(func() {
		for _, known := range p.silent {
			silent = silent || known == socket
		}
	})
	return silent
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var target string
	upgrade := r.Header.Get("Upgrade") != ""
	p.Locked(func() {
		target = p.target
		if upgrade {
			p.dials++
		}
		if upgrade && p.refusals > 0 {
			p.refusals--
			target = ""
		}
	})
	refuse := func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusServiceUnavailable) }
	switch address, _ := url.Parse(target); {
	case target == "":
		refuse(w, r, nil)
	case upgrade:
		p.relay(w, r, target)
	default:
		forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(address) }, ErrorHandler: refuse, Transport: HTTPClient.Transport}
		platformtest.Steady(forward).ServeHTTP(w, r)
	}
}

func (p *Proxy) relay(w http.ResponseWriter, r *http.Request, target string) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	far, _, err := websocket.Dial(ctx, target+r.URL.RequestURI(), nil)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer far.CloseNow()
	near, err := websocket.Accept(w, r, &websocket.AcceptOptions{OnPingReceived: func(context.Context, []byte) bool { return !p.isSilent(ctx) }})
	if err != nil {
		return
	}
	defer near.CloseNow()
	p.Locked(func() {
		p.open = append(p.open, ctx)
		p.closers = append(p.closers, cancel)
	})
	go func() {
		p.pump(ctx, far, near, false)
		if !p.isSilent(ctx) {
			cancel()
		}
	}()
	p.pump(ctx, near, far, true)
}

func (p *Proxy) pump(ctx context.Context, from, to *websocket.Conn, outbound bool) {
	from.SetReadLimit(-1)
	for {
		kind, message, err := from.Read(ctx)
		if err != nil {
			return
		}
		verdict := Pass
		p.Locked(func() {
			if p.Judge != nil {
				verdict = p.Judge(outbound, string(message))
			}
		})
		switch {
		case verdict == Cut:
			return
		case verdict == Discard || p.isSilent(ctx):
			continue
		case verdict == Repeat:
			_ = to.Write(ctx, kind, message)
		}
		_ = to.Write(ctx, kind, message)
	}
}
