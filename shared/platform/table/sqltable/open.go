package sqltable

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"agentcontroller/shared/platform/disk"
	"agentcontroller/shared/platform/table"
)

const (
	maxReaders = 4
	// A store of up to smallBytes is verified at every start, since that takes no time.
	smallBytes = 8 << 20
)

// Open opens or creates the store at path. It writes nothing to one that exists. After a crash it verifies every row.
// The caller sees to it that no other process has the store open.
func Open(path string) (*Table, error) {
	if err := createIfNew(path); err != nil {
		return nil, err
	}
	file, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if file.Size() < pageBytes { // SQLite would start afresh, and delete the log
		return nil, damaged(path, errors.New("it is empty or cut short"))
	}
	last, accepted, markErr := readMark(path + MarkSuffix)
	log, err := os.Stat(path + logSuffix)
	logged := err == nil && log.Size() > 0

	t := &Table{path: path, cache: newCache(), writing: make(chan struct{}, 1), logged: logged}
	t.endsErasure = func(table.Key) bool { return false }
	t.writer, err = connectWriter(path)
	if err != nil {
		return nil, explain(path, err)
	}
	err = t.inspect(last, logged || !last.closed || file.Size() <= smallBytes || file.Size()%pageBytes != 0)
	if err == nil && markErr != nil {
		err = doubtful(path+MarkSuffix, path, markErr)
	}
	if err == nil {
		err = t.start(accepted)
	}
	if err != nil && logged {
		return nil, err // it stays open, since closing would move what is left of the log into the file
	}
	if err != nil {
		return nil, errors.Join(err, t.writer.close())
	}
	return t, nil
}

func createIfNew(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if last, _, err := readMark(path + MarkSuffix); last.commits > 0 || errors.Is(err, errBadMark) {
		return damaged(path, errors.New("it is missing"))
	}
	return Build(path, func(func(table.Item) error) error { return nil })
}

func (t *Table) inspect(last mark, wholly bool) (err error) {
	var layout int
	if err := t.writer.conn.QueryRowContext(uninterrupted, `PRAGMA user_version`).Scan(&layout); err != nil {
		return unreadable(t.path, err)
	}
	if layout > layoutVersion {
		return fmt.Errorf("%s has format %d, and this release reads up to format %d: run a newer agentctl", t.path, layout, layoutVersion)
	}
	if err := t.writer.prepare(); err != nil {
		return unreadable(t.path, err)
	}
	t.state, err = scanState(t.writer.conn.QueryRowContext(uninterrupted, selectState))
	if err != nil {
		return unreadable(t.path, err)
	}
	if lost := last.commits - t.state.commits; lost > 0 {
		return doubtful(t.path+logSuffix, t.path, fmt.Errorf("the last %d commits are in neither it nor %s", lost, filepath.Base(t.path)))
	}
	if !wholly {
		return nil
	}
	return unreadable(t.path, verify(uninterrupted, t.writer.conn))
}

func (t *Table) start(accepted bool) (err error) {
	t.readers, err = connect(t.path, "query_only(1)", "cache_size(-512)")
	if err != nil {
		return err
	}
	t.readers.SetMaxOpenConns(maxReaders)
	t.readers.SetMaxIdleConns(maxReaders)
	if err := t.reads.prepare(t.readers); err != nil {
		return errors.Join(explain(t.path, err), t.readers.Close())
	}
	if accepted {
		if err := disk.WriteFile(t.path+MarkSuffix, mark{commits: t.state.commits}.encode()); err != nil {
			return errors.Join(err, t.readers.Close())
		}
	}
	file, err := os.OpenFile(t.path+MarkSuffix, os.O_WRONLY, 0)
	if err != nil {
		return errors.Join(err, t.readers.Close())
	}
	t.mark = &markFile{file: file}
	return nil
}

// Close leaves every record in the one file. On a full disk the log keeps them for the next Open.
func (t *Table) Close() error {
	t.writing <- struct{}{}
	defer func() { <-t.writing }()
	if t.closed {
		return nil
	}
	t.closed = true
	readersErr := t.readers.Close()
	written := t.logged || t.mark.begun
	err := t.emptyLog()
	if err == nil && (written || t.mark.doubted.Load()) {
		err = t.mark.save(mark{commits: t.state.commits, closed: !t.logged && !t.mark.doubted.Load()})
	}
	if disk.Full(err) {
		err = nil
	}
	return errors.Join(err, readersErr, t.writer.close(), t.mark.file.Close())
}
