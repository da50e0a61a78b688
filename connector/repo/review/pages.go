package review

import (
	"slices"
	"strings"
	"sync/atomic"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

// A folder may change between two pages. So a cursor names the last item that was given, not its place, or a file could be skipped.

var errLostPlace = host.Faultf(protocol.CodeBadCursor, "The files have changed since the page before. Read them again from the start.")

func cursorOfChange(file protocol.ChangedFile) string { return protocol.Key(file.Status, file.Path) }

// following returns the items after a cursor.
func following[T any](items []T, cursor string, cursorOf func(T) string) ([]T, error) {
	if cursor == "" {
		return items, nil
	}
	at := slices.IndexFunc(items, func(item T) bool { return cursorOf(item) == cursor })
	if at < 0 {
		return nil, errLostPlace
	}
	return items[at+1:], nil
}

// pageOf returns as many items after a cursor as fit a page.
func pageOf[T any](items []T, cursor string, cursorOf func(T) string) (page []T, next string, _ error) {
	rest, err := following(items, cursor, cursorOf)
	page = []T{}
	size := 0
	for _, item := range rest {
		if size += protocol.Size(item) + len(","); size > protocol.MaxReviewBytes && len(page) > 0 {
			return page, cursorOf(page[len(page)-1]), nil
		}
		page = append(page, item)
	}
	return page, "", err
}

// Subject says which changes a list has.
type Subject struct{ ThreadID, Folder, Scope, TurnID string }

// Pager cuts lists of changes into pages. It keeps the list that is being paged through, so that the folder is compared only once.
type Pager struct{ kept atomic.Pointer[keptList] }

type keptList struct {
	subject Subject
	whole   protocol.ChangeList
}

// Page returns the page after a cursor. A first page is always of a new comparison.
func (p *Pager) Page(subject Subject, cursor string, compare func() (protocol.ChangeList, error)) (page protocol.ChangeList, err error) {
	list := p.kept.Load()
	if cursor == "" || list == nil || list.subject != subject {
		list = &keptList{subject: subject}
		if list.whole, err = compare(); err != nil {
			return page, err
		}
	}
	page = list.whole
	page.Files, page.NextCursor, err = pageOf(list.whole.Files, cursor, cursorOfChange)
	if page.NextCursor != "" {
		p.kept.Store(list)
	} else {
		p.kept.CompareAndSwap(list, nil)
	}
	return page, err
}

// diffPage returns the page at a cursor of a file's hunks. Its cursors lapse when the file changes, so that no diff is made of two.
func diffPage(file protocol.ChangedFile, hunks, cursor string) (protocol.FileDiff, error) {
	version := file.Fingerprint + "."
	offset, current := strings.CutPrefix(cursor, version)
	if cursor != "" && !current {
		return protocol.FileDiff{}, errLostPlace
	}
	text, err := host.TextPageOf(strings.ToValidUTF8(hunks, "\uFFFD"), offset, protocol.MaxReviewBytes)
	page := protocol.FileDiff{File: file, Text: text.Text, Offset: text.Offset, TotalBytes: text.TotalBytes}
	if text.NextCursor != "" {
		page.NextCursor = version + text.NextCursor
	}
	return page, err
}
