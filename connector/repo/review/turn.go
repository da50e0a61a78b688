package review

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"agentcontroller/connector/host"
	"agentcontroller/connector/repo/checkpoint"
	"agentcontroller/connector/repo/git"
	"agentcontroller/shared/protocol"
)

// maxComparedBytes bounds what is copied out to count one turn's lines. Files past it have no counts.
const maxComparedBytes = 256 << 20

// Turn is a folder before and after one turn.
type Turn struct {
	checkpoint.Folder
	Store         *checkpoint.Store
	Before, After checkpoint.Listing
	Environment   []string
}

// edit is a ChangedFile and its two sides. One that is absent is the zero Entry.
type edit struct {
	protocol.ChangedFile
	before, after checkpoint.Entry
}

// Files lists what the turn changed, apart from ignored files.
func (t Turn) Files(ctx context.Context) ([]protocol.ChangedFile, error) {
	edits, err := t.edits(ctx)
	if err != nil {
		return nil, err
	}
	err = t.count(ctx, edits)
	files := make([]protocol.ChangedFile, len(edits))
	for i, e := range edits {
		files[i] = e.ChangedFile
	}
	return files, err
}

// Diff returns a page of one file's change.
func (t Turn) Diff(ctx context.Context, query protocol.Query, cursor string) (protocol.FileDiff, error) {
	name, err := Inside(t.Path, query.Path)
	if err != nil {
		return protocol.FileDiff{}, err
	}
	edits, err := t.edits(ctx)
	at := slices.IndexFunc(edits, func(e *edit) bool { return e.Path == name })
	switch {
	case err != nil:
		return protocol.FileDiff{}, err
	case at < 0:
		return protocol.FileDiff{}, errNoChange
	}
	return differ{t.Environment, query}.one(ctx, t.pair(ctx, edits[at]), cursor)
}

// Diffs returns the changes of the files below a path, from a cursor on.
func (t Turn) Diffs(ctx context.Context, query protocol.Query, cursor string) (protocol.FileDiffList, error) {
	name, err := Inside(t.Path, query.Path)
	if err != nil {
		return protocol.FileDiffList{}, err
	}
	edits, err := t.edits(ctx)
	if err != nil {
		return protocol.FileDiffList{}, err
	}
	pairs := make([]pair, len(edits))
	for i, e := range edits {
		pairs[i] = t.pair(ctx, e)
	}
	return differ{t.Environment, query}.page(ctx, below(pairs, name), cursor)
}

func (t Turn) pair(ctx context.Context, e *edit) pair {
	return pair{file: &e.ChangedFile, uncounted: true, sides: func() ([]byte, []byte, error) { return t.texts(ctx, e) }}
}

func (t Turn) edits(ctx context.Context) (edits []*edit, _ error) {
	var paths []string
	checkpoint.Differences(t.Before, t.After, func(before, after *checkpoint.Entry) {
		e := &edit{before: fileOf(before), after: fileOf(after)}
		e.Path = cmp.Or(e.after.Path, e.before.Path)
		if e.Path != "" && t.Before.Gap(e.Path) == nil && t.After.Gap(e.Path) == nil {
			edits = append(edits, e)
			paths = append(paths, e.Path)
		}
	})
	if t.Ignored != nil && len(paths) > 0 {
		ignored, err := t.Ignored(ctx, paths)
		if err != nil && git.ExitCode(err) == 0 { // it refuses a path where a link now is, and then all are listed
			return nil, err
		}
		edits = slices.DeleteFunc(edits, func(e *edit) bool { return ignored[e.Path] })
	}
	if len(edits) > maxChanges {
		return nil, host.Faultf(protocol.CodeTooLarge, "This turn changed more than %d files, which is the limit.", maxChanges)
	}
	edits = joinMoves(edits)
	for _, e := range edits {
		e.describe(t.Path)
	}
	return edits, nil
}

func fileOf(e *checkpoint.Entry) checkpoint.Entry {
	if e == nil || e.Mode.IsDir() {
		return checkpoint.Entry{}
	}
	return *e
}

// joinMoves makes one edit of a deleted file and a new one with the same bytes.
func joinMoves(edits []*edit) []*edit {
	deleted := map[checkpoint.Content]*edit{}
	for _, e := range edits {
		if e.after.Path == "" && e.before.Size > 0 {
			deleted[e.before.Content] = e
		}
	}
	moved := map[*edit]bool{}
	for _, e := range edits {
		if source := deleted[e.after.Content]; e.before.Path == "" && source != nil && !moved[source] {
			moved[source] = true
			e.before = source.before
			e.OldPath = source.Path
		}
	}
	return slices.DeleteFunc(edits, func(e *edit) bool { return moved[e] })
}

func (e *edit) describe(folder string) {
	switch {
	case e.OldPath != "":
		e.Status = protocol.FileRenamed
	case e.before.Path == "":
		e.Status = protocol.FileAdded
	case e.after.Path == "":
		e.Status = protocol.FileDeleted
	default:
		e.Status = protocol.FileModified
	}
	e.Kind = kindOfMode(modeOf(e.before.Mode | e.after.Mode))
	e.Secret = isSecret(folder, e.Path) || isSecret(folder, e.OldPath)
	e.Fingerprint = fingerprint(e.ChangedFile, fmt.Sprintf("%o %x %o %x", e.before.Mode, e.before.Content, e.after.Mode, e.after.Content))
}

// texts returns nothing of a file that was only moved, or that is binary, which it notes.
func (t Turn) texts(ctx context.Context, e *edit) (before, after []byte, err error) {
	if e.isTooLarge() {
		e.Kind = protocol.KindBinary
	}
	if e.isTooLarge() || e.before.Content == e.after.Content {
		return nil, nil, nil
	}
	if before, err = t.Store.Bytes(ctx, e.before.Content); err != nil {
		return nil, nil, err
	}
	if after, err = t.Store.Bytes(ctx, e.after.Content); isBinary(before) || isBinary(after) {
		e.Kind = protocol.KindBinary
		return nil, nil, err
	}
	return before, after, err
}

func (e *edit) isTooLarge() bool { return max(e.before.Size, e.after.Size) > maxFileBytes }

// count gives each edit its numbers of lines. Git compares all that have two sides at once, under their places in the list.
func (t Turn) count(ctx context.Context, edits []*edit) error {
	scratch, err := newSides()
	if err != nil {
		return err
	}
	defer scratch.remove()
	var read int64
	for i, e := range edits {
		if read > maxComparedBytes && !e.isTooLarge() {
			continue
		}
		if !e.isTooLarge() && e.before.Content != e.after.Content {
			read += e.before.Size + e.after.Size
		}
		before, after, err := t.texts(ctx, e)
		if len(before) == 0 || len(after) == 0 {
			e.Additions = countLines(after)
			e.Deletions = countLines(before)
		} else if err == nil {
			err = scratch.add(i, before, after)
		}
		if err != nil {
			return err
		}
	}
	out, err := scratch.compare(ctx, t.Environment, "--numstat", "-z")
	for record := range slices.Chunk(git.Fields(out), 3) {
		counts, _ := readCounts(record[0])
		if at, err := strconv.Atoi(path.Base(strings.Join(record[1:], "/"))); err == nil {
			counts.noteOn(&edits[at].ChangedFile)
		}
	}
	return err
}
