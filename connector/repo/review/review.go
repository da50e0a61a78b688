// Package review reads a thread's folder for a person: its files, and what has changed in them.
// It stays inside that folder, takes no lock, and runs nothing that the repository names.
package review

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

const (
	// maxFileBytes bounds a file that is shown, or whose lines are counted.
	maxFileBytes = 16 << 20
	// sniffBytes is how far Git looks for a NUL, which makes a file binary.
	sniffBytes = 8000
)

var (
	errSecret   = host.Faultf(protocol.CodeNeedsAdmin, "This is a credential file or a part of .git. Reading it needs the admin scope.")
	errTooLarge = host.Faultf(protocol.CodeTooLarge, "This file is over the limit of %d MiB.", maxFileBytes>>20)
	errNoChange = host.Faultf(protocol.CodeNoFile, "This file is not among the changes.")
)

func isBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), sniffBytes)], 0) >= 0 }

func countLines(data []byte) int {
	lines := bytes.Count(data, []byte("\n"))
	if len(data) > 0 && data[len(data)-1] != '\n' {
		lines++
	}
	return lines
}

func placeOf(cursor string, count int) (int, error) {
	from, err := strconv.Atoi(cmp.Or(cursor, "0"))
	if err != nil || from < 0 || from > count {
		return 0, host.ErrBadCursor
	}
	return from, nil
}

// pageOf returns as many items from a cursor on as fit a page.
func pageOf[T any](items []T, cursor string) (page []T, next string, _ error) {
	from, err := placeOf(cursor, len(items))
	if err != nil {
		return nil, "", err
	}
	page = []T{}
	size := 0
	for i, item := range items[from:] {
		if size += protocol.Size(item) + len(","); size > protocol.MaxReviewBytes {
			return page, strconv.Itoa(from + i), nil
		}
		page = append(page, item)
	}
	return page, "", nil
}

// Page cuts a whole list of changes down to the page at a cursor.
func Page(whole protocol.ChangeList, cursor string) (page protocol.ChangeList, err error) {
	page = whole
	page.Files, page.NextCursor, err = pageOf(whole.Files, cursor)
	return page, err
}

// diffPage returns the page at a cursor of a file's hunks.
func diffPage(file protocol.ChangedFile, hunks, cursor string) (protocol.FileDiff, error) {
	text, err := host.TextPageOf(strings.ToValidUTF8(hunks, "\uFFFD"), cursor, protocol.MaxReviewBytes)
	return protocol.FileDiff{File: file, Text: text.Text, Offset: text.Offset, TotalBytes: text.TotalBytes, NextCursor: text.NextCursor}, err
}
