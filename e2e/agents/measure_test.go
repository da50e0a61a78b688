//go:build linux

package agents

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	measuredSessions = 5
	measuredReplies  = 40
)

var pssLine = regexp.MustCompile(`(?m)^Pss:\s+(\d+) kB`)

// ownMiB adds up the proportional memory of our processes, by their subcommand, and as "laptop" all but the gateway.
func (l *laptop) ownMiB() map[string]float64 {
	sizes := map[string]float64{}
	for _, p := range l.processes() {
		if program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", p.id)); program == built+"/agentctl" {
			rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", p.id))
			require.NoError(l.t, err)
			kilobytes, _ := strconv.ParseFloat(string(pssLine.FindSubmatch(rollup)[1]), 64)
			sizes[p.words[1]] += kilobytes / 1024
			if p.words[1] != "serve" {
				sizes["laptop"] += kilobytes / 1024
			}
		}
	}
	return sizes
}

// TestMeasure prints figures for make bench-agents, and judges none.
func TestMeasure(t *testing.T) {
	if os.Getenv("MEASURE") == "" {
		t.Skip("make bench-agents runs this")
	}
	onEach(t, func(t *testing.T, l *laptop) {
		l.awaitNoAgent()
		before := l.ownMiB()
		var th thread
		for range measuredSessions {
			th = l.begin()
		}

		latest := th.watch()
		var delays []time.Duration
		for i := range measuredReplies {
			name, earlier := fmt.Sprint("word", i), latest().Get("messageId").Str
			prompt := th.send("@@silent " + name)
			until(t, "the model has it", func() bool { return slices.Contains(l.heard(""), "@@silent "+name) })
			released := time.Now()
			l.model.Release(name)
			first := latest()
			for ; first.Get("messageId").Str == earlier || first.Get("text").Str != "late"; first = latest() {
				time.Sleep(200 * time.Microsecond) // a later frame would move the time
				require.Less(t, time.Since(released), patience)
			}
			delays = append(delays, first.at.Sub(released))
			prompt.reply()
		}
		slices.Sort(delays)
		after := l.ownMiB()
		each := func(part string) float64 { return (after[part] - before[part]) / measuredSessions }
		fmt.Printf("%s\n  our memory for each live session: %.1f MiB (keeper %.1f, tools %.1f)\n  first word, from the model to a client: median %s, slowest %s\n",
			l.name, each("laptop"), each("keep-agent"), each("mcp"),
			delays[len(delays)/2].Round(100*time.Microsecond), delays[len(delays)-1].Round(100*time.Microsecond))
	}, ownProcess)
}
