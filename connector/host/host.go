// Package host is what the connector asks of anything that runs threads, and
// the rules for records, pages and live text that all hosts share.
package host

import (
	"context"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentcontroller/shared/protocol"
)

// Host runs threads.
type Host interface {
	// Name is protocol.HostT3 or protocol.HostLocal.
	Name() string
	// Run keeps the sink current until ctx ends.
	Run(ctx context.Context, sink Sink) error
	// Changed closes when the host next comes or goes. It is nil for one that is always there.
	Changed() <-chan struct{}
	// Owns reports whether a thread is its own or, given an agent's instance id, would be.
	Owns(threadID, instanceID string) bool
	// Take returns the task for an operation, and does nothing yet.
	Take(op *Operation) Task

	// Ping makes a round trip, and returns an error only if the host is there but does not answer.
	Ping(ctx context.Context) error
	// RefreshCatalogue gives the sink the agents and models that can run now.
	RefreshCatalogue(ctx context.Context) error
	// Archived lists the threads that can be restored, in any order, by its own ids for their projects.
	Archived(ctx context.Context) ([]protocol.ArchivedThread, error)
	// History returns up to limit entries before a cursor, or the newest.
	History(ctx context.Context, threadID, cursor string, limit int) (protocol.History, error)
	// Messages is History for one who reads all of a thread's prompts and replies. It stores nothing, and may leave out the steps.
	// Its pages and cursors are its own.
	Messages(ctx context.Context, threadID, cursor string) (protocol.History, error)
	Output(ctx context.Context, threadID, stepID, cursor string) (protocol.Output, error)
	// Diff leaves out the hunks of credential files, unless its asker has the admin scope.
	Diff(ctx context.Context, threadID, turnID, cursor string, admin bool) (protocol.Diff, error)
	// Commands lists the slash commands that a thread's agent takes, as far as they are known.
	Commands(ctx context.Context, threadID string) []protocol.Completion
	// Stream calls show with the end of a thread's newest reply, at first and as it grows, until ctx ends.
	Stream(ctx context.Context, threadID string, show func(protocol.Live))
	// Newest is History's first page for a thread that is being streamed. It is called at each step, and may stop at the latest turn.
	Newest(ctx context.Context, threadID string, limit int) (protocol.History, error)
}

// Sink hears a host's state. Its methods do not wait.
type Sink interface {
	// Replace gives every record that exists.
	Replace(records []protocol.Record)
	// Set gives a record that may have changed, or a tombstone.
	Set(record protocol.Record)
	// Stirred says that a thread's agent has shown a word, a step or output. It may be called for each word.
	Stirred(threadID string)
	Describe(health Health)
}

// Health is how a host is. When it has stopped, so has every agent of it that waited for an answer.
type Health struct {
	protocol.Workspace
	// Unused is true of a host that was never set up on this machine, so that nobody misses it.
	Unused bool
}

// Errors of any host. Each says in full what is missing.
var (
	ErrNoThread  = errors.New("there is no such thread, or it is archived or deleted")
	ErrNoStep    = errors.New("this thread has no such step")
	ErrNoDiff    = errors.New("there is no diff for this turn")
	ErrBadCursor = errors.New("the cursor no longer leads anywhere. Start again without it")
)

// Away is the error of a host that cannot be reached just now.
type Away struct {
	// Detail says what is wrong, and what to do.
	Detail string
	// Changed closes when it is worth trying again.
	Changed <-chan struct{}
}

func (a *Away) Error() string { return a.Detail }

// Sentence writes an error as people are shown it.
func Sentence(err error) string {
	text := strings.TrimSuffix(err.Error(), ".") + "."
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}
