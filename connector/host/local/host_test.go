//go:build unix

package local_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local"
	"agentcontroller/connector/host/local/roster"
	"agentcontroller/connector/sharing"
	"agentcontroller/shared/protocol"
)

func TestAnAgentEndsAfterTenIdleMinutesUnlessItHasBackgroundWork(t *testing.T) {
	r := newRig(t)
	r.end(r.send("hello"))
	r.clock.Advance(9 * time.Minute)
	r.end(r.send("subtask running"))
	r.clock.Advance(time.Hour)
	r.end(r.send("subtask completed"))
	assert.EqualValues(t, 1, r.driver.starts.Load())

	r.clock.Advance(10 * time.Minute)
	r.awaitNoProcess()
	assert.Equal(t, "again", r.end(r.send("again")).Reply.Text)
	assert.EqualValues(t, 2, r.driver.starts.Load())
}

func TestAPromptWhoseAgentEndedWithoutAWordGoesByTheAgentsHistory(t *testing.T) {
	for name, test := range map[string]struct {
		landing host.Landing
		status  string
		heard   int
	}{
		"it has it":      {host.Landed, "failed", 1},
		"it lacks it":    {host.NotLanded, "completed", 2},
		"it cannot tell": {host.CannotTell, "unknown", 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.driver.landing = test.landing
			r.end(r.send("hello"))
			doubtful, next := r.send("vanish"), r.send("next")
			assert.Equal(t, test.status, r.end(doubtful).Status)
			assert.Equal(t, "completed", r.end(next).Status)
			assert.Equal(t, test.heard, r.timesHeard("vanish"))
		})
	}
}

func TestAPromptThatHasEndedUntakenIsNotReportedAsWithItsAgent(t *testing.T) {
	r := newRig(t)
	r.driver.landing = host.CannotTell
	for text, waiting := range map[string]bool{"hello": false, "vanish": true} {
		op := r.send(text)
		r.end(op)
		_, outcome, err := r.Take(op).Landed(t.Context())
		require.NoError(t, err)
		assert.Equal(t, waiting, outcome.Waiting, text)
	}
}

func TestAnAgentThatCannotStartFailsItsPromptWithTheCause(t *testing.T) {
	r := newRig(t)
	r.driver.landing = host.NotLanded
	fate := r.end(r.send("vanish"))
	assert.Equal(t, "agent_start_failed", fate.Code)
	assert.Contains(t, fate.Detail, "exit status 7")

	r.driver.neverReady = true
	slow := r.send("hello")
	r.clock.Advance(2 * time.Minute)
	assert.Contains(t, r.end(slow).Detail, "was not ready")
	r.awaitNoProcess()

	// A link in the folder's place leads to one that was never shared.
	require.NoError(t, os.RemoveAll(r.folder))
	require.NoError(t, os.Symlink(t.TempDir(), r.folder))
	assert.Contains(t, r.end(r.send("hello")).Detail, "moved or deleted")
}

func TestAPromptThatItsAgentNeverTakesEndsAndFreesTheQueue(t *testing.T) {
	for name, test := range map[string]struct {
		landing host.Landing
		status  string
	}{
		"it has it":      {host.Landed, "failed"},
		"it lacks it":    {host.NotLanded, "failed"},
		"it cannot tell": {host.CannotTell, "unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.driver.landing = test.landing
			ignored := r.send("ignore")
			require.Eventually(t, func() bool { return r.timesHeard("ignore") == 1 }, time.Minute, 5*time.Millisecond)
			next := r.send("next")
			r.clock.Advance(10 * time.Minute)

			fate := r.end(ignored)
			assert.Equal(t, test.status, fate.Status)
			assert.Contains(t, fate.Detail, "did not start on a prompt within 10 minutes")
			assert.Equal(t, "completed", r.end(next).Status)
			assert.Equal(t, 1, r.timesHeard("ignore"))
		})
	}
}

