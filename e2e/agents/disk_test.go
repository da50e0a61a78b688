//go:build linux

package agents

import (
	"net/url"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// mountSmallDisk puts the state folder on a disk that only this test's processes see.
func (l *laptop) mountSmallDisk() {
	require.NoError(l.t, os.MkdirAll(l.stateDir(), 0o700))
	sharing := filepath.Join(l.stateDir(), "sharing.json")
	added, _ := os.ReadFile(sharing) // only an agent that is added has put one there
	if !isolated || syscall.Mount("small", l.stateDir(), "tmpfs", 0, "size=24m,mode=0700") != nil {
		require.Empty(l.t, os.Getenv("CI_TOOLS"), "a full disk needs a mount namespace")
		l.t.Skip("a full disk needs a mount namespace")
	}
	l.t.Cleanup(func() { assert.NoError(l.t, syscall.Unmount(l.stateDir(), syscall.MNT_DETACH)) })
	if added != nil {
		l.write(sharing, string(added))
	}
}

func (l *laptop) fillDisk() (makeRoom func()) {
	filler := filepath.Join(l.stateDir(), "filler")
	require.ErrorIs(l.t, os.WriteFile(filler, make([]byte, 24<<20), 0o600), syscall.ENOSPC)
	return func() { require.NoError(l.t, os.Remove(filler)) }
}

// useUpJournal sends commands that change nothing, until the pages that the journal had to spare are surely gone.
func (th thread) useUpJournal() {
	for range 150 {
		th.intend(object{"type": "session_control", "action": "interrupt", "turnId": "another"}).reaches("completed")
	}
}

func (l *laptop) awaitFailure(reason string) {
	l.t.Helper()
	until(l.t, "the machine's failure is "+reason, func() bool {
		return l.get("/v1/t3/environments").Get("environments.0.health.failureReason").Str == reason
	})
}

func TestAnAnswerThatAFullDiskCannotHoldGivesItsCardBack(t *testing.T) {
	beforeConnecting(t, func(t *testing.T, l *laptop) {
		l.mountSmallDisk()
		l.connect()
		th, asking := l.launch(l.runs("touch a.txt"))
		card := l.card()
		makeRoom := l.fillDisk()
		th.useUpJournal()

		answer := l.accepted(l.post(th.route("/approvals/"+url.PathEscape(card.Get("id").Str)), with(object{"decision": "accept"})))
		assert.Contains(t, answer.reaches("failed").Get("reason").Str, "disk")
		assert.Equal(t, card.Get("id").Str, l.card().Get("id").Str)
		waiting := th.send(l.says("later"), object{"deliverWithinSeconds": 3600})
		l.awaitFailure("disk_full")
		assert.Contains(t, l.get("/v1/t3/environments").Get("environments.0.health.lastError").Str, "disk")
		assert.Len(t, l.get("/v1/notifications").Get(`notifications.#(kind=="connector.disk_full")#`).Array(), 1)
		l.connector.Prints(`disk .*is full`)
		l.start("doctor").Exits(1).Prints(`FAIL +disk .*is full`)
		l.start("status").Exits(1).Prints(`disk .*is full`)

		makeRoom()
		l.awaitFailure("")
		l.connector.Prints(`room again`)
		l.start("status").Exits(0)
		l.start("doctor").Prints(`ok +disk`)
		th.decide(card, "accept")
		asking.reaches("completed")
		assert.Contains(t, waiting.reply(), "later")
		assert.Equal(t, "failed", answer.read().Get("status").Str)
	})
}

func TestAFullDiskDoesNotKeepTheOwnerFromStoppingAnAgent(t *testing.T) {
	beforeConnecting(t, func(_ *testing.T, l *laptop) {
		l.mountSmallDisk()
		l.connect()
		th, asking := l.launch(l.runs("touch a.txt"))
		l.card()
		makeRoom := l.fillDisk()
		th.useUpJournal()

		stop := th.control("stop")
		l.awaitNoCard()
		if l.has(ownProcess) {
			l.awaitNoAgent()
		} else {
			asking.reaches("cancelled")
		}
		makeRoom()
		stop.reaches("completed")
		asking.reaches("cancelled")
	})
}

func TestATurnOutlastsAFullDisk(t *testing.T) {
	beforeConnecting(t, func(t *testing.T, l *laptop) {
		l.mountSmallDisk()
		l.connect()
		th, working := l.launch(l.runs("until ls go; do sleep 0.1; done; touch printed; seq 5000"))
		th.decide(l.card(), "accept")
		makeRoom := l.fillDisk()
		l.write(l.inProject("go"), "")
		until(t, "the command has printed", func() bool {
			_, err := os.Stat(l.inProject("printed"))
			return err == nil
		})
		l.awaitFailure("disk_full")

		makeRoom()
		working.reaches("completed")
	}, ownProcess)
}
