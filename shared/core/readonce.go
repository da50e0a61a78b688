package core

import (
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// readAheadWidth is how many records are read at once for a caller who cannot wait long.
const readAheadWidth = 32

// ReadOnce remembers each result, errors too. It is for the length of one request.
func ReadOnce[K comparable, V any](read func(K) (V, error)) func(K) (V, error) {
	var reads sync.Map
	return func(key K) (V, error) {
		once, _ := reads.LoadOrStore(key, sync.OnceValues(func() (V, error) { return read(key) }))
		return once.(func() (V, error))()
	}
}

// ReadAhead fills a readOnce side by side. Its errors wait for whoever reads that id next.
func ReadAhead[V any](ids []string, read func(string) (V, error)) []V {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	values := make([]V, len(ids))
	var group errgroup.Group
	group.SetLimit(readAheadWidth)
	for i, id := range ids {
		group.Go(func() (err error) {
			values[i], err = read(id)
			return err
		})
	}
	_ = group.Wait()
	return values
}
