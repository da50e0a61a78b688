package keeper

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func FuzzASpoolReadsAlikeWhereverItWasCut(f *testing.F) {
	at := time.UnixMilli(1)
	f.Add(slices.Concat(
		encode(nil, kindDurable, at, []byte("tag\n{}")), encode(nil, kindOutput, at, []byte("one\nt")), encode(nil, kindOutput, at, []byte("wo\n")),
		encode(nil, kindExit, at, []byte("exit status 1\nwhy")),
	), uint(30))
	f.Fuzz(func(t *testing.T, content []byte, cut uint) {
		path := filepath.Join(t.TempDir(), "spool")
		read := func(stages ...[]byte) (lines []Line, _ *Exit) {
			spool := Spool{path: path}
			defer spool.Close()
			for _, written := range stages {
				require.NoError(t, os.WriteFile(path, written, 0o600))
				spool.Read(func(line Line) { lines = append(lines, line) })
			}
			return lines, spool.Exit
		}
		lines, exit := read(content)
		inTwo, exitInTwo := read(content[:cut%uint(len(content)+1)], content)
		assert.Equal(t, lines, inTwo)
		assert.Equal(t, exit, exitInTwo)
	})
}
