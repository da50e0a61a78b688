package watched

import (
	"slices"

	"agentcontroller/shared/protocol"
	"agentcontroller/shared/shellrules"
)

// ending is the newest parts of a history, as a watcher without the admin scope may see them.
type ending struct {
	parts []protocol.Entry
	// digests has one for each part, and state is that of them all.
	digests []string
	state   string
}

func endingOf(parts []protocol.Entry) (e ending) {
	for _, part := range shellrules.WithoutSecrets(parts) {
		settled := part
		if part.Streaming { // its growth is shown as text in progress
			settled.Text = ""
			settled.TotalBytes = 0
		}
		e.parts = append(e.parts, part)
		e.digests = append(e.digests, settled.Digest())
	}
	e.state = protocol.Key(e.digests...)
	return e
}

// changesSince returns nil if nothing has changed, or more than a watcher can be told in this way.
func (e ending) changesSince(before ending) *protocol.StepChanges {
	if before.state == "" || before.state == e.state || len(e.parts) == 0 {
		return nil
	}
	from := slices.IndexFunc(before.parts, func(part protocol.Entry) bool { return samePart(part, e.parts[0]) })
	if from < 0 {
		return nil
	}
	kept := before.parts[from:]
	if len(kept) > len(e.parts) || !slices.EqualFunc(kept, e.parts[:len(kept)], samePart) {
		return nil
	}
	changes := &protocol.StepChanges{Since: before.state, Added: e.parts[len(kept):]}
	for i := range kept {
		if e.digests[i] != before.digests[from+i] {
			changes.Changed = append(changes.Changed, e.parts[i])
		}
	}
	if slices.ContainsFunc(slices.Concat(changes.Changed, changes.Added), needsReading) {
		return nil
	}
	return changes
}

func samePart(a, b protocol.Entry) bool { return a.ID == b.ID && a.Offset == b.Offset }

// needsReading reports a part of a long entry, or one of which some watchers may see more.
func needsReading(part protocol.Entry) bool { return part.Secret || len(part.Text) != part.TotalBytes }
