package wrapper

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func FuzzNothingIsTypedIntoAScreenWithoutAnEmptyBox(f *testing.F) {
	f.Add("● Done\n────\n❯ \n────\n  ⏵⏵ accept edits on", uint8(2), uint8(2))
	f.Add("  a\n  b\n  c\n  d\n────\n  ⏸ plan mode on", uint8(3), uint8(1))
	f.Fuzz(func(t *testing.T, shown string, x, y uint8) {
		rows := strings.Split(shown, "\n")
		p := picture{rows: rows, bright: rows, cursorX: int(x), cursorY: int(y) % len(rows)}
		if seen := read(p); seen.Obstacle == "" {
			assert.Equal(t, promptMark, strings.TrimSpace(rows[p.cursorY]))
			assert.NotEmpty(t, seen.InteractionMode)
		}
	})
}
