package sqltable

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"strings"
	"sync/atomic"
)

const (
	// MarkSuffix follows the store's name in that of the side file, which counts its commits.
	MarkSuffix = "-commits"
	logSuffix  = "-wal"
	// acceptWord is what an operator writes to the side file, to go on with whatever the store still has.
	acceptWord = "accept"
)

// mark is one line of a fixed length, so that writing it again needs no room on the disk.
type mark struct {
	commits int64
	// closed is true if nothing has been written since a clean stop.
	closed bool
}

func (m mark) encode() []byte {
	status := "in-use"
	if m.closed {
		status = "closed"
	}
	line := fmt.Appendf(nil, "%019d %s", m.commits, status)
	return fmt.Appendf(line, " %08x\n", crc32.ChecksumIEEE(line))
}

var errBadMark = errors.New("it is empty, cut short or damaged")

func readMark(path string) (m mark, accepted bool, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return m, false, err
	}
	line := strings.TrimSpace(strings.TrimPrefix(string(content), "\uFEFF"))
	if strings.EqualFold(line, acceptWord) {
		return m, true, nil
	}
	var status string
	_, _ = fmt.Sscanf(line, "%d %s", &m.commits, &status) // the comparison finds any fault
	m.closed = status == "closed"
	if line+"\n" != string(m.encode()) {
		return mark{}, false, errBadMark
	}
	return m, false, nil
}

// markFile is the side file of an open store.
type markFile struct {
	file  *os.File
	begun bool
	// doubted is set once a read has met damage, so that the next start verifies the store.
	doubted atomic.Bool
}

func (f *markFile) save(m mark) error {
	if _, err := f.file.WriteAt(m.encode(), 0); err != nil {
		return err
	}
	return f.file.Sync()
}

// begin comes before the first write, so that the next start can tell a crash.
func (f *markFile) begin(commits int64) error {
	if f.begun {
		return nil
	}
	err := f.save(mark{commits: commits})
	f.begun = err == nil
	return err
}

// advance follows a synced commit, and needs no sync of its own: a mark that lags refuses nothing.
func (f *markFile) advance(commits int64) { _, _ = f.file.WriteAt(mark{commits: commits}.encode(), 0) }
