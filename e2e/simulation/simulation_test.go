package simulation

import (
	"crypto/rand"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 200, "how many seeds to run")
	tracing   = flag.Bool("story", false, "print each request, frame, fault and log line")
)

// outcomes must each be reached, or the checks on them would pass for want of cases.
var outcomes = []string{
	"agent_prompt completed", "agent_prompt failed", "agent_prompt cancelled", "session_control completed", "terminal_input completed",
	"hold yes", "hold no", "approval yes", "approval no", "question yes", "question no", "tool approval yes", "tool approval no", "tool ran",
	"recording sent", "recording failed", "macro completed", "macro rejected", "continuation completed",
	"occurrence schedule completed", "occurrence schedule missed", "occurrence catch_up completed", "occurrence manual completed",
	"rule answered accept", "rule answered decline", "rule lost to a person", "limit continued",
	"gateway.approval_required", "provider.approval_required", "user_input.required", "tool.approval_required", "job.approval_required",
	"claude-code completed", "codex-cli completed", "helper completed",
	"own prompt failed turn_failed", "own prompt cancelled interrupted", "own prompt unknown outcome_unknown",
	"steer T3 joined", "steer T3 queued", "terminal answered by its hook", "terminal answered by its keyboard",
	"job succeeded", "job failed", "job rejected", "push sent", "push suppressed", "tap accept", "tap decline", "assignment succeeded",
}

// rareOutcomes are required only of a long run, since any change to the product gives each seed another history.
var rareOutcomes = []string{
	"steer claude-code joined", "steer codex-cli joined", "steer helper queued", "answer to a terminal failed answered_in_terminal",
	"job cancelled", "job unknown", "assignment failed", "assignment rolled_back", "rollout cancelled", "rollout completed", "rollout rolled_back",
	"git commit completed", "git merge completed", "git push completed", "git restore completed",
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
		for _, v := range got.violations {
			t.Errorf("seed %d: %s\n%s", seed, v.broken, v.how)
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
	expected := outcomes
	if *seeds >= 2000 {
		expected = slices.Concat(outcomes, rareOutcomes)
	}
	for _, outcome := range expected {
		assert.Positive(t, seen[outcome], "no history had this outcome: %s", outcome)
	}
}

// Go's scheduler and select are not seeded, so two goroutines may swap. That must change the luck of neither.
func TestASeedReplaysEachThingsLuckInAnyOrder(t *testing.T) {
	type luck struct {
		weather map[string]float64
		rolls   map[string][]float64
		ids     []string
	}
	draw := func(seed uint64, things ...string) (got luck) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			h := newHistory(t, seed, guard{})
			got = luck{weather: h.weather, rolls: map[string][]float64{}}
			synctest.Test(t, func(*testing.T) {
				for _, thing := range things {
					got.rolls[thing] = append(got.rolls[thing], h.dice(thing).fraction())
				}
				got.ids = []string{rand.Text(), uuid.Must(uuid.NewV7()).String()}
			})
		})
		return got
	}
	first, other := draw(1, "frame", "frame", "tick"), draw(2, "frame", "frame", "tick")
	assert.Equal(t, first, draw(1, "tick", "frame", "frame"))
	assert.NotEqual(t, first.rolls["frame"][0], first.rolls["frame"][1])
	assert.NotEqual(t, first.weather, other.weather)
	assert.NotEqual(t, first.rolls, other.rolls)
	assert.NotEqual(t, first.ids, other.ids)
}
