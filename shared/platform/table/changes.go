package table

import (
	"reflect"
	"sync"
)

// Change is a record that a Tx is about to store.
type Change[T Record] struct {
	After T
	// Existed is true when it replaces an item under the same key.
	Existed bool
	before  func() T
}

// Before returns the record that is replaced, or the zero value.
func (c Change[T]) Before() (before T) {
	if c.before != nil {
		before = c.before()
	}
	return before
}

// Changes lists the records of one type that tx has been given so far. Its callers share the list, and must not change it.
func Changes[T Record](tx *Tx) (changes []Change[T]) {
	if known, listed := tx.changes[reflect.TypeFor[T]()]; listed {
		return known.([]Change[T])
	}
	for i := range tx.writes {
		write := &tx.writes[i]
		if record := tx.records[i]; write.Op == Put && typeOf(record) == reflect.TypeFor[T]() {
			changes = append(changes, changeOf[T](record, tx.read[write.Item.Key]))
		}
	}
	if len(changes) > 0 {
		tx.changes[reflect.TypeFor[T]()] = changes
	}
	return changes
}

func changeOf[T Record](record any, replaced Item) (change Change[T]) {
	if pointer, ok := record.(*T); ok {
		change.After = *pointer
	} else {
		change.After = record.(T)
	}
	change.Existed = replaced.Version != ""
	if change.Existed {
		change.before = sync.OnceValue(func() T {
			before, _ := Decode[T](replaced) // whoever read it has decoded it already
			return before
		})
	}
	return change
}

func typeOf(record Record) reflect.Type {
	t := reflect.TypeOf(record)
	if t != nil && t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// Deleted lists the items that tx is about to remove, as they were read.
func Deleted(tx *Tx) (items []Item) {
	for _, write := range tx.writes {
		if write.Op == Delete && write.Expect != "" {
			items = append(items, tx.read[write.Item.Key])
		}
	}
	return items
}
