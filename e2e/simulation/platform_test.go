package simulation

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"agentcontroller/shared/platform/blob"
	"agentcontroller/shared/platform/table"
)

var (
	errKilled    = errors.New("the function is dead")
	errService   = errors.New("the service failed")
	errThrottled = errors.New("the service is throttling")
)

// invocation is one run of a function. Go cannot end its goroutine, so nothing that a dead one does has any effect.
type invocation struct {
	*dice
	dead atomic.Bool
	// conflicts and retriesAt hide the jitter of its retries, which no seed controls: each waits as long as it could.
	conflicts, retriesAt atomic.Int64
}

type invocationKey struct{}

func invocationOf(ctx context.Context) *invocation { return ctx.Value(invocationKey{}).(*invocation) }

// Reads are most calls, so each gets a smaller share of the faults.
const reading, writing = .15, 1

// call is what lies around each call that a function makes.
func call(ctx context.Context, service callFaults, share float64, do func() error) error {
	in := invocationOf(ctx)
	h := in.history
	if ctx.Err() != nil {
		return ctx.Err()
	}
	in.pass(share, killedBefore, frozenBefore)
	switch {
	case in.dead.Load():
		return errKilled
	case h.throttles() && in.strikesAt(service.throttled, max(share, .3)):
		h.sleep(in.between(0, time.Second)) // the SDK's retries
		return errThrottled
	case in.strikesAt(service.before, share):
		return errService
	}
	err := do()
	switch in.pass(share, killedAfter, frozenAfter); {
	case in.dead.Load():
		return errKilled
	case in.strikesAt(service.after, share):
		return errService
	default:
		return err
	}
}

// pass is one way of a call. A freeze may outlast the function's deadline, and its call then lands all the same.
func (in *invocation) pass(share float64, killed, frozen fault) {
	if in.dead.Load() || in.strikesAt(killed, share) {
		in.dead.Store(true)
		return
	}
	pause := in.between(time.Millisecond/2, 4*time.Millisecond)
	if in.strikesAt(frozen, share) {
		pause = in.between(0, pick(in.dice, time.Second, 20*time.Second, 100*time.Second))
	}
	in.history.sleep(pause + max(time.Until(time.Unix(0, in.retriesAt.Load())), 0))
}

func answer[T any](ctx context.Context, service callFaults, share float64, do func() (T, error)) (value T, err error) {
	if err = call(ctx, service, share, func() (err error) {
		value, err = do()
		return err
	}); err != nil {
		return *new(T), err
	}
	return value, nil
}

type faultyTable struct{ *history }

func (f faultyTable) Get(ctx context.Context, key table.Key) (table.Item, error) {
	return answer(ctx, tableCalls, reading, func() (table.Item, error) {
		if f.without.hides(key) {
			return table.Item{}, table.ErrNotFound
		}
		return f.table.Get(ctx, key)
	})
}

func (f faultyTable) Query(ctx context.Context, query table.Query) (table.Page, error) {
	return answer(ctx, tableCalls, reading, func() (table.Page, error) { return f.table.Query(ctx, query) })
}

func (f faultyTable) Commit(ctx context.Context, writes []table.Write) error {
	in := invocationOf(ctx)
	err := f.commit(ctx, in, writes)
	if errors.Is(err, table.ErrConflict) {
		in.retriesAt.Store(time.Now().Add(time.Millisecond << min(in.conflicts.Add(1)-1, 6)).UnixNano())
	}
	return err
}

func (f faultyTable) commit(ctx context.Context, in *invocation, writes []table.Write) error {
	return call(ctx, tableCalls, writing, func() error {
		if in.strikes(conflict) {
			return table.ErrConflict
		}
		err := f.table.commit(writes, func(w table.Write) bool { return f.without.waives(in.name, w.Item.Key) })
		if err != nil || len(writes) > 1 || writes[0].Op != table.Put || !in.strikes(resent) {
			return err
		}
		// A lone put has no token, so its resend knows its own success only until someone else has written.
		own, _ := f.table.Get(ctx, writes[0].Item.Key)
		f.sleep(in.between(0, 3*time.Second))
		if now, _ := f.table.Get(ctx, writes[0].Item.Key); now.Version != own.Version {
			return table.ErrConflict
		}
		return nil
	})
}

func (f faultyTable) Count(ctx context.Context, key table.Key, expiresAt time.Time) (int64, error) {
	return answer(ctx, tableCalls, reading, func() (int64, error) { return f.table.Count(ctx, key, expiresAt) })
}

func (f faultyTable) Wait(ctx context.Context, key table.Key, version string) error {
	return call(ctx, tableCalls, reading, func() error { return f.table.Wait(ctx, key, version) })
}

func (f faultyTable) Overdue(ctx context.Context, shard int, now time.Time, _ string) (table.Page, error) {
	return answer(ctx, tableCalls, reading, func() (table.Page, error) {
		in, indexed := invocationOf(ctx), time.Now()
		if in.strikes(indexLag) {
			indexed = indexed.Add(-in.between(0, 2*time.Minute))
		}
		return f.table.overdueAsOf(indexed, shard, now), nil
	})
}

const bucketHost = "bucket.test"

// faultyBlobs has no signed uploads, which no story uses.
type faultyBlobs struct {
	blob.Store
	objects sync.Map
}

func (f *faultyBlobs) Put(ctx context.Context, key string, data []byte) error {
	return call(ctx, blobCalls, writing, func() error {
		f.objects.Store(key, bytes.Clone(data))
		return blob.ValidateKey(key)
	})
}

func (f *faultyBlobs) Get(ctx context.Context, key string) ([]byte, error) {
	return answer(ctx, blobCalls, writing, func() ([]byte, error) {
		if data, found := f.objects.Load(key); found {
			return data.([]byte), nil
		}
		return nil, blob.ErrNotFound
	})
}

func (f *faultyBlobs) Open(ctx context.Context, key string, offset int64) (io.ReadCloser, error) {
	data, err := f.Get(ctx, key)
	if invocationOf(ctx).history.without.imageOffset {
		offset = 0
	}
	return io.NopCloser(bytes.NewReader(data[min(offset, int64(len(data))):])), err
}

func (f *faultyBlobs) Delete(ctx context.Context, key string) error {
	return call(ctx, blobCalls, writing, func() error {
		f.objects.Delete(key)
		return nil
	})
}

func (f *faultyBlobs) SignGet(_ context.Context, key, _ string, _ time.Duration) (string, error) {
	return "https://" + bucketHost + "/" + key, blob.ValidateKey(key)
}

func (f *faultyBlobs) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if data, found := f.objects.Load(strings.TrimPrefix(r.URL.Path, "/")); found {
		_, _ = w.Write(data.([]byte))
	} else {
		http.NotFound(w, r)
	}
}
