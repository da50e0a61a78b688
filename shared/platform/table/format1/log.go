package format1

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math/bits"
	"os"

	"agentcontroller/shared/platform/disk"
)

// The log runs in numbered laps, which two files take in turn, each lap overwriting its file from the start.
// A record is its length, a checksum and its content: a run of keys and values, each after its length.
// Each checksum continues the one before, and the first the lap's number, so what is torn,
// or left from an earlier lap, ends the lap.
const (
	headerBytes = 8
	// A file was given at least leastFileBytes before its first record.
	leastFileBytes = 256 << 10
)

func logFile(path string, lap uint64) string { return fmt.Sprintf("%s.log%d", path, lap%2) }

// readLog returns the last value of each key in the laps that the file does not hold. An empty one is a deletion.
func readLog(path string, storedLap uint64) (map[string][]byte, error) {
	values := map[string][]byte{}
	for lap := storedLap + 1; lap <= storedLap+2; lap++ {
		content, err := os.ReadFile(logFile(path, lap))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if !readLap(content, lap, values) {
			advice := fmt.Sprintf("%s. Or, to go on without the latest changes, which may undo a revocation, delete %s and %s",
				disk.RestoreAdvice, logFile(path, 0), logFile(path, 1))
			return nil, &disk.Damage{Path: logFile(path, lap), Cause: errors.New("it is damaged or cut short"), Advice: advice}
		}
	}
	return values, nil
}

func readLap(content []byte, lap uint64, into map[string][]byte) (whole bool) {
	checksum := crc32.ChecksumIEEE(binary.BigEndian.AppendUint64(nil, lap))
	for rest := content; len(rest) >= headerBytes; {
		length := binary.BigEndian.Uint32(rest)
		difference, fits := compare(checksum, length, rest)
		if !fits && len(content) < leastFileBytes {
			return false
		}
		if !fits || difference != 0 {
			return !oneBitOff(checksum, rest)
		}
		checksum = binary.BigEndian.Uint32(rest[4:])
		record := rest[headerBytes:][:length]
		rest = rest[headerBytes:][length:]
		for len(record) > 0 {
			var key []byte
			key, record = cutField(record)
			into[string(key)], record = cutField(record)
		}
	}
	return true
}

func cutField(record []byte) (field, rest []byte) {
	length, n := binary.Uvarint(record)
	return record[n:][:length], record[n:][length:]
}

// compare returns the bits in which a record's checksum is wrong, if it has this length.
func compare(previous, length uint32, record []byte) (difference uint32, fits bool) {
	if int64(length) > int64(len(record)-headerBytes) {
		return 0, false
	}
	checksum := crc32.Update(previous, crc32.IEEETable, binary.BigEndian.AppendUint32(nil, length))
	checksum = crc32.Update(checksum, crc32.IEEETable, record[headerBytes:][:length])
	return checksum ^ binary.BigEndian.Uint32(record[4:]), true
}

// oneBitOff tells a flipped bit from the end of a lap. The format cannot tell wider damage from that end.
func oneBitOff(previous uint32, record []byte) bool {
	length := binary.BigEndian.Uint32(record)
	for bit := range 32 {
		if difference, fits := compare(previous, length^(1<<bit), record); fits && difference == 0 {
			return true
		}
	}
	difference, fits := compare(previous, length, record)
	if !fits {
		return false
	}
	// A CRC is linear: each bit of the content, counted from the end, changes it by the next value of effect.
	effect := uint32(1)
	for range 8 * int64(length) {
		effect = effect>>1 ^ crc32.IEEE*(effect&1)
		if effect == difference {
			return true
		}
	}
	return bits.OnesCount32(difference) == 1
}