func TestAnAgentThatIgnoresAnInterruptIsKilled(t *testing.T) {
	r := newRig(t)
	hanging := r.send("hang")
	r.awaitStart(hanging)
	next := r.send("next")
	interrupting := make(chan protocol.Outcome)
	go func() {
		outcome, _ := r.Take(&host.Operation{Method: protocol.MethodInterrupt, ThreadID: threadID, Once: straight{}}).Do(t.Context())
		interrupting <- outcome
	}()
	// The settings' ticker, the agent's time to obey, and the interrupt's own wait.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	require.NoError(t, r.clock.BlockUntilContext(ctx, 3))
	r.clock.Advance(5 * time.Second)
	assert.Equal(t, "completed", (<-interrupting).Status)
	assert.Equal(t, "interrupted", r.end(hanging).Code)
	assert.Equal(t, "completed", r.end(next).Status)
}

func TestClosingEndsAnIdleAgentAndLeavesABusyOne(t *testing.T) {
	r := newRig(t)
	first := r.send("hello")
	r.end(first)
	r.stop()
	r.open()
	r.awaitNoProcess()

	hanging := r.send("hang")
	r.awaitStart(hanging)
	r.stop()
	r.open()
	for op, want := range map[*host.Operation]host.Landing{first: host.Landed, hanging: host.Landed, {ID: "other", Method: "prompt", ThreadID: threadID}: host.NotLanded} {
		landing, _, err := r.Take(op).Landed(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, landing)
	}
	assert.Empty(t, r.follow(hanging, func(host.Fate) bool { return true }).Status)
	assert.True(t, r.hasProcess())
	assert.Equal(t, 1, r.timesHeard("hang"))
}

func TestTakingBackFullAccessEndsAnAgentThatHasIt(t *testing.T) {
	r := newRig(t)
	r.allow(func(s *sharing.Settings) { s.AllowFullAccess = true })
	r.end(r.send("hello"))
	_, outcome := r.do(protocol.MethodSettings, protocol.Payload{Settings: protocol.Settings{RuntimeMode: "full-access"}})
	require.Equal(t, "completed", outcome.Status)
	hanging := r.send("hang")
	r.awaitStart(hanging)
	queued := r.send("queued")

	r.allow(func(s *sharing.Settings) { s.AllowFullAccess = false })
	_, outcome = r.do(protocol.MethodPrompt, protocol.Payload{Text: "more", RuntimeMode: protocol.ModeKeep})
	assert.Equal(t, "full_access_not_allowed", outcome.Code)
	assert.Contains(t, r.end(hanging).Detail, "--allow-full-access")
	assert.Equal(t, "full_access_not_allowed", r.end(queued).Code)
	assert.Zero(t, r.timesHeard("queued"))
}

func TestAPromptThatHasWaitedADayDoesNotRun(t *testing.T) {
	r := newRig(t)
	r.awaitStart(r.send("hang"))
	stale := r.send("stale")
	r.clock.Advance(25 * time.Hour)
	r.stop()
	require.NoError(t, os.RemoveAll(filepath.Join(r.config.Dir, "runs"))) // its keeper then ends by itself
	r.open()
	assert.Equal(t, "request_deadline", r.end(stale).Code)
	assert.Zero(t, r.timesHeard("stale"))
}

func TestALongHistoryAndOutputComeWholeInPages(t *testing.T) {
	r := newRig(t)
	var want strings.Builder
	for i := range 12 {
		text := fmt.Sprint(i, " ", strings.Repeat("字", i*i*300))
		r.end(r.send(text))
		want.WriteString(text + text)
	}
	for _, limit := range []int{1, 7, 100} {
		got := ""
		for cursor, more := "", true; more; more = cursor != "" {
			page, err := r.History(t.Context(), threadID, cursor, limit)
			require.NoError(t, err)
			require.Less(t, protocol.Size(page), protocol.MaxPageBytes+1000)
			var texts strings.Builder
			for _, entry := range page.Entries {
				texts.WriteString(entry.Text)
			}
			got, cursor = texts.String()+got, page.NextCursor
		}
		assert.True(t, got == want.String(), "with a limit of %d", limit)
	}
	_, err := r.History(t.Context(), threadID, "nothing.0", 1)
	assert.ErrorIs(t, err, host.ErrBadCursor)

	r.end(r.send("print 字"))
	output := ""
	for cursor, more := "", true; more; more = cursor != "" {
		page, err := r.Output(t.Context(), threadID, "step", cursor)
		require.NoError(t, err)
		output, cursor = output+page.Text, page.NextCursor
	}
	assert.True(t, output == strings.Repeat("字", (1<<20-7)/3)+"the end", "the last MiB is kept, from a whole character")
}

