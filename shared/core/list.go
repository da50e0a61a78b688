package core

import (
	"context"
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// Sizes of a page.
const (
	DefaultPageLimit = 100
	MaxPageLimit     = 1000
	// MaxPageBytes leaves room in 1 MB for what surrounds the list.
	MaxPageBytes = 980_000
	// loadBatch is how many of a page's records are read at once.
	loadBatch = 8
)

// PageRequest asks for part of a list. With no cursor it is the newest part.
type PageRequest struct {
	Limit  int
	Cursor string
}

// Page is part of a list, oldest first. NextCursor leads to older items.
type Page[T any] struct {
	Items      []T
	NextCursor wire.String
}

// ListOwned pages through an account's records of one kind.
func ListOwned[T interface{ Owner() string }, V any](
	ctx context.Context, from table.Reader, k owned.Kind[T], userID string, request PageRequest, view func(T) (V, error),
) (Page[V], error) {
	return List(ctx, from, table.Query{Partition: k.ListName(userID)}, request, func(entry owned.Entry) (*V, error) {
		record, found, err := k.Find(ctx, from, entry.ID)
		if !found || record.Owner() != userID {
			return nil, err // it went while we were reading
		}
		shown, err := view(record)
		return &shown, err
	})
}

// List pages backwards through a range. view may return nil to leave a row out.
func List[R, V any](ctx context.Context, from table.Reader, query table.Query, request PageRequest, view func(R) (*V, error)) (Page[V], error) {
	after, err := base64.RawURLEncoding.DecodeString(request.Cursor)
	if err != nil || len(after) > table.MaxSortBytes || !utf8.Valid(after) || (len(after) > 0 && !strings.HasPrefix(string(after), query.Prefix)) {
		return Page[V]{}, fault.Field("cursor", "must be the nextCursor of an earlier page of this list")
	}
	// The extra row tells whether there is another page.
	query.After = string(after)
	query.Descending = true
	query.Limit = request.Limit + 1
	rows, err := from.Query(ctx, query)
	if err != nil {
		return Page[V]{}, err
	}
	page, used, err := FillPage(rows.Items[:min(len(rows.Items), request.Limit)], view)
	if used > 0 && (used < len(rows.Items) || rows.Next != "") {
		page.NextCursor = wire.String(base64.RawURLEncoding.EncodeToString([]byte(rows.Items[used-1].Key.Sort)))
	}
	slices.Reverse(page.Items)
	return page, err
}

// FillPage views rows until the page is full, and says how many it used.
func FillPage[R, V any](rows []table.Item, view func(R) (*V, error)) (page Page[V], used int, err error) {
	page.Items = []V{}
	size := 0
	for batch := range slices.Chunk(rows, loadBatch) {
		views := make([]*V, len(batch))
		var group errgroup.Group
		for i, item := range batch {
			group.Go(func() error {
				row, err := table.Decode[R](item)
				if err == nil {
					views[i], err = view(row)
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return page, used, err
		}
		for _, shown := range views {
			if shown != nil {
				size += protocol.Size(shown) + 1
				if size > MaxPageBytes && len(page.Items) > 0 {
					return page, used, nil
				}
				page.Items = append(page.Items, *shown)
			}
			used++
		}
	}
	return page, used, nil
}
