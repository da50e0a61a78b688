package table

import (
	"context"
)

// Replace stores a record whether or not its key is taken.
func Replace(ctx context.Context, tx *Tx, record Record) error {
	_, _, err := Find[struct{}](ctx, tx, record.Key())
	tx.Put(record)
	return err
}

// ReadPage decodes one page of a range, and says where the next begins.
func ReadPage[T any](ctx context.Context, from Reader, query Query) (records []T, next string, err error) {
	page, err := from.Query(ctx, query)
	for _, item := range page.Items {
		record, err := Decode[T](item)
		if err != nil {
			return nil, "", err
		}
		records = append(records, record)
	}
	return records, page.Next, err
}

// WithRow decodes an item, and hands it on.
func WithRow[T any](item Item, handle func(T) error) error {
	row, err := Decode[T](item)
	if err != nil {
		return err
	}
	return handle(row)
}

// Each calls handle for every record in a range, until one fails.
func Each[T any](ctx context.Context, from Reader, query Query, handle func(T) error) error {
	for row, err := range Range[T](ctx, from, query) {
		if err != nil {
			return err
		}
		if err := handle(row); err != nil {
			return err
		}
	}
	return nil
}
