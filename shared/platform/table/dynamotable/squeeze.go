package dynamotable

import (
	"bytes"
	"compress/flate"
	"io"
	"sync"
)

const (
	// A write is billed by the started kilobyte, so a smaller item gains nothing.
	writeUnitBytes = 1 << 10
	// maxSqueezed bounds the time that it takes, and what a page can grow to.
	maxSqueezed = 8 << 10
)

// A compressor holds a megabyte of tables.
var compressors = sync.Pool{New: func() any {
	compressor, _ := flate.NewWriterDict(nil, flate.DefaultCompression, []byte(dictionary)) // fails only for a wrong level
	return compressor
}}

func squeeze(data []byte) []byte {
	var out bytes.Buffer
	compressor := compressors.Get().(*flate.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(&out)
	_, _ = compressor.Write(data) // a Buffer takes everything
	_ = compressor.Close()
	return out.Bytes()
}

// expand returns nothing for damaged data, which then fails to decode.
func expand(squeezed []byte) []byte {
	data, err := io.ReadAll(io.LimitReader(flate.NewReaderDict(bytes.NewReader(squeezed), []byte(dictionary)), maxSqueezed))
	if err != nil {
		return nil
	}
	return data
}
