package review

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"agentcontroller/connector/repo/git"
	"agentcontroller/shared/protocol"
)

const (
	// maxDiffs bounds the time that a page of diffs takes.
	maxDiffs = 1000
	// Git compares a batch of files at once. Each batch is larger than the last, so that little is compared in vain once a page is full.
	firstBatch, batchGrowth = 16, 4
	maxBatchBytes           = 16 << 20
)

// pair is a changed file, and the way to its two sides.
type pair struct {
	file *protocol.ChangedFile
	// sides are both empty for a file that is not compared as text.
	sides func() (before, after []byte, err error)
	// uncounted is true if the file's numbers of lines are to come from its hunks.
	uncounted bool
}

func (p pair) cursor() string { return cursorOfChange(*p.file) }

// patch is a file's hunks, or why they may not be had.
type patch struct {
	pair
	hunks   string
	refusal error
}

func (p patch) page(cursor string) (protocol.FileDiff, error) {
	if p.refusal != nil {
		return protocol.FileDiff{File: *p.file}, p.refusal
	}
	if p.uncounted {
		p.file.Additions = strings.Count(p.hunks, "\n+")
		p.file.Deletions = strings.Count(p.hunks, "\n-")
	}
	return diffPage(*p.file, p.hunks, cursor)
}

// differ compares files with Git, in a folder of ours.
type differ struct {
	environment []string
	query       protocol.Query
}

func (d differ) one(ctx context.Context, file pair, cursor string) (protocol.FileDiff, error) {
	patches, err := d.batch(ctx, []pair{file})
	if err != nil {
		return protocol.FileDiff{}, err
	}
	return patches[0].page(cursor)
}

// page has at least one file. One that may not be read, or is too large, is listed without its diff.
func (d differ) page(ctx context.Context, files []pair, cursor string) (protocol.FileDiffList, error) {
	page := protocol.FileDiffList{Diffs: []protocol.FileDiff{}}
	files, err := following(files, cursor, pair.cursor)
	if err != nil {
		return page, err
	}
	next := 0
	end := min(len(files), maxDiffs)
	size := 0
	for count := firstBatch; next < end; count *= batchGrowth {
		count = min(count, end-next)
		patches, err := d.batch(ctx, files[next:next+count])
		if err != nil {
			return page, err
		}
		for _, p := range patches {
			diff, err := p.page("")
			if err != nil && p.refusal == nil {
				return page, err
			}
			if size += protocol.Size(diff); len(page.Diffs) > 0 && size > protocol.MaxReviewBytes {
				end = next
				break
			}
			page.Diffs = append(page.Diffs, diff)
			next++
		}
	}
	if next < len(files) {
		page.NextCursor = files[next-1].cursor()
	}
	return page, nil
}

// batch compares the first of the files, and as many more as its size allows. Each is named by its place in the list.
func (d differ) batch(ctx context.Context, files []pair) (patches []patch, _ error) {
	scratch, err := newSides()
	if err != nil {
		return nil, err
	}
	defer scratch.remove()
	for _, file := range files {
		if scratch.bytes > maxBatchBytes {
			break
		}
		p := patch{pair: file, refusal: errSecret}
		if !file.file.Secret || d.query.Admin {
			before, after, err := file.sides()
			if p.refusal = err; err == nil {
				err = scratch.add(len(patches), before, after)
			}
			if err != nil && !errors.Is(err, errTooLarge) {
				return nil, err
			}
		}
		patches = append(patches, p)
	}
	out, err := scratch.compare(ctx, d.environment, "--unified="+strconv.Itoa(d.query.Context))
	// No line of a hunk begins with a letter.
	for part := range strings.SplitSeq("\n"+string(out), "\ndiff --git a/a/") {
		name, _, _ := strings.Cut(part, " ")
		at, unnamed := strconv.Atoi(name)
		if start := strings.Index(part, "\n@@ "); unnamed == nil && start >= 0 {
			patches[at].hunks = strings.TrimSuffix(part[start+1:], "\n") + "\n"
		}
	}
	return patches, err
}

// sides is a scratch folder, with the old side of each file in a and the new in b.
type sides struct {
	folder string
	bytes  int
}

func newSides() (*sides, error) {
	folder, err := os.MkdirTemp("", "agentctl-diff")
	if err != nil {
		return nil, err
	}
	return &sides{folder: folder}, errors.Join(os.Mkdir(filepath.Join(folder, "a"), 0o700), os.Mkdir(filepath.Join(folder, "b"), 0o700))
}

func (s *sides) remove() { _ = os.RemoveAll(s.folder) } // the system clears what stays

func (s *sides) add(number int, before, after []byte) error {
	if bytes.Equal(before, after) {
		return nil
	}
	s.bytes += len(before) + len(after)
	name := strconv.Itoa(number)
	return errors.Join(os.WriteFile(filepath.Join(s.folder, "a", name), before, 0o600), os.WriteFile(filepath.Join(s.folder, "b", name), after, 0o600))
}

func (s *sides) compare(ctx context.Context, environment []string, options ...string) ([]byte, error) {
	if s.bytes == 0 {
		return nil, nil
	}
	return git.Compare(ctx, s.folder, environment, append(options, "a", "b")...)
}

// below keeps the files that are, or were, at a path or in a folder of that name.
func below(files []pair, name string) []pair {
	return slices.DeleteFunc(files, func(p pair) bool { return !p.file.IsBelow(name) })
}
