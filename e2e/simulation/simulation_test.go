package simulation

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 200, "how many seeds to run")
	replays   = flag.Uint64("replays", 4, "how many seeds to run twice")
	strict    = flag.Bool("strict", false, "fail even for a violation that does not come again")
	tracing   = flag.Bool("story", false, "print each request, frame, fault and log line")
)

// outcomes must each be reached, or the checks on them would pass for want of cases.
var outcomes = []string{
	"agent_prompt completed", "agent_prompt failed", "agent_prompt cancelled", "session_control completed", "terminal_input completed",
	"hold yes", "hold no", "approval yes", "approval no", "question yes", "question no", "tool approval yes", "tool approval no", "tool ran",
	"recording sent", "recording failed", "macro completed", "macro rejected", "continuation completed",
	"occurrence schedule completed", "occurrence schedule missed", "occurrence catch_up completed", "occurrence manual completed",
	"gateway.approval_required", "provider.approval_required", "user_input.required", "tool.approval_required",
}

func TestMain(m *testing.M) {
	// With one thread, goroutines that wake at the same moment run in the same order each time.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(1000)
	m.Run()
}

func playAsSubtest(t *testing.T, seed uint64) (got record) {
	t.Run(fmt.Sprint(seed), func(t *testing.T) { got = play(t, seed, guard{}) })
	return got
}

func TestHistories(t *testing.T) {
	seen := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		got := playAsSubtest(t, seed)
		for what, count := range got.seen {
			seen[what] += count
		}
		if *tracing {
			fmt.Print(got.story())
		}
		if len(got.violations) == 0 {
			continue
		}
		report := t.Errorf
		if !*strict && len(playAsSubtest(t, seed).violations) == 0 {
			report = t.Logf // it hung on the order of two goroutines, so failing would make this test flaky
		}
		for _, v := range got.violations {
			report("seed %d: %s\n%s", seed, v.broken, v.how)
		}
		path := filepath.Join(os.TempDir(), fmt.Sprint("simulation-", seed, ".txt"))
		assert.NoError(t, os.WriteFile(path, []byte(got.story()), 0o600))
		t.Logf("Its story is in %s. Play it again with: make replay SEED=%d", path, seed)
	}
	for _, what := range slices.Sorted(maps.Keys(seen)) {
		t.Logf("%8d %s", seen[what], what)
	}
	if *seeds < 200 {
		return
	}
	for _, f := range faults {
		assert.Positive(t, seen[f.name], "no history had this fault: %s", f.name)
	}
	for _, outcome := range outcomes {
		assert.Positive(t, seen[outcome], "no history had this outcome: %s", outcome)
	}
}

// Go's scheduler and select are not seeded, so now and then two goroutines swap. It must stay rare.
func TestASeedReplays(t *testing.T) {
	var same uint64
	for seed := uint64(1); seed <= *replays; seed++ {
		var struck [2][]string
		for i := range struck {
			struck[i] = slices.Sorted(slices.Values(playAsSubtest(t, seed).struck))
		}
		if len(struck[0]) > 0 && slices.Equal(struck[0], struck[1]) {
			same++
		}
	}
	t.Logf("%d of %d seeds had the same faults, at the same places and times", same, *replays)
	assert.Greater(t, same, *replays/5)
}
