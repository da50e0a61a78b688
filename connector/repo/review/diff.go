package review

import (
	"bytes"
	"context"
	"slices"

	"agentcontroller/connector/repo/git"
	"agentcontroller/shared/protocol"
)

// BranchOf has the diffs of the changes that Branch lists.
type BranchOf struct{ Repo *git.Repo }

// Diffs returns those of the files below a path, from a cursor on.
func (b BranchOf) Diffs(ctx context.Context, query protocol.Query, cursor string) (protocol.FileDiffList, error) {
	name, err := Inside(b.Repo.Folder, query.Path)
	if err != nil {
		return protocol.FileDiffList{}, err
	}
	c, err := compare(ctx, b.Repo, query.Scope)
	if err != nil {
		return protocol.FileDiffList{}, err
	}
	defer c.Close()
	changes, err := c.list(ctx, ".")
	if err != nil {
		return protocol.FileDiffList{}, err
	}
	pairs := make([]pair, len(changes))
	for i, changed := range changes {
		pairs[i] = c.pair(ctx, changed)
	}
	return differ{c.Environment, query}.page(ctx, below(pairs, name), cursor)
}

// Diff returns a page of one file's.
func (b BranchOf) Diff(ctx context.Context, query protocol.Query, cursor string) (protocol.FileDiff, error) {
	name, err := Inside(b.Repo.Folder, query.Path)
	if err != nil {
		return protocol.FileDiff{}, err
	}
	c, err := compare(ctx, b.Repo, query.Scope)
	if err != nil {
		return protocol.FileDiff{}, err
	}
	defer c.Close()
	changed, err := c.find(ctx, name)
	if err != nil {
		return protocol.FileDiff{}, err
	}
	return differ{c.Environment, query}.one(ctx, c.pair(ctx, changed), cursor)
}

func (c *comparison) pair(ctx context.Context, changed *change) pair {
	return pair{file: &changed.ChangedFile, sides: func() (before, after []byte, err error) {
		if changed.Kind != "" && changed.Kind != protocol.KindLink {
			return nil, nil, nil
		}
		if before, err = c.blob(ctx, changed.oldMode, changed.oldID); err != nil {
			return nil, nil, err
		}
		after, err = c.newSide(ctx, changed, before)
		return before, after, err
	}}
}

// find looks at the whole folder only for a file that may have been moved.
func (c *comparison) find(ctx context.Context, name string) (*change, error) {
	for _, below := range []string{name, "."} {
		changes, err := c.list(ctx, below)
		if err != nil && git.ExitCode(err) == 0 {
			return nil, err
		}
		at := slices.IndexFunc(changes, func(changed *change) bool { return changed.Path == name })
		if at >= 0 && (below == "." || changes[at].Status == protocol.FileModified) {
			return changes[at], nil
		}
		if below == "." && err != nil {
			return nil, err
		}
	}
	return nil, errNoChange
}

// newSide is what a commit would store.
func (c *comparison) newSide(ctx context.Context, changed *change, before []byte) ([]byte, error) {
	if !changed.onDisk {
		// In its search for moves, Git names working files without storing them.
		if stored, err := c.blob(ctx, changed.newMode, changed.newID); git.ExitCode(err) == 0 {
			return stored, err
		}
	}
	crlf := []byte("\r\n")
	after, err := readSmall(c.Folder, changed.Path)
	if err != nil || changed.Kind != "" || !bytes.Contains(after, crlf) || bytes.Contains(before, crlf) {
		return after, err
	}
	converted, err := c.Run(ctx, nil, "hash-object", "-w", "--", changed.Path) // only Git knows whether it changes these line ends
	if err != nil {
		return nil, err
	}
	return c.Run(ctx, nil, "cat-file", "blob", string(bytes.TrimSpace(converted)))
}

func (c *comparison) blob(ctx context.Context, mode, id string) ([]byte, error) {
	if mode == absentMode {
		return nil, nil
	}
	return c.blobs.Read(ctx, id)
}
