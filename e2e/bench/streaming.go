package main

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"agentcontroller/connector/host/t3/sim"
)

// measureStreaming counts the items written, of any kind, in the middle of a reply that nobody watches.
func (b *bench) measureStreaming() {
	const seconds = 10
	m := b.startMetered("streaming")
	defer m.stop()
	defer b.stopAll()
	t3 := b.startT3("streaming-t3")
	defer t3.stop()
	owner := m.signUp("streaming")
	code := owner.call(http.MethodPost, "/v1/t3/connect-sessions", "{}").Get("code").String()
	connector := b.command("streaming-laptop", append([]string{"connect", "--server", m.url, "--code", code}, t3.flags...)...)
	b.processes = append(b.processes, must(connector, connector.Start()))
	time.Sleep(idleFor)
	m.rest()
	t3.Type(sim.FullAccessThread, "STREAM ECHO "+strings.Repeat("word ", 1000))
	<-t3.prompted
	time.Sleep(2 * time.Second)
	if m.writes.Swap(0) == 0 {
		panic("the turn's start was not counted as a write")
	}
	time.Sleep(seconds * time.Second)
	fmt.Printf("%-44s %6.2f /s %16d /s\n", "table writes as an unwatched reply streams", float64(m.writes.Load())/seconds, 1)
}
