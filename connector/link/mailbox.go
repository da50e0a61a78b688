package link

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"agentcontroller/shared/protocol"
)

const (
	firstResend   = 3 * time.Second
	slowestResend = 30 * time.Second
	// A fleeting frame has no ack, so it is taken to be in flight for this long.
	fleetingFlight = 100 * time.Millisecond
)

// letter is the newest state of one thing, on its way to the gateway.
type letter struct {
	key   string
	frame protocol.Frame
	bulk  bool
	// lasting letters are kept for the next connection. The others belong to this one.
	lasting bool
	// fleeting letters are sent once, and not acknowledged.
	fleeting bool
	// notBefore holds a letter back, so that several changes become one.
	notBefore time.Time
	onAck     func(protocol.Ack)
}

// slot holds a letter in flight, and the newer one that waits for its ack.
type slot struct {
	sent     *letter
	next     *letter
	sends    int
	resendAt time.Time
	// lostAt is when the letter in flight gives up its place in the window.
	lostAt time.Time
	// place is its turn among those that wait, which a newer letter does not lose.
	place int64
}

// mailbox resends each letter until it is acknowledged or replaced.
type mailbox struct {
	mu       sync.Mutex
	sequence int64
	slots    map[string]*slot
	// window bounds what is in flight of each class: urgent, bulk and fleeting. So no class delays another.
	window int
	// fleetingUntil has the end of each fleeting frame's flight.
	fleetingUntil []time.Time
	// wake tells the sender that something may be due.
	wake chan struct{}
}

func newMailbox() *mailbox {
	return &mailbox{slots: map[string]*slot{}, window: protocol.DefaultWindow, wake: make(chan struct{}, 1)}
}

// setWindow takes what the gateway has asked for, if anything.
func (m *mailbox) setWindow(window int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if window <= 0 {
		window = protocol.DefaultWindow
	}
	m.window = window
}

// put numbers a letter, so the order of calls is the order of versions.
func (m *mailbox) put(l letter) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sequence++
	l.frame.Sequence = m.sequence
	s := m.slots[l.key]
	if s == nil {
		s = &slot{}
		m.slots[l.key] = s
	}
	if s.next == nil {
		s.place = m.sequence
	} else if s.next.notBefore.Before(l.notBefore) {
		l.notBefore = s.next.notBefore
	}
	s.next = &l
	m.signal()
}

func (m *mailbox) signal() {
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

func (s *slot) newest() *letter { return cmp.Or(s.next, s.sent) }

// due returns the frames to send now, urgent ones first, and whether more will be due later.
func (m *mailbox) due(now time.Time) (frames []protocol.Frame, pending bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	inFlight := map[bool]int{}
	var ready []*slot
	for _, s := range m.slots {
		switch {
		case s.sent != nil && now.Before(s.lostAt):
			inFlight[s.sent.bulk]++
		case s.sent != nil && now.Before(s.resendAt):
		case !now.Before(s.newest().notBefore):
			ready = append(ready, s)
		}
	}
	m.fleetingUntil = slices.DeleteFunc(m.fleetingUntil, func(until time.Time) bool { return !now.Before(until) })
	// What has been tried least goes first, so that a letter which always fails holds up no other.
	slices.SortFunc(ready, func(x, y *slot) int {
		return cmp.Or(cmp.Compare(x.sends, y.sends), cmp.Compare(x.place, y.place))
	})
	for _, bulk := range []bool{false, true} {
		for _, s := range ready {
			switch l := s.newest(); {
			case l.bulk != bulk:
			case l.fleeting && len(m.fleetingUntil) >= m.window:
			case l.fleeting:
				m.fleetingUntil = append(m.fleetingUntil, now.Add(fleetingFlight))
				l.frame.Sequence = 0
				delete(m.slots, l.key)
				frames = append(frames, l.frame)
			case inFlight[bulk] < m.window:
				inFlight[bulk]++
				s.sent = l
				s.next = nil
				s.resendAt = now.Add(min(firstResend<<min(s.sends, 4), slowestResend))
				s.lostAt = now.Add(firstResend)
				s.sends++
				frames = append(frames, l.frame)
			}
		}
	}
	return frames, len(m.slots) > 0
}

func (m *mailbox) ack(ack protocol.Ack) {
	var delivered *letter
	m.mu.Lock()
	for key, s := range m.slots {
		if s.sent != nil && s.sent.frame.Sequence == ack.Sequence {
			delivered = s.sent
			s.sent = nil
			s.sends = 0
			if s.next == nil {
				delete(m.slots, key)
			}
			break
		}
	}
	m.signal()
	m.mu.Unlock()
	if delivered != nil && delivered.onAck != nil {
		delivered.onAck(ack)
	}
}

// reset prepares for a new connection.
func (m *mailbox) reset() {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.slots, func(_ string, s *slot) bool {
		*s = slot{next: s.newest(), place: s.place}
		return !s.next.lasting
	})
}

func (m *mailbox) depth() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.slots)
}
