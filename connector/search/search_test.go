package search_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf16"

	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host"
	"agentcontroller/connector/hosts"
	"agentcontroller/connector/search"
	"agentcontroller/shared/protocol"
)

// oneThread is a host that pages as the real ones do.
type oneThread struct {
	host.Host
	entries []protocol.Entry
	changes int
	pages   int
	// slow, if set, holds every page until it closes.
	slow chan struct{}
}

func (*oneThread) Name() string { return protocol.HostT3 }

func (h *oneThread) Messages(_ context.Context, _, cursor string) (protocol.History, error) {
	if h.slow != nil {
		<-h.slow
	}
	h.pages++
	page, _ := host.PageOf(host.Split(h.entries), cursor, 3)
	return page, nil
}

func (h *oneThread) say(texts ...string) {
	for _, text := range texts {
		h.changes++
		h.entries = append(h.entries, protocol.Entry{
			ID: fmt.Sprint("m", h.changes), Role: "assistant", Kind: protocol.EntryMessage, Text: text,
			CreatedAt: time.Unix(int64(h.changes), 0).UTC().Format(time.RFC3339),
		})
	}
}

func (h *oneThread) index(t *testing.T, dir string) *search.Index {
	index := search.New(search.Config{
		Dir: dir, Clock: clockwork.NewRealClock(), Log: slog.New(slog.DiscardHandler),
		Listed: func() ([]hosts.Placed, []string) {
			return []hosts.Placed{{Thread: protocol.Thread{ID: "thread", UpdatedAt: fmt.Sprint(h.changes)}, Host: h}}, []string{h.Name()}
		},
	})
	t.Cleanup(index.Close)
	return index
}

// marked returns each hit's snippet, with its marks as brackets.
func marked(t *testing.T, index *search.Index, typed string) (snippets []string) {
	found, err := index.Search(t.Context(), typed, "")
	require.NoError(t, err, typed)
	for _, hit := range found.Hits {
		units := utf16.Encode([]rune(hit.Snippet))
		shown, at := "", 0
		for _, mark := range hit.Marks {
			shown += string(utf16.Decode(units[at:mark.Start])) + "[" + string(utf16.Decode(units[mark.Start:mark.End])) + "]"
			at = mark.End
		}
		snippets = append(snippets, shown+string(utf16.Decode(units[at:])))
	}
	return snippets
}

func TestWhatIsTypedIsText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &oneThread{}
		h.say("😀 Crème\nbrûlée", "Straße cafe\u0301", "请修复数据库连接", "データベースを直す", "Call foo.bar() in src/a-b.go", "bar NEAR foo",
			`Shown <!--AC_FOLLOWUPS:["hidden"]-->`, strings.Repeat("filler ", 9000)+"needle"+strings.Repeat(" filler", 9000))
		index := h.index(t, t.TempDir())
		for typed, want := range map[string][]string{
			"CREME bru":    {"😀 [Crème] [brûlée]"},
			"cre brulee":   nil,
			"😀":            {"[😀] Crème brûlée"},
			"café strasse": {"[Straße] [cafe\u0301]"},
			"数据库":          {"请修复[数据库]连接"},
			"库数":           nil,
			"ベース":          {"データ[ベース]を直す"},
			"foo.bar()":    {"Call [foo.bar]() in src/a-b.go"},
			"src/a-b.go":   {"Call foo.bar() in [src/a-b.go]"},
			`"foo -bar*`:   {"[bar] NEAR [foo]", "Call [foo].[bar]() in src/a-b.go"},
			"NEAR":         {"bar [NEAR] foo"},
			"foo OR shown": nil,
			`* " ( ⑴ ￤`:    nil,
			"hidden":       nil,
			"shown":        {"[Shown]"},
			"needle":       {"…" + strings.Repeat("filler ", 6) + "[needle]" + strings.Repeat(" filler", 25) + "…"},
		} {
			assert.Equal(t, want, marked(t, index, typed), typed)
		}
	})
}

func TestOnlyWhatHasChangedIsReadAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &oneThread{}
		for i := range protocol.MaxHits + 1 {
			h.say(fmt.Sprint("word ", i))
		}
		h.say("half")
		last := len(h.entries) - 1
		h.entries[last].Streaming = true
		index := h.index(t, t.TempDir())
		found, err := index.Search(t.Context(), "word", "")
		require.NoError(t, err)
		assert.True(t, found.Truncated)
		require.Len(t, found.Hits, protocol.MaxHits)
		assert.Equal(t, "word 50", found.Hits[0].Snippet)

		h.pages = 0
		assert.Equal(t, []string{"[half]"}, marked(t, index, "half"))
		assert.Zero(t, h.pages)

		h.entries[last].Text = "whole"
		h.entries[last].Streaming = false
		h.say("more")
		assert.Equal(t, []string{"[whole]"}, marked(t, index, "whole"))
		assert.Empty(t, marked(t, index, "half"))
		assert.Equal(t, 1, h.pages)

		h.entries = h.entries[:1] // its user has gone back
		h.say("again")
		assert.Equal(t, []string{"[word] 0"}, marked(t, index, "word"))
	})
}

func TestARareWordIsFoundBehindManyThatBeginAlike(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &oneThread{}
		h.say("reticent")
		for range 100 {
			h.say(strings.Repeat("return ", 1000))
		}
		assert.Equal(t, []string{"[reticent]"}, marked(t, h.index(t, t.TempDir()), "retic"))
	})
}

func TestASearchDoesNotWaitForASlowHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &oneThread{slow: make(chan struct{})}
		h.say("word")
		index := h.index(t, t.TempDir())
		found, err := index.Search(t.Context(), "word", "")
		require.NoError(t, err)
		assert.Equal(t, protocol.Hits{Hits: []protocol.Hit{}, Unindexed: 1}, found)
		close(h.slow)
		synctest.Wait()
		assert.Equal(t, 1, h.pages, "it has gone on by itself")
		assert.Equal(t, []string{"[word]"}, marked(t, index, "word"))
	})
}

func TestADamagedIndexIsBuiltAnewAndCanBeForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &oneThread{}
		h.say("word")
		dir := t.TempDir()
		index := h.index(t, dir)
		require.Len(t, marked(t, index, "word"), 1)
		index.Close()
		path := filepath.Join(dir, "search.db")
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		clear(data[len(data)/2:])
		require.NoError(t, os.WriteFile(path, data, 0o600))

		index = h.index(t, dir)
		assert.Equal(t, []string{"[word]"}, marked(t, index, "word"))
		index.Close()
		require.NoError(t, search.Forget(dir))
		left, _ := os.ReadDir(dir)
		assert.Empty(t, left)
	})
}

func TestWhatAnAgentWasToldOfARestoreIsNotThePrompts(t *testing.T) {
	thread := &oneThread{}
	thread.say(host.NoticeMark + "the user restored this folder.]\n\ngo on")
	thread.entries[0].Role = "user"
	index := thread.index(t, t.TempDir())
	assert.Empty(t, marked(t, index, "restored"))
	assert.Len(t, marked(t, index, "go on"), 1)
}
