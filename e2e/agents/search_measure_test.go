//go:build linux

package agents

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	searchedSessions = 50
	wordsPerMessage  = 60
	measuredSearches = 21
)

// writeTalk fills sessions with messages whose words are as unevenly common as a language's. "worda" is in nearly every one.
func (l *laptop) writeTalk(messages int) {
	random := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 1, 50_000)
	for session := range searchedSessions {
		var rows strings.Builder
		for i := range messages / searchedSessions {
			words := []string{fmt.Sprint("only", session, "x", i)}
			for range wordsPerMessage - 1 {
				rank := random.Uint64()
				words = append(words, "word"+string(rune('a'+rank%26))+strings.TrimPrefix(strconv.FormatUint(rank/26, 36), "0"))
			}
			at := time.Now().Add(-time.Duration(session+2)*time.Hour + time.Duration(i)*time.Second).UTC().Format(time.RFC3339Nano)
			fmt.Fprintf(&rows, `{"type":%q,"message":{"content":%q},"uuid":"%d-%d","timestamp":%q,"entrypoint":"cli","cwd":%q}`+"\n",
				[]string{"user", "assistant"}[i%2], strings.Join(words, " "), session, i, at, l.project)
		}
		l.write(l.pastFile(session), rows.String())
	}
}

// TestMeasureSearch prints figures for make bench-agents, and judges none.
func TestMeasureSearch(t *testing.T) {
	if os.Getenv("MEASURE") == "" {
		t.Skip("make bench-agents runs this")
	}
	for _, messages := range []int{10_000, 100_000} {
		t.Run(fmt.Sprint(messages), func(t *testing.T) {
			l := only(t, claudeFiles)
			l.writeTalk(messages)
			l.connect()
			until(t, "all are listed", func() bool { return len(l.snapshot().Get("threads").Array()) == searchedSessions })
			began := time.Now()
			l.search("worda")
			fmt.Printf("Search of %d messages: indexed in %.1f s\n", messages, time.Since(began).Seconds())
			for _, typed := range []string{"only7x123", "wordq", "wordz1", "worda", "worda wordb", "only7x123 worda", "w", "word"} {
				var times []time.Duration
				for range measuredSearches {
					began := time.Now()
					found := l.get("/v1/search?q=" + url.QueryEscape(typed))
					times = append(times, time.Since(began).Round(100*time.Microsecond))
					require.NotEmpty(t, found.Get("hits").Array())
				}
				slices.Sort(times)
				fmt.Printf("  %-18q median %v, slowest %v\n", typed, times[len(times)/2], times[len(times)-1])
			}
			index, err := os.Stat(l.indexPath())
			require.NoError(t, err)
			fmt.Printf("  index %d MiB, gateway and connector %.0f MiB\n", index.Size()>>20, l.ownMiB())
		})
	}
}

var peakLine = regexp.MustCompile(`(?m)^VmHWM:\s+(\d+) kB`)

// TestMeasureSearchOfALongSession is as TestMeasureSearch.
func TestMeasureSearchOfALongSession(t *testing.T) {
	if os.Getenv("MEASURE") == "" {
		t.Skip("make bench-agents runs this")
	}
	l := only(t, claudeFiles)
	l.writePastSessions(1, 500<<20)
	l.connect()
	l.titled("session 0")
	before := l.peakMiB(l.connector)
	began := time.Now()
	require.Len(t, l.search("25 reply").Array(), 1)
	fmt.Printf(
		"A session of 500 MiB: indexed in %.1f s, the connector's peak memory from %d to %d MiB\n",
		time.Since(began).Seconds(),
		before,
		l.peakMiB(l.connector),
	)
}
