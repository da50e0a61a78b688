package wrapper

import (
	"bytes"
	"cmp"
	"image"
	"io"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/vt"
)

const (
	maxQueuedChanges = 1024
	// A larger window is modelled only so far, since every cell takes memory.
	maxColumns, maxRows = 1000, 500
	pictureWithin       = time.Second
)

// picture is the screen at one moment.
type picture struct {
	rows []string
	// bright has the same rows without dim text.
	bright           []string
	cursorX, cursorY int
}

// screen models what the user's terminal shows. It works apart from the session, which it can neither delay nor end.
// When it falls behind or fails it goes blank, and nothing is typed into a blank screen.
type screen struct {
	changes chan func()
	lost    atomic.Bool
	size    atomic.Pointer[image.Point]

	// Only the goroutine that applies changes uses these.
	emulator             *vt.Emulator
	afterEscape, inTitle bool
}

func newScreen() *screen {
	s := &screen{changes: make(chan func(), maxQueuedChanges)}
	s.size.Store(&image.Point{X: 80, Y: 24})
	s.blank()
	go func() {
		for change := range s.changes {
			s.apply(change)
			if s.lost.Swap(false) {
				for len(s.changes) > 0 {
					<-s.changes
				}
				s.blank()
			}
		}
	}()
	return s
}

func (s *screen) apply(change func()) {
	defer func() {
		if recover() != nil {
			s.lost.Store(true)
		}
	}()
	if !s.lost.Load() {
		change()
	}
}

func (s *screen) blank() {
	if s.emulator != nil {
		if answers, ok := s.emulator.InputPipe().(io.Closer); ok {
			_ = answers.Close() // a pipe closes without fail
		}
	}
	size := s.size.Load()
	s.emulator = vt.NewEmulator(size.X, size.Y)
	s.emulator.SetScrollbackSize(1)
	// The user's terminal answers the program's queries. The model's own answers go nowhere.
	go func(answers io.Reader) { _, _ = io.Copy(io.Discard, answers) }(s.emulator)
}

func (s *screen) queue(change func()) {
	select {
	case s.changes <- change:
	default:
		s.lost.Store(true)
	}
}

func (s *screen) write(output []byte) {
	output = bytes.Clone(output)
	s.queue(func() { _, _ = s.emulator.Write(s.withPlainTitles(output)) }) // it takes anything
}

// withPlainTitles keeps only ASCII in a window's title, a link and the like.
// The emulator takes one byte of the ✳ in Claude Code's title for the title's end, and would print the rest.
func (s *screen) withPlainTitles(output []byte) []byte {
	kept := output[:0]
	for _, b := range output {
		s.inTitle = (s.inTitle && b != '\a' && b != '\x1b') || (s.afterEscape && b == ']')
		s.afterEscape = b == '\x1b'
		if !s.inTitle || b < utf8.RuneSelf {
			kept = append(kept, b)
		}
	}
	return kept
}

func (s *screen) resize(columns, rows int) {
	size := image.Pt(min(columns, maxColumns), min(rows, maxRows))
	if columns > 0 && rows > 0 && *s.size.Swap(&size) != size {
		s.queue(func() { s.emulator.Resize(size.X, size.Y) })
	}
}

// picture includes all that has been written.
func (s *screen) picture() picture {
	taken := make(chan picture, 1)
	s.queue(func() { taken <- s.draw() })
	select {
	case p := <-taken:
		return p
	case <-time.After(pictureWithin):
		return picture{}
	}
}

func (s *screen) draw() picture {
	cursor := s.emulator.CursorPosition()
	p := picture{cursorX: cursor.X, cursorY: cursor.Y}
	for y := range s.emulator.Height() {
		var row, bright strings.Builder
		for x := range s.emulator.Width() {
			cell := cmp.Or(s.emulator.CellAt(x, y), &uv.EmptyCell)
			row.WriteString(cell.Content)
			if cell.Style.Attrs&uv.AttrFaint == 0 {
				bright.WriteString(cell.Content)
			}
		}
		p.rows = append(p.rows, strings.TrimRight(row.String(), " "))
		p.bright = append(p.bright, strings.TrimRight(bright.String(), " "))
	}
	return p
}
