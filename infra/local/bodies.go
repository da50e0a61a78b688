package local

import (
	"context"
	"io"
	"net/http"
	"sync"

	"golang.org/x/sync/semaphore"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/httpapi"
)

const (
	// A small body needs no room, so that nobody's uploads can hold up an answer or a stop.
	smallBodyBytes = 16 << 10
	// Larger ones in flight take at most allBodiesBytes. One credential has shareBytes of that, and so have all callers with none.
	allBodiesBytes = 64 << 20
	shareBytes     = 8 << 20
)

// bodyRoom bounds the memory that requests' bodies take.
type bodyRoom struct {
	all *semaphore.Weighted

	mu     sync.Mutex
	shares map[string]*share
}

type share struct {
	*semaphore.Weighted
	requests int
}

func newBodyRoom() *bodyRoom {
	return &bodyRoom{all: semaphore.NewWeighted(allBodiesBytes), shares: map[string]*share{}}
}

// reserve waits until a credential may send so many bytes.
func (b *bodyRoom) reserve(ctx context.Context, credential string, size int64) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, slotWait)
	defer cancel()
	own := b.join(credential)
	if own.Acquire(ctx, size) != nil {
		b.leave(credential)
		return nil, errBusy
	}
	releaseOwn := func() {
		own.Release(size)
		b.leave(credential)
	}
	if b.all.Acquire(ctx, size) != nil {
		releaseOwn()
		return nil, errBusy
	}
	return func() {
		b.all.Release(size)
		releaseOwn()
	}, nil
}

func (b *bodyRoom) join(credential string) *share {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.shares[credential] == nil {
		b.shares[credential] = &share{Weighted: semaphore.NewWeighted(shareBytes)}
	}
	b.shares[credential].requests++
	return b.shares[credential]
}

func (b *bodyRoom) leave(credential string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.shares[credential].requests--
	if b.shares[credential].requests == 0 {
		delete(b.shares, credential)
	}
}

// bodyBytes is the most that a request's body can turn out to have.
func bodyBytes(r *http.Request, route httpapi.Route) int64 {
	if r.ContentLength < 0 {
		return route.BodyLimit()
	}
	return r.ContentLength
}

func readBody(r *http.Request, route httpapi.Route) ([]byte, error) {
	if r.ContentLength == 0 {
		return nil, nil
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, route.BodyLimit()+1))
	if err != nil {
		return nil, fault.New(fault.Invalid, "incomplete_body", "The body did not arrive whole. Send it again.")
	}
	return body, route.CheckBody(int64(len(body)))
}

// refuseUnread answers at once. Then it discards the body, since a browser whose upload is cut off never sees the answer.
func refuseUnread(w http.ResponseWriter, r *http.Request, refusal error) {
	w.Header().Set("Connection", "close") // or the answer would wait for the body
	write(w, httpapi.Refuse(refusal))
	if http.NewResponseController(w).Flush() == nil {
		_, _ = io.CopyN(io.Discard, r.Body, maxPayloadBytes) // the connection closes either way
	}
}
