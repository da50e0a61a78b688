package link

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/shared/protocol"
)

func narrowMailbox() *mailbox {
	m := newMailbox()
	m.setWindow(2)
	return m
}

// post gives the frame its key for a type, so that a test can tell which has gone.
func (m *mailbox) post(key string, l letter) {
	l.key = key
	l.frame = protocol.Frame{Type: key}
	m.put(l)
}

func (m *mailbox) dueKeys(now time.Time) (keys []string) {
	frames, _ := m.due(now)
	for _, frame := range frames {
		keys = append(keys, frame.Type)
	}
	return keys
}

func TestEachClassKeepsToTheWindow(t *testing.T) {
	m, now := narrowMailbox(), time.Now()
	for i := range 20 {
		m.post(fmt.Sprint("bulk", i), letter{bulk: true})
		m.post(fmt.Sprint("live", i), letter{bulk: true, fleeting: true})
		m.post(fmt.Sprint("urgent", i), letter{})
	}
	assert.Equal(t, []string{"urgent0", "urgent1", "bulk0", "live0", "bulk1", "live1"}, m.dueKeys(now))
	assert.Empty(t, m.dueKeys(now))
	m.ack(protocol.Ack{Sequence: 1})
	assert.Equal(t, []string{"bulk2"}, m.dueKeys(now))
	assert.Equal(t, []string{"live2", "live3"}, m.dueKeys(now.Add(fleetingFlight)))
}

func TestLettersThatAlwaysFailDoNotKeepTheWindow(t *testing.T) {
	m, now := narrowMailbox(), time.Now()
	m.post("bad0", letter{})
	m.post("bad1", letter{})
	for range 5 {
		now = now.Add(slowestResend)
		assert.Len(t, m.dueKeys(now), 2)
	}
	m.post("approval", letter{})
	assert.Equal(t, []string{"approval"}, m.dueKeys(now.Add(firstResend)))
}

func TestALetterThatKeepsChangingKeepsItsTurn(t *testing.T) {
	m := narrowMailbox()
	for _, key := range []string{"busy", "second", "third", "busy"} {
		m.post(key, letter{bulk: true})
	}
	assert.Equal(t, []string{"busy", "second"}, m.dueKeys(time.Now()))
}
