package t3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/jonboulle/clockwork"

	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/clip"
)

const (
	// partBytes fits a page even if every byte is escaped.
	partBytes = protocol.MaxPageBytes / 6
	// keptFor counts from the last page, so that someone pages back through a long thread with one read of it.
	keptFor = 30 * time.Second
)

// Errors of reading history.
var (
	ErrBadCursor = errors.New("the cursor no longer leads anywhere. Start again without it")
	ErrNoDiff    = errors.New("T3 Code has no diff for this turn. It keeps one for each finished turn, in a Git repository")
)

// checkpoint is the state of the files after a turn.
type checkpoint struct {
	turnID string
	count  int
}

// keptThread is the last one whose history was read: its recent turns, or the whole.
type keptThread struct {
	threadID string
	entries  []protocol.Entry
	whole    bool
	forget   clockwork.Timer
}

// bulkCall runs on a socket of its own, one at a time, so that megabytes of history delay no approval.
func (s *Session) bulkCall(ctx context.Context, use func(*socket) error) error {
	select {
	case s.bulk <- struct{}{}:
		defer func() { <-s.bulk }()
	case <-ctx.Done():
		return ctx.Err()
	}
	second, err := s.dial(ctx)
	if err != nil {
		return err
	}
	defer second.fail(context.Canceled)
	return use(second)
}

// History returns up to limit entries before a cursor, or the newest.
func (s *Session) History(ctx context.Context, threadID, cursor string, limit int) (page protocol.History, err error) {
	if kept := s.kept.Load(); kept != nil && kept.threadID == threadID && cursor != "" {
		if page, found := kept.page(cursor, limit); found {
			kept.forget.Reset(keptFor)
			return page, nil
		}
	}
	err = s.bulkCall(ctx, func(second *socket) error {
		for _, whole := range []bool{false, true} {
			folded, err := s.peekOn(ctx, second, threadID, whole)
			if err != nil {
				return err
			}
			var found bool
			if page, found = s.keep(&keptThread{threadID: threadID, entries: split(folded.entries()), whole: whole}).page(cursor, limit); found {
				return nil
			}
		}
		return ErrBadCursor
	})
	return page, err
}

// page finds none that reaches the start of the recent turns, which may not be the start of the thread.
func (k *keptThread) page(cursor string, limit int) (protocol.History, bool) {
	page, found := pageOf(k.entries, cursor, limit)
	return page, found && (k.whole || page.NextCursor != "")
}

// keep replaces the thread that is kept. The timer must not refer to it, or it would stay in memory.
func (s *Session) keep(read *keptThread) *keptThread {
	read.forget = s.socket.clock.AfterFunc(keptFor, func() { s.kept.Store(nil) })
	if last := s.kept.Swap(read); last != nil {
		last.forget.Stop()
	}
	return read
}

// split cuts long entries into parts.
func split(entries []protocol.Entry) (parts []protocol.Entry) {
	for _, entry := range entries {
		text := entry.Text
		for entry.TotalBytes = len(text); entry.Offset == 0 || entry.Offset < len(text); entry.Offset += max(len(entry.Text), 1) {
			entry.Text = part(text[entry.Offset:])
			parts = append(parts, entry)
		}
	}
	return parts
}

// part is the start of a text that will be joined up again, so it need only end between code points.
func part(text string) string {
	end := min(len(text), partBytes)
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

func cursorOf(entry protocol.Entry) string {
	return fmt.Sprint(protocol.Key(entry.ID), ".", entry.Offset)
}

func pageOf(entries []protocol.Entry, cursor string, limit int) (page protocol.History, found bool) {
	end := len(entries)
	if cursor != "" {
		if end = slices.IndexFunc(entries, func(e protocol.Entry) bool { return cursorOf(e) == cursor }); end < 0 {
			return page, false
		}
	}
	from := end
	for size := 0; from > 0 && end-from < max(limit, 1); from-- {
		if size += protocol.Size(entries[from-1]); size > protocol.MaxPageBytes && from < end {
			break
		}
	}
	if page.Entries = append([]protocol.Entry{}, entries[from:end]...); from > 0 {
		page.NextCursor = cursorOf(entries[from])
	}
	return page, true
}

// Diff returns a page of what a turn changed in files.
func (s *Session) Diff(ctx context.Context, threadID, turnID, cursor string) (page protocol.Diff, err error) {
	var whole struct {
		Diff string `json:"diff"`
	}
	if err := s.bulkCall(ctx, func(second *socket) error {
		after, err := s.findCheckpoint(ctx, second, threadID, turnID)
		if err != nil {
			return err
		}
		page.TurnID = after.turnID
		result, err := second.call(ctx, "orchestration.getTurnDiff", fields{"threadId": threadID, "fromTurnCount": after.count - 1, "toTurnCount": after.count})
		if refusal, refused := errors.AsType[*Refusal](err); refused {
			return fmt.Errorf("%w (%s)", ErrNoDiff, start(refusal.Error(), maxNameBytes))
		} else if err != nil {
			return err
		}
		return decode(result, &whole)
	}); err != nil {
		return page, err
	}
	return diffPage(page.TurnID, whole.Diff, cursor)
}

func diffPage(turnID, diff, cursor string) (page protocol.Diff, err error) {
	page.TurnID, page.TotalBytes = turnID, len(diff)
	if page.Offset, err = strconv.Atoi(cmp.Or(cursor, "0")); err != nil || page.Offset < 0 || page.Offset > len(diff) {
		return page, ErrBadCursor
	}
	rest := diff[page.Offset:]
	if rest != "" && !utf8.RuneStart(rest[0]) {
		return page, ErrBadCursor
	}
	for len(page.Text) < len(rest) {
		longer := rest[:len(page.Text)+len(part(rest[len(page.Text):]))]
		if clip.JSONSize(longer) > protocol.MaxPageBytes {
			page.NextCursor = strconv.Itoa(page.Offset + len(page.Text))
			break
		}
		page.Text = longer
	}
	return page, nil
}

func (s *Session) findCheckpoint(ctx context.Context, on *socket, threadID, turnID string) (checkpoint, error) {
	for _, whole := range []bool{false, true} {
		folded, err := s.peekOn(ctx, on, threadID, whole)
		if err != nil {
			return checkpoint{}, err
		}
		matches := slices.DeleteFunc(folded.checkpoints(), func(c checkpoint) bool { return turnID != protocol.LatestTurn && c.turnID != turnID })
		if len(matches) > 0 {
			return slices.MaxFunc(matches, func(x, y checkpoint) int { return x.count - y.count }), nil
		}
	}
	return checkpoint{}, ErrNoDiff
}
