package keeper

import (
	"bytes"
	"io"
	"os"
	"strings"
	"time"
)

// MaxLineBytes bounds a line of an agent's.
const MaxLineBytes = 64 << 20

// Line is one that the agent wrote or, if Sent, was given.
type Line struct {
	Sent bool
	// Tag is what the connector sent it with.
	Tag  string
	Text string
	// TooLong marks a line that was left out.
	TooLong bool
	At      time.Time
	// End is the offset in the spool at which it was complete.
	End int64
}

// Exit is how an agent ended.
type Exit struct {
	// How is as "exit status 1" or "signal: killed". Stderr is the end of what it printed there.
	How, Stderr string
}

// Spool reads what a keeper has recorded, from the start.
type Spool struct {
	// Offset is how far it has been read.
	Offset int64
	// Exit is set once the agent's end has been read.
	Exit *Exit

	path    string
	file    *os.File
	partial strings.Builder
	tooLong bool
}

// Read calls each with every line that is new. It stops at a record that is not whole, or that a power cut has damaged.
func (s *Spool) Read(each func(Line)) {
	if s.file == nil {
		file, err := os.Open(s.path)
		if err != nil {
			return // the agent never started
		}
		s.file = file
	}
	info, err := s.file.Stat()
	if err != nil {
		return
	}
	var data []byte
	for rest := io.NewSectionReader(s.file, s.Offset, info.Size()-s.Offset); ; {
		head, err := readHeader(rest)
		end := s.Offset + headerBytes + int64(head.size)
		if err != nil || head.kind == 0 || end > info.Size() {
			return
		}
		data = append(data[:0], make([]byte, head.size)...)
		if _, err := io.ReadFull(rest, data); err != nil {
			return
		}
		s.Offset = end
		s.fold(head, data, each)
	}
}

func (s *Spool) fold(head header, data []byte, each func(Line)) {
	first, rest, _ := bytes.Cut(data, []byte("\n"))
	switch head.kind {
	case kindInput, kindDurable:
		each(Line{Sent: true, Tag: string(first), Text: string(rest), At: head.at, End: s.Offset})
	case kindExit:
		s.Exit = &Exit{How: string(first), Stderr: string(rest)}
	case kindOutput:
		for piece := range bytes.Lines(data) {
			s.tooLong = s.tooLong || s.partial.Len()+len(piece) > MaxLineBytes
			if s.tooLong {
				s.partial.Reset()
			} else {
				s.partial.Write(piece)
			}
			if piece[len(piece)-1] == '\n' {
				each(Line{Text: s.partial.String(), TooLong: s.tooLong, At: head.at, End: s.Offset})
				s.partial.Reset()
				s.tooLong = false
			}
		}
	}
}

// Close releases the file. A later Read opens it again.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close() // it was only read
		s.file = nil
	}
}
