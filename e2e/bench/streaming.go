package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"

	"agentcontroller/connector/t3/sim"
)

// measureStreaming counts the table's commits, of any kind, in the middle of a reply that nobody watches.
func (b *bench) measureStreaming(t3 *sim.Server, prompted <-chan time.Time, tablePath string) {
	const seconds = 10
	idle := b.commits(tablePath)
	t3.Type(sim.FullAccessThread, "STREAM ECHO "+strings.Repeat("word ", 1000))
	<-prompted
	time.Sleep(2 * time.Second)
	before := b.commits(tablePath)
	if before == idle {
		panic("the turn's start was not counted as a write")
	}
	time.Sleep(seconds * time.Second)
	fmt.Printf("%-44s %6.2f /s %16d /s\n", "table writes as an unwatched reply streams", float64(b.commits(tablePath)-before)/seconds, 1)
}

// commits reads a copy, since the gateway has the file locked.
func (b *bench) commits(tablePath string) int {
	path := filepath.Join(b.dir, "copy.db")
	must(0, os.WriteFile(path, must(os.ReadFile(tablePath)), 0o600))
	db := must(bolt.Open(path, 0o600, &bolt.Options{ReadOnly: true}))
	defer db.Close()
	tx := must(db.Begin(false))
	defer func() { must(0, tx.Rollback()) }()
	return tx.ID()
}
