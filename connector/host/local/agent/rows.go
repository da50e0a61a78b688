package agent

import (
	"bufio"
	"errors"
	"io"
	"os"

	"github.com/tidwall/gjson"
)

// maxRowBytes is how much of a row is read. The rest of a longer one is a picture or a huge output.
const maxRowBytes = 8 << 20

// ReadRows calls more with each whole row of a file of JSON lines that begins at or after an offset, and with where it ends,
// until that returns false.
func ReadRows(path string, from int64, more func(row gjson.Result, end int64) bool) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	// The byte before says whether a row begins at the offset.
	end := max(from-1, 0)
	if _, err := file.Seek(end, io.SeekStart); err != nil {
		return err
	}
	reader := bufio.NewReaderSize(file, 32<<10)
	var row []byte
	for skip := from > 0; ; {
		piece, err := reader.ReadSlice('\n')
		end += int64(len(piece))
		if !skip {
			row = append(row, piece[:min(len(piece), maxRowBytes-len(row))]...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case !skip && !more(gjson.ParseBytes(row), end):
			return nil
		}
		skip = false
		row = row[:0]
	}
}
