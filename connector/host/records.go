package host

import (
	"encoding/json"

	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/clip"
)

// How much of a host's text a record carries, in bytes as encoded.
const (
	MaxNameBytes    = 1000
	MaxErrorBytes   = 2000
	MaxPreviewBytes = 6 << 10
	maxDetailBytes  = 256 << 10
	maxBlockerBytes = 768 << 10

	maxCatalogueBytes = 128 << 10
)

// maxListed bounds the providers, and in a large catalogue the models of each.
const maxListed = 50

// Start returns as much of a text as fits a limit.
func Start(text string, limit int) string {
	text, _ = clip.JSON(text, limit)
	return text
}

// LastError is a session's error, or nil.
func LastError(text string) *string {
	if text == "" {
		return nil
	}
	return new(Start(text, MaxErrorBytes))
}

// Reply returns the start of an agent's message.
func Reply(id, whole, createdAt string, limit int) *protocol.Reply {
	// This runs at every event, so it must not measure all of a huge message.
	text, cut := clip.JSON(whole[:min(len(whole), 2*limit)], limit)
	return &protocol.Reply{MessageID: id, Text: text, Truncated: cut, FollowUps: followUps(whole), CreatedAt: createdAt}
}

// followUps reads the last usable marker. It comes at a reply's end, which a record does not carry.
func followUps(reply string) (ids []string) {
	const searchedBytes = 2048
	for _, match := range protocol.FollowUpMarker().FindAllStringSubmatch(reply[max(len(reply)-searchedBytes, 0):], -1) {
		if listed := []string{}; json.Unmarshal([]byte(match[1]), &listed) == nil {
			ids = listed
		}
	}
	return ids
}

// Tidy fills in what an agent may leave out of a blocker, and bounds it.
func Tidy(b protocol.Blocker) protocol.Blocker {
	b.Summary = Start(b.Summary, MaxErrorBytes)
	var detailCut, diffCut bool
	b.Detail, detailCut = clip.JSON(b.Detail, maxDetailBytes)
	b.Diff, diffCut = clip.JSON(b.Diff, maxDetailBytes)
	b.Truncated = b.Truncated || detailCut || diffCut
	questions := make([]protocol.Question, len(b.Questions))
	for i, q := range b.Questions {
		if q.ID == "" {
			q.ID = q.Question
		}
		q.Options = append([]protocol.Option{}, q.Options...)
		questions[i] = q
	}
	b.Questions = questions
	if protocol.Size(b) > maxBlockerBytes {
		b.Questions = nil
		b.Truncated = true
	}
	return b
}

// CountBlockers sets a thread's numbers of open approvals and questions.
func CountBlockers(thread *protocol.Thread, blockers []protocol.Blocker) {
	thread.PendingApprovals = 0
	thread.PendingUserInput = 0
	for _, blocker := range blockers {
		if blocker.Kind == protocol.BlockerQuestion {
			thread.PendingUserInput++
		} else {
			thread.PendingApprovals++
		}
	}
}

// ProjectRecord wraps a project.
func ProjectRecord(project protocol.Project) protocol.Record {
	return protocol.Record{Kind: protocol.KindProject, Key: protocol.Key(project.ID), Project: &project}
}

// ThreadRecords returns a thread's blockers, and then the thread.
func ThreadRecords(thread protocol.Thread, blockers []protocol.Blocker) (records []protocol.Record) {
	for _, blocker := range blockers {
		records = append(records, protocol.Record{Kind: protocol.KindBlocker, Key: protocol.Key(thread.ID, blocker.RequestID), Blocker: &blocker})
	}
	return append(records, protocol.Record{Kind: protocol.KindThread, Key: protocol.Key(thread.ID), Thread: &thread})
}

// ThreadTombstone says that a thread has gone.
func ThreadTombstone(id string) protocol.Record {
	return protocol.Record{Kind: protocol.KindThread, Key: protocol.Key(id)}
}

// BlockerTombstone says that a request has closed, and whether that was by its answer.
func BlockerTombstone(threadID, requestID string, answered bool) protocol.Record {
	return protocol.Record{Kind: protocol.KindBlocker, Key: protocol.Key(threadID, requestID), Resolved: answered}
}

// CatalogueRecord wraps a list of providers, cut down to what a record can hold.
func CatalogueRecord(providers []protocol.Provider) protocol.Record {
	catalogue := protocol.Catalogue{Providers: providers}
	catalogue.Providers = append([]protocol.Provider{}, catalogue.Providers[:min(len(catalogue.Providers), maxListed)]...)
	tooLarge := protocol.Size(catalogue) > maxCatalogueBytes
	for i := range catalogue.Providers {
		p := &catalogue.Providers[i]
		p.Message = Start(p.Message, MaxNameBytes)
		p.Models = append([]protocol.Model{}, p.Models...)
		for j := 0; tooLarge && j < len(p.Models); j++ {
			p.Models[j].Capabilities = nil
		}
	}
	for keep := maxListed; keep > 0 && protocol.Size(catalogue) > maxCatalogueBytes; keep /= 2 {
		for i, p := range catalogue.Providers {
			catalogue.Providers[i].Models = p.Models[:min(len(p.Models), keep)]
		}
	}
	return protocol.Record{Kind: protocol.KindCatalogue, Key: protocol.Key(), Catalogue: &catalogue}
}
