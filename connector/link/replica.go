package link

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"agentcontroller/shared/protocol"
)

// progressEvery spaces the changes that only show a running turn's progress.
const progressEvery = time.Second

type held struct {
	record protocol.Record
	digest string
}

// Replica keeps the gateway's projection equal to the machine's records.
//
// Each connection starts by comparing digests. The machine is reported as ready only
// once that is done, since from then on the gateway shows its copy as current.
type Replica struct {
	mailbox *mailbox
	clock   clockwork.Clock

	mu sync.Mutex
	// records has an entry for each kind that a host has listed, and unlisted names the hosts that have not.
	records   map[string]map[string]held
	unlisted  map[string][]string
	workspace *protocol.Workspace
	reported  *protocol.Workspace
	sources   []protocol.ToolSource
	connected bool
	// owed holds the letters that the comparison still waits for.
	owed map[string]bool
}

// Replace gives every record of one kind, but for those of the unlisted hosts, which the gateway keeps.
func (r *Replica) Replace(kind string, records []protocol.Record, unlisted []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.records[kind]
	r.records[kind] = map[string]held{}
	r.unlisted[kind] = unlisted
	for _, record := range records {
		r.records[kind][record.Key] = held{record, record.Digest()}
	}
	// The comparison cannot see a letter that is still on its way, so each is overtaken by a newer one.
	for _, key := range slices.Sorted(maps.Keys(before)) {
		if now := r.records[kind][key]; now.digest != before[key].digest {
			now.record.Kind = kind
			now.record.Key = key
			r.send(now.record, time.Time{})
		}
	}
	r.compare(kind)
	r.report()
}

// Set gives a record that may have changed, or a tombstone, of a kind that Replace has been given.
func (r *Replica) Set(record protocol.Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	known := r.records[record.Kind]
	digest := record.Digest()
	before, existed := known[record.Key]
	switch {
	case before.digest == digest || (record.Gone() && !existed):
		return
	case record.Gone():
		delete(known, record.Key)
	default:
		known[record.Key] = held{record, digest}
	}
	var notBefore time.Time
	if was := before.record.Thread; was != nil && record.Thread != nil && record.Thread.Progressed(*was) {
		if differsOnlyInUsage(before, record) {
			return // it goes with the next change, at the latest with the turn's end
		}
		notBefore = r.clock.Now().Add(progressEvery)
	}
	r.send(record, notBefore)
	r.report()
}

func differsOnlyInUsage(before held, after protocol.Record) bool {
	same := *after.Thread
	same.Usage = before.record.Thread.Usage
	after.Thread = &same
	return after.Digest() == before.digest
}

// Describe says how the hosts are.
func (r *Replica) Describe(workspace protocol.Workspace) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.workspace = &workspace
	r.report()
}

// Offer says which tools the machine has.
func (r *Replica) Offer(sources []protocol.ToolSource) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sources = sources
	r.report()
}

// Workspace returns the latest description, or nil before the first.
func (r *Replica) Workspace() *protocol.Workspace {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.counted()
}

// Records returns the records of these kinds.
func (r *Replica) Records(kinds ...string) (records []protocol.Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, kind := range kinds {
		for _, known := range r.records[kind] {
			records = append(records, known.record)
		}
	}
	return records
}

func (r *Replica) counted() *protocol.Workspace {
	if r.workspace == nil {
		return nil
	}
	workspace := *r.workspace
	workspace.Projects = len(r.records[protocol.KindProject])
	workspace.Threads = len(r.records[protocol.KindThread])
	workspace.ToolSources = r.sources
	return &workspace
}

func (r *Replica) setConnected(connected bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.mailbox.reset()
	r.connected = connected
	r.reported = nil
	r.owed = map[string]bool{}
	r.compare(slices.Sorted(maps.Keys(r.records))...)
	r.report()
}

// compare lists every record of these kinds for the gateway, which asks for what it lacks.
func (r *Replica) compare(kinds ...string) {
	if !r.connected {
		return
	}
	for _, kind := range kinds {
		keys := slices.Sorted(maps.Keys(r.records[kind]))
		after := ""
		for page := 0; page == 0 || len(keys) > 0; page++ {
			snapshot := protocol.Snapshot{Kind: kind, After: after, Unlisted: r.unlisted[kind], Digests: map[string]string{}}
			for _, after = range keys[:min(len(keys), protocol.MaxSnapshotKeys)] {
				snapshot.Digests[after] = r.records[kind][after].digest
			}
			keys = keys[len(snapshot.Digests):]
			if len(keys) > 0 {
				snapshot.Through = after
			}
			key := fmt.Sprint("snapshot/", kind, "/", page)
			r.owed[key] = true
			r.mailbox.put(letter{
				key: key, frame: protocol.NewFrame(protocol.TypeSnapshot, snapshot), bulk: kind != protocol.KindBlocker,
				onAck: func(ack protocol.Ack) { r.settle(key, kind, ack.Missing) },
			})
		}
	}
}

// settle notes that a letter has arrived, and sends the records that its ack asks for.
func (r *Replica) settle(key, kind string, missing []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.owed, key)
	for _, recordKey := range missing {
		if wanted, exists := r.records[kind][recordKey]; exists {
			r.owed[kind+"/"+recordKey] = true
			r.send(wanted.record, time.Time{})
		}
	}
	r.report()
}

func (r *Replica) send(record protocol.Record, notBefore time.Time) {
	if !r.connected {
		return
	}
	key := record.Kind + "/" + record.Key
	r.mailbox.put(letter{
		key: key, frame: protocol.NewFrame(protocol.TypeEvent, record),
		bulk: record.Kind != protocol.KindBlocker && record.Kind != protocol.KindWorkspace, notBefore: notBefore,
		onAck: func(protocol.Ack) { r.settle(key, record.Kind, nil) },
	})
}

func (r *Replica) report() {
	workspace := r.counted()
	if !r.connected || workspace == nil || (workspace.Health == protocol.HealthReady && len(r.owed) > 0) || reflect.DeepEqual(workspace, r.reported) {
		return
	}
	r.reported = workspace
	r.send(protocol.Record{Kind: protocol.KindWorkspace, Workspace: workspace}, time.Time{})
}
