package blob

import (
	"context"
	"io"
)

// Seeker reads an object of known size from any place, as http.ServeContent does. It asks the store at the first read after a seek.
type Seeker struct {
	open         func(offset int64) (io.ReadCloser, error)
	size, offset int64
	body         io.ReadCloser
	// Err is why a read failed, which http.ServeContent keeps to itself.
	Err error
}

// NewSeeker starts at the beginning. The caller closes it.
func NewSeeker(ctx context.Context, store Store, key string, size int64) *Seeker {
	return &Seeker{size: size, open: func(offset int64) (io.ReadCloser, error) { return store.Open(ctx, key, offset) }}
}

func (s *Seeker) Read(p []byte) (int, error) {
	if s.body == nil {
		s.body, s.Err = s.open(s.offset)
		if s.Err != nil {
			return 0, s.Err
		}
	}
	n, err := s.body.Read(p)
	s.offset += int64(n)
	if s.offset < s.size {
		s.Err = err
	}
	return n, err
}

// Seek implements io.Seeker.
func (s *Seeker) Seek(offset int64, whence int) (int64, error) {
	s.offset = offset + map[int]int64{io.SeekCurrent: s.offset, io.SeekEnd: s.size}[whence]
	return s.offset, s.Close()
}

// Close ends the read that is under way.
func (s *Seeker) Close() (err error) {
	if s.body != nil {
		err = s.body.Close()
		s.body = nil
	}
	return err
}
