package sqltable

import (
	"slices"
	"sync"

	"agentcontroller/shared/platform/table"
)

// waiters wakes those who wait for an item when a commit touches it.
type waiters struct {
	mu    sync.Mutex
	byKey map[table.Key][]chan struct{}
}

func (w *waiters) join(key table.Key) (woken <-chan struct{}, leave func()) {
	signal := make(chan struct{})
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byKey == nil {
		w.byKey = map[table.Key][]chan struct{}{}
	}
	w.byKey[key] = append(w.byKey[key], signal)
	return signal, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.byKey[key] = slices.DeleteFunc(w.byKey[key], func(c chan struct{}) bool { return c == signal })
		if len(w.byKey[key]) == 0 {
			delete(w.byKey, key)
		}
	}
}

func (w *waiters) wake(writes []table.Write) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, write := range writes {
		for _, signal := range w.byKey[write.Item.Key] {
			close(signal)
		}
		delete(w.byKey, write.Item.Key)
	}
}
