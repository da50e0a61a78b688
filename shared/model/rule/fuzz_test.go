package rule

import (
	"context"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"agentcontroller/shared/shellrules"
)

type emptyFile struct{ io.Reader }

func (emptyFile) Write(p []byte) (int, error) { return len(p), nil }
func (emptyFile) Close() error                { return nil }

// dryRun has an interpreter say what a script would run and write. Nothing is run, and no file is opened.
func dryRun(t *testing.T, script string) (commands [][]string, written []string) {
	parsed, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	require.NoError(t, err)
	var mu sync.Mutex // a pipe's sides run at once
	shell, err := interp.New(
		interp.Env(expand.ListEnviron("HOME=/home/me")),
		interp.CallHandler(func(_ context.Context, words []string) ([]string, error) {
			mu.Lock()
			defer mu.Unlock()
			commands = append(commands, slices.Clone(words))
			return []string{"true"}, nil
		}),
		interp.OpenHandler(func(_ context.Context, path string, flags int, _ os.FileMode) (io.ReadWriteCloser, error) {
			mu.Lock()
			defer mu.Unlock()
			if flags != os.O_RDONLY && path != os.DevNull {
				written = append(written, path)
			}
			return emptyFile{strings.NewReader("")}, nil
		}),
		interp.ReadDirHandler2(func(context.Context, string) ([]fs.DirEntry, error) { return nil, nil }),
	)
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_ = shell.Run(ctx, parsed) // what it did before a failure counts
	mu.Lock()
	defer mu.Unlock()
	return commands, written
}

func FuzzTheMatcher(f *testing.F) {
	for _, seed := range slices.Concat(covered, uncovered, []string{"cd web && npm test 2>&1 | tail -n 20; echo done"}) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, command string) {
		if words, err := shellrules.ParsePrefix(command); err == nil {
			again, err := shellrules.ParsePrefix(words.String())
			require.NoError(t, err)
			assert.Equal(t, words, again)
		}
		if verdict(standing, asking(command)) != Allow {
			return
		}
		match, _ := shellrules.Check(command)
		assert.NotEqual(t, shellrules.High, match.Risk)
		assert.NotEqual(t, Allow, verdict(standing, asking("touch x; "+command)))

		commands, written := dryRun(t, command)
		assert.Empty(t, written)
		for _, words := range commands {
			meets := func(effect string) bool {
				return slices.ContainsFunc(standing, func(r Rule) bool {
					return r.Effect == effect && len(words) >= len(r.Words) && slices.Equal(words[:len(r.Words)], r.Words)
				})
			}
			assert.False(t, meets(Deny), words)
			onlyReads := verdict(standing, asking("make; "+shellrules.Prefix(words).String())) == Allow
			assert.True(t, meets(Allow) || onlyReads, words)
		}
	})
}
