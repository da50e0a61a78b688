//go:build linux

package agents

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/processtest"
)

// figures is a table that has the same measures at several sizes. It is printed when its test ends, and judges none.
type figures struct {
	names []string
	cells map[string][]string
}

func newFigures(t *testing.T) *figures {
	if os.Getenv("MEASURE") == "" {
		t.Skip("make bench-agents runs this")
	}
	f := &figures{cells: map[string][]string{}}
	t.Cleanup(func() {
		fmt.Println("\nMedian time, and in brackets the mean processor time of the gateway, the connector, their Git and the command line")
		out := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
		for _, name := range f.names {
			fmt.Fprintf(out, "%s\t%s\n", name, strings.Join(f.cells[name], "\t"))
		}
		require.NoError(t, out.Flush())
	})
	return f
}

func (f *figures) note(name, format string, values ...any) {
	if f.cells[name] == nil {
		f.names = append(f.names, name)
	}
	f.cells[name] = append(f.cells[name], fmt.Sprintf(format, values...))
}

// inTurn runs a subtest to its end, though its laptop makes it parallel, so that columns come in order.
func inTurn(t *testing.T, name string, test func(t *testing.T)) {
	t.Run(name, func(t *testing.T) { t.Run("alone", test) })
}

// stopwatch fills one column.
type stopwatch struct {
	*figures
	l *laptop
}

const (
	measuredRuns = 9
	// enoughTime ends the runs of something slow early.
	enoughTime = time.Second
)

func (s stopwatch) often(name string, timed func()) { s.prepared(name, func() {}, timed) }

func (s stopwatch) once(name string, timed func()) { s.run(name, 1, func() {}, timed) }

func (s stopwatch) prepared(name string, prepare, timed func()) {
	s.run(name, measuredRuns, prepare, timed)
}

func (s stopwatch) run(name string, runs int, prepare, timed func()) {
	var times []time.Duration
	var processor time.Duration
	for first := time.Now(); len(times) < runs && time.Since(first) < enoughTime; {
		prepare()
		before, began := s.l.processorTime(), time.Now()
		timed()
		times = append(times, time.Since(began))
		processor += s.l.processorTime() - before
	}
	slices.Sort(times)
	s.note(name, "%.1f ms (%.0f)", times[len(times)/2].Seconds()*1000, processor.Seconds()*1000/float64(len(times)))
}

func (s stopwatch) notePeaks() {
	s.note("peak memory of the connector, and the gateway", "%d, %d MiB", s.l.peakMiB(s.l.connector), s.l.peakMiB(s.l.gateway))
}

func (l *laptop) peakMiB(of *processtest.Process) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", of.Cmd.Process.Pid))
	require.NoError(l.t, err)
	kilobytes, _ := strconv.Atoi(string(peakLine.FindSubmatch(status)[1]))
	return kilobytes >> 10
}

// processorTime counts a child once it has ended: the connector's Git, and the test's own runs of the command line.
func (l *laptop) processorTime() time.Duration {
	const tick = 10 * time.Millisecond
	var children syscall.Rusage
	require.NoError(l.t, syscall.Getrusage(syscall.RUSAGE_CHILDREN, &children))
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", l.connector.Cmd.Process.Pid))
	require.NoError(l.t, err)
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	user, _ := strconv.Atoi(fields[13])
	system, _ := strconv.Atoi(fields[14])
	return time.Duration(children.Utime.Nano()+children.Stime.Nano()) + time.Duration(user+system)*tick + ranFor(l.connector) + ranFor(l.gateway)
}

// soon is reaches("completed"), without the pauses that would round a figure up.
func (c command) soon() {
	for pause := time.Millisecond; ; pause += pause / 20 {
		if status := c.read().Get("status").Str; status != "queued" && status != "dispatched" {
			c.reaches("completed")
			return
		}
		time.Sleep(pause)
	}
}
