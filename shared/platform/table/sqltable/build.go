package sqltable

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"agentcontroller/shared/platform/disk"
	"agentcontroller/shared/platform/table"
)

// Build makes a store of the items that fill adds, with the versions that they have. It takes the place
// of whatever is at path in one step, and only once it is on disk and verified.
func Build(path string, fill func(add func(table.Item) error) error) error {
	draft := path + ".new"
	if err := os.WriteFile(draft, nil, 0o600); err != nil {
		return err
	}
	defer os.Remove(draft)
	built, err := writeDraft(draft, fill)
	if err != nil {
		return err
	}
	if err := os.Remove(path + logSuffix); err != nil && !errors.Is(err, fs.ErrNotExist) { // another store's
		return err
	}
	if err := disk.WriteFile(path+MarkSuffix, mark{commits: built.commits, closed: true}.encode()); err != nil {
		return err
	}
	return disk.Replace(draft, path)
}

func writeDraft(draft string, fill func(add func(table.Item) error) error) (built state, err error) {
	w, err := connectWriter(draft)
	if err != nil {
		return built, explain(draft, err)
	}
	defer func() { err = errors.Join(err, w.close()) }()
	// A draft that is cut off is thrown away, so it needs no journal.
	settings := fmt.Sprintf(`PRAGMA page_size = %d; PRAGMA journal_mode = OFF; PRAGMA user_version = %d;`, pageBytes, layoutVersion)
	if err := w.exec(settings + `BEGIN;` + schema + `COMMIT`); err != nil {
		return built, explain(draft, err)
	}
	if err := w.prepare(); err != nil {
		return built, explain(draft, err)
	}
	if err := w.begin(); err != nil {
		return built, explain(draft, err)
	}
	if err := fill(func(item table.Item) error {
		r := newRow(item)
		built.commits = 1
		built.checksums += int64(r.checksum)
		return explain(draft, w.store(r))
	}); err != nil {
		return built, err
	}
	if err := w.commit(built); err != nil {
		return built, explain(draft, err)
	}
	if err := w.exec(`PRAGMA shrink_memory`); err != nil { // so that verify reads the file
		return built, explain(draft, err)
	}
	if err := verify(uninterrupted, w.conn); err != nil {
		return built, fmt.Errorf("%s does not read back as it was written: %w", draft, err)
	}
	return built, explain(draft, w.exec(`PRAGMA journal_mode = WAL`))
}
