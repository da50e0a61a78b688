// Package owned says how a record is found from its id or from its account, and who may see it.
package owned

import (
	"context"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/table"
)

// Kind says how records of one type are found from a caller's id.
type Kind[T interface{ Owner() string }] struct {
	Prefix, Noun string
	Key          func(id string) table.Key
}

// Find reads a record whoever owns it.
func (k Kind[T]) Find(ctx context.Context, from table.Reader, id string) (record T, found bool, err error) {
	if !ident.Valid(k.Prefix, id) {
		return record, false, nil
	}
	return table.Find[T](ctx, from, k.Key(id))
}

// Owned reads an account's record. Another account's reads as not found.
func (k Kind[T]) Owned(ctx context.Context, from table.Reader, userID, id string) (T, error) {
	record, found, err := k.Find(ctx, from, id)
	if err == nil && (!found || record.Owner() != userID) {
		var none T
		return none, fault.Missing(k.Noun)
	}
	return record, err
}

// Entry places a record that has a global key in one of its owner's lists.
type Entry struct {
	List  string `json:"list"`
	Order string `json:"order"`
	ID    string `json:"id"`
}

// Key implements table.Record.
func (e Entry) Key() table.Key { return table.Key{Partition: e.List, Sort: e.Order} }

// ListName is the partition that lists an account's records of this kind.
func (k Kind[T]) ListName(userID string) string { return "list#" + k.Prefix + "#" + userID }

// Entry places a record in its account's list.
func (k Kind[T]) Entry(userID, order, id string) Entry {
	return Entry{List: k.ListName(userID), Order: order, ID: id}
}
