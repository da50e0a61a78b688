package hub

import (
	"context"
	"sync"
	"time"

	"github.com/coder/websocket"

	"agentcontroller/shared/platform/socket"
)

// A peer is dropped when it takes no frame for writeTimeout, or falls maxBehindBytes behind. It dials again, and catches up.
const (
	writeTimeout   = 5 * time.Second
	maxBehindBytes = 8 << 20
)

// peer is a socket with the frames that wait for it. It has a goroutine only while some do.
type peer struct {
	conn *websocket.Conn

	mu           sync.Mutex
	waiting      [][]byte
	waitingBytes int
	sending      bool
	closing      bool
}

func (p *peer) post(text []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waitingBytes+len(text) > maxBehindBytes {
		p.waiting = nil
		p.closing = true
	}
	if p.closing {
		return socket.ErrGone
	}
	p.waiting = append(p.waiting, text)
	p.waitingBytes += len(text)
	p.startSending()
	return nil
}

func (p *peer) closeWhenSent() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closing = true
	p.startSending()
}

func (p *peer) startSending() {
	if !p.sending {
		p.sending = true
		go p.send()
	}
}

func (p *peer) send() {
	for {
		text, more, closing := p.next()
		if more && p.write(text) == nil {
			continue
		}
		if more || closing {
			p.drop()
		}
		return
	}
}

func (p *peer) next() (text []byte, more, closing bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.waiting) == 0 {
		p.waiting = nil
		p.sending = false
		return nil, false, p.closing
	}
	text = p.waiting[0]
	p.waiting = p.waiting[1:]
	p.waitingBytes -= len(text)
	return text, true, p.closing
}

func (p *peer) write(text []byte) error {
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	return p.conn.Write(ctx, websocket.MessageText, text)
}

// drop does not wait for the word of a peer that may be asleep.
func (p *peer) drop() {
	p.mu.Lock()
	p.waiting = nil
	p.closing = true
	p.mu.Unlock()
	p.conn.CloseNow()
}