func TestThreadsOfANewerReleaseAreRefusedUntouched(t *testing.T) {
	r := newRig(t)
	r.stop()
	path := filepath.Join(r.config.Dir, "threads.db")
	db, err := bolt.Open(path, 0o600, nil)
	require.NoError(t, err)
	require.NoError(t, db.Update(func(tx *bolt.Tx) error { return tx.Bucket([]byte("meta")).Put([]byte("format"), []byte("99")) }))
	require.NoError(t, db.Close())
	before, err := os.ReadFile(path)
	require.NoError(t, err)

	_, err = local.Open(r.config)
	assert.ErrorContains(t, err, "run a newer agentctl")
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, before, after)
}

// overtaken is an executor on which something else happens between an operation's checks and its step.
type overtaken struct {
	straight
	meanwhile func()
}

func (o overtaken) Begin(_ func(*host.Notes), step func() error) error {
	o.meanwhile()
	return step()
}

func TestAPromptDoesNotRunOnAThreadThatHasJustBeenHidden(t *testing.T) {
	for name, hide := range map[string]func(*rig){
		"archived": func(r *rig) { r.do(protocol.MethodArchive, protocol.Payload{}) },
		"unshared": func(r *rig) {
			r.allow(func(s *sharing.Settings) { s.Projects = nil })
			_, err := r.Take(&host.Operation{ThreadID: threadID}).Do(r.t.Context()) // any operation reads the settings
			require.ErrorIs(r.t, err, host.ErrNoThread)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.end(r.send("hello"))
			late := &host.Operation{
				ID: "late", Method: protocol.MethodPrompt, ThreadID: threadID, Payload: protocol.Payload{Text: "late"},
				Once: overtaken{meanwhile: func() { hide(r) }},
			}
			_, err := r.Take(late).Do(t.Context())
			assert.ErrorIs(t, err, host.ErrNoThread)
		})
	}
}

func TestSettingsWaitForATurnThatHasJustBegun(t *testing.T) {
	r := newRig(t)
	r.allow(func(s *sharing.Settings) { s.AllowFullAccess = true })
	r.end(r.send("hello"))
	change := &host.Operation{
		Method: protocol.MethodSettings, ThreadID: threadID, Payload: protocol.Payload{Settings: protocol.Settings{RuntimeMode: "full-access"}},
		Once: overtaken{meanwhile: func() { r.awaitStart(r.send("hang")) }},
	}
	_, err := r.Take(change).Do(t.Context())
	assert.ErrorIs(t, err, host.ErrAgain)
}

func TestAStopThatIsRepeatedAfterACrashSparesLaterPrompts(t *testing.T) {
	r := newRig(t)
	r.awaitStart(r.send("hang"))
	stop, _ := r.do(protocol.MethodStop, protocol.Payload{})
	r.stop()
	r.open()
	later := r.send("hang")
	r.awaitStart(later)

	outcome, err := r.Take(stop).Do(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "completed", outcome.Status)
	assert.Empty(t, r.follow(later, func(host.Fate) bool { return true }).Status)
}

func TestACommandThatAStopKillsIsInterrupted(t *testing.T) {
	r := newRig(t)
	r.awaitStart(r.send("run make"))
	r.do(protocol.MethodStop, protocol.Payload{})
	page, err := r.History(t.Context(), threadID, "", 1)
	require.NoError(t, err)
	assert.Equal(t, "interrupted", page.Entries[0].Status)
	assert.Nil(t, page.Entries[0].ExitCode)
}

// silentDriver never answers about itself.
type silentDriver struct{ *echoDriver }

func (silentDriver) ID() string { return "silent" }

func (silentDriver) Probe(ctx context.Context) protocol.Provider {
	<-ctx.Done()
	return protocol.Provider{}
}

func TestASlowAgentDoesNotKeepANewMachineOutOfReach(t *testing.T) {
	r := newRig(t, silentDriver{&echoDriver{}})
	select {
	case <-r.ready:
	case <-time.After(roster.ProbeTimeout / 2):
		require.Fail(t, "the host waits for an agent that is not its default")
	}
}
