package sqltable

import (
	"errors"
	"fmt"
	"path/filepath"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"agentcontroller/shared/platform/disk"
)

var errChecksum = errors.New("a checksum is wrong")

func damaged(path string, cause error) error {
	return &disk.Damage{Path: path, Cause: cause, Advice: disk.RestoreAdvice}
}

// doubtful is for a store that may be whole, but may lack its last commits.
func doubtful(path, store string, cause error) error {
	advice := fmt.Sprintf("%s. Or, to go on without the latest changes, which may undo a revocation, write the word %s to %s",
		disk.RestoreAdvice, acceptWord, store+MarkSuffix)
	return &disk.Damage{Path: path, Cause: cause, Advice: advice}
}

// explain says what an error of SQLite means for the file at path.
func explain(path string, err error) error {
	if err == nil {
		return nil
	}
	code := 0
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		code = failure.Code() & 0xff
	}
	switch {
	case errors.Is(err, errChecksum), code == codes.SQLITE_CORRUPT, code == codes.SQLITE_NOTADB:
		return damaged(path, err)
	case code == codes.SQLITE_FULL:
		return fmt.Errorf("write %s: %w", path, disk.ErrFull)
	case code == codes.SQLITE_IOERR && disk.Full(disk.CheckRoom(filepath.Dir(path))): // a quota reads as any other failure
		return fmt.Errorf("write %s: %w", path, disk.ErrFull)
	default:
		return fmt.Errorf("%s: %w", path, err)
	}
}

func (t *Table) explain(err error) error {
	err = explain(t.path, err)
	if _, isDamage := errors.AsType[*disk.Damage](err); isDamage {
		t.mark.doubted.Store(true)
	}
	return err
}
