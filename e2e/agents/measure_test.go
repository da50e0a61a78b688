//go:build linux

package agents

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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

// ownMiB adds up the proportional memory of the connector, the keepers and the agents' tool servers.
func (l *laptop) ownMiB() (total float64) {
	for _, p := range l.processes() {
		if program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", p.id)); program == built+"/agentctl" {
			rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", p.id))
			require.NoError(l.t, err)
			kilobytes, _ := strconv.ParseFloat(string(pssLine.FindSubmatch(rollup)[1]), 64)
			total += kilobytes / 1024
		}
	}
	return total
}

// TestMeasure prints figures for make bench-agents, and judges none.
func TestMeasure(t *testing.T) {
	if os.Getenv("MEASURE") == "" {
		t.Skip("make bench-agents runs this")
	}
	beforeConnecting(t, func(t *testing.T, l *laptop) {
		// The gateway runs from a copy, so that it takes no share of the program's pages.
		l.gatewayProgram = filepath.Join(l.home, "agentctl")
		require.NoError(t, exec.Command("cp", filepath.Join(built, "agentctl"), l.gatewayProgram).Run())
		l.connect()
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
		grown := l.ownMiB() - before
		fmt.Printf("%s\n  our memory for each live session: %.1f MiB\n  first word, from the model to a client: median %s, slowest %s\n",
			l.name, grown/measuredSessions,
			delays[len(delays)/2].Round(100*time.Microsecond), delays[len(delays)-1].Round(100*time.Microsecond))
	}, ownProcess)
}
