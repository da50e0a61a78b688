// Package writelog makes a write durable with one sync, until its owner has stored it elsewhere.
//
// The log runs in numbered laps, which two files take in turn. A lap overwrites its file from the start,
// since syncing blocks that a file already has needs no entry in the file system's own journal.
// A record is its length, a checksum and its content. Each checksum continues the one before,
// and the first the lap's number, so what is torn, or left from an earlier lap, ends the lap.
package writelog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

const (
	headerBytes = 8
	growthBytes = 256 << 10
)

// Log is for one goroutine at a time.
type Log struct {
	path  string
	files [2]*os.File
	sizes [2]int64

	lap      uint64
	offset   int64
	checksum uint32
	// failed is set while a record that was reported as failed may be whole on disk.
	failed bool
}

// New starts at a lap that has no records. It touches no file before the first.
func New(path string, lap uint64) *Log { return &Log{path: path, lap: lap, checksum: seed(lap)} }

func fileOf(path string, lap uint64) string { return fmt.Sprintf("%s.log%d", path, lap%2) }

func seed(lap uint64) uint32 { return crc32.ChecksumIEEE(binary.BigEndian.AppendUint64(nil, lap)) }

func next(checksum uint32, length, record []byte) uint32 {
	return crc32.Update(crc32.Update(checksum, crc32.IEEETable, length), crc32.IEEETable, record)
}

// Read returns a lap's records.
func Read(path string, lap uint64) (records [][]byte, err error) {
	rest, err := os.ReadFile(fileOf(path, lap))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for checksum := seed(lap); len(rest) >= headerBytes; {
		end := headerBytes + int64(binary.BigEndian.Uint32(rest))
		if end > int64(len(rest)) {
			break
		}
		checksum = next(checksum, rest[:4], rest[headerBytes:end])
		if checksum != binary.BigEndian.Uint32(rest[4:]) {
			break
		}
		records = append(records, rest[headerBytes:end])
		rest = rest[end:]
	}
	return records, err
}

// Lap is the number of the lap that is being written.
func (l *Log) Lap() uint64 { return l.lap }

// Size is how many bytes this lap has.
func (l *Log) Size() int64 { return l.offset }

// Append returns once the record is on disk. After an error it may be there or not, until the next takes its place.
func (l *Log) Append(record []byte) error {
	framed := binary.BigEndian.AppendUint32(make([]byte, 0, headerBytes+len(record)), uint32(len(record)))
	checksum := next(l.checksum, framed, record)
	framed = append(binary.BigEndian.AppendUint32(framed, checksum), record...)
	end := l.offset + int64(len(framed))
	file, err := l.reserve(end)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(framed, l.offset)
	if err == nil {
		err = syncData(file)
	}
	l.failed = err != nil
	if !l.failed {
		l.offset = end
		l.checksum = checksum
	}
	return err
}

func (l *Log) reserve(end int64) (*os.File, error) {
	turn := l.lap % 2
	if l.files[turn] == nil {
		// It is not needed any more: a lap begins only when the one before last is stored.
		file, err := os.OpenFile(fileOf(l.path, l.lap), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return nil, err
		}
		if err := syncFolder(filepath.Dir(l.path)); err != nil {
			return nil, errors.Join(err, file.Close())
		}
		l.files[turn] = file
	}
	if size := l.sizes[turn]; size < end {
		written, err := l.files[turn].WriteAt(make([]byte, max(end-size, growthBytes)), size)
		l.sizes[turn] += int64(written)
		if l.sizes[turn] < end {
			return nil, err
		}
	}
	return l.files[turn], nil
}

// NextLap gives up the lap before this one, which the caller must have stored.
func (l *Log) NextLap() error {
	// Or a crash could bring it back, ahead of later records that knew nothing of it.
	if l.failed {
		if err := l.Append(nil); err != nil {
			return err
		}
	}
	l.lap++
	l.offset = 0
	l.checksum = seed(l.lap)
	return nil
}

// Close releases the files. Once all is stored, it removes them.
func (l *Log) Close(stored bool) (err error) {
	for turn, file := range l.files {
		if file != nil {
			err = errors.Join(err, file.Close())
		}
		if stored {
			_ = os.Remove(fileOf(l.path, uint64(turn))) // one that stays holds only finished laps
		}
	}
	return err
}

// syncFolder makes a new file's name durable. Windows has no such call, and needs none.
func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
