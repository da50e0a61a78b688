package e2e

import (
	"context"
	"net/http"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/coder/websocket"

	"agentcontroller/shared/platform/platformtest"
)

// fate is what a proxy does with a message.
type fate int

const (
	pass fate = iota
	discard
	repeat
	// cut discards the message and ends its socket.
	cut
)

// proxy passes HTTP and WebSocket traffic between two of our own servers, with faults on request.
type proxy struct {
	url string

	// turn is the lock. A judge may wait while it has it, and under a mutex that would stop virtual time.
	turn   chan struct{}
	target string
	// judge sees each message. outbound is towards the target.
	judge        func(outbound bool, message string) fate
	refusals     int
	dials        int
	open, silent []context.Context
	closers      []func()
}

func newProxy(t *testing.T, target string) *proxy {
	p := &proxy{target: target, turn: make(chan struct{}, 1)}
	p.url = newServer(t, p).URL
	t.Cleanup(p.cutAll)
	return p
}

func (p *proxy) locked(change func()) {
	p.turn <- struct{}{}
	defer func() { <-p.turn }()
	change()
}

func (p *proxy) setTarget(target string) { p.locked(func() { p.target = target }) }

// setJudge installs a rule, which runs with the proxy locked.
func (p *proxy) setJudge(judge func(outbound bool, message string) fate) {
	p.locked(func() { p.judge = judge })
}

func (p *proxy) refuseDials(count int) { p.locked(func() { p.refusals = count }) }

func (p *proxy) dialCount() (dials int) {
	p.locked(func() { dials = p.dials })
	return dials
}

// silence makes the open sockets carry nothing, not even a pong or a close, as when a laptop sleeps.
func (p *proxy) silence() { p.locked(func() { p.silent = p.open }) }

func (p *proxy) cutAll() {
	p.locked(func() {
		for _, closeSocket := range p.closers {
			closeSocket()
		}
	})
}

func (p *proxy) isSilent(socket context.Context) (silent bool) {
	p.locked(func() {
		for _, known := range p.silent {
			silent = silent || known == socket
		}
	})
	return silent
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var target string
	upgrade := r.Header.Get("Upgrade") != ""
	p.locked(func() {
		if target = p.target; upgrade {
			p.dials++
		}
		if upgrade && p.refusals > 0 {
			p.refusals, target = p.refusals-1, ""
		}
	})
	refuse := func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusServiceUnavailable) }
	switch address, _ := url.Parse(target); {
	case target == "":
		refuse(w, r, nil)
	case upgrade:
		p.relay(w, r, target)
	default:
		forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(address) }, ErrorHandler: refuse, Transport: httpClient.Transport}
		platformtest.Steady(forward).ServeHTTP(w, r)
	}
}

func (p *proxy) relay(w http.ResponseWriter, r *http.Request, target string) {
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
	p.locked(func() { p.open, p.closers = append(p.open, ctx), append(p.closers, cancel) })
	go func() {
		if p.pump(ctx, far, near, false); !p.isSilent(ctx) {
			cancel()
		}
	}()
	p.pump(ctx, near, far, true)
}

func (p *proxy) pump(ctx context.Context, from, to *websocket.Conn, outbound bool) {
	from.SetReadLimit(-1)
	for {
		kind, message, err := from.Read(ctx)
		if err != nil {
			return
		}
		verdict := pass
		p.locked(func() {
			if p.judge != nil {
				verdict = p.judge(outbound, string(message))
			}
		})
		switch {
		case verdict == cut:
			return
		case verdict == discard || p.isSilent(ctx):
			continue
		case verdict == repeat:
			_ = to.Write(ctx, kind, message)
		}
		_ = to.Write(ctx, kind, message)
	}
}
