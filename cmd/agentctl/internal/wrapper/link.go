package wrapper

import (
	"context"
	"sync"
	"time"

	"agentcontroller/connector/terminals"
)

const redialAfter = time.Second

// link tells a connector what the typist sees, and has it press the connector's keys.
type link struct {
	typist *typist
	hello  terminals.Keyboard

	mu   sync.Mutex
	conn *terminals.Conn
	// told is nil until this connector has had a Screen.
	told *terminals.Screen
}

// keep serves one connector after another, for as long as the process lives.
func (l *link) keep(sockets func() []string) {
	for ; ; time.Sleep(redialAfter) {
		for _, socket := range sockets() {
			if conn, err := terminals.Dial(context.Background(), socket, terminals.Hello{Keyboard: &l.hello}); err == nil {
				l.serve(conn)
				break
			}
		}
	}
}

func (l *link) serve(conn *terminals.Conn) {
	defer conn.Close()
	l.mu.Lock()
	l.conn = conn
	l.told = nil
	l.mu.Unlock()
	requests := make(chan terminals.Keys)
	go func() {
		defer close(requests)
		for {
			var keys terminals.Keys
			if conn.Receive(&keys) != nil {
				return
			}
			requests <- keys
		}
	}()
	// A change is told once it has been seen twice. At rest no timer runs.
	var before terminals.Screen
	var stirred <-chan struct{}
	lookAgain := time.After(steadyFor)
	for before = l.typist.look().Screen; ; {
		select {
		case keys, open := <-requests:
			if !open {
				return
			}
			result := l.typist.press(keys)
			before = l.typist.look().Screen
			l.tell(before, result)
			l.typist.stir()
		case <-stirred:
			stirred = nil
			lookAgain = time.After(steadyFor)
		case <-lookAgain:
			now := l.typist.look().Screen
			if now == before {
				l.tell(now, "")
			}
			if now == before && now.Obstacle != obstacleTyping {
				stirred = l.typist.stirred
			} else {
				lookAgain = time.After(steadyFor)
			}
			before = now
		}
	}
}

func (l *link) tell(screen terminals.Screen, result string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.send(screen, result)
}

func (l *link) send(screen terminals.Screen, result string) {
	if l.conn == nil || (result == "" && l.told != nil && *l.told == screen) {
		return
	}
	l.told = new(screen)
	screen.Result = result
	if l.conn.Send(screen) != nil {
		l.conn.Close() // which ends serve
	}
}

// whileSuspended says that nothing can be typed until suspend returns. A prompt that came meanwhile is not typed either.
func (l *link) whileSuspended(suspend func()) {
	l.typist.turn.Lock()
	defer l.typist.turn.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.send(terminals.Screen{Obstacle: obstacleSuspended}, "")
	suspend()
	l.typist.sawUser()
}
