package review

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"agentcontroller/connector/host"
	"agentcontroller/connector/repo/git"
	"agentcontroller/shared/protocol"
)

const (
	// maxChanges bounds a list, since each new file in it is read.
	maxChanges = 50_000
	// maxMoved bounds the new files among which a deleted one is sought.
	maxMoved = 1000
)

// Git's modes. An absent file has the first.
const (
	absentMode    = "000000"
	linkMode      = "120000"
	submoduleMode = "160000"
)

// change is a ChangedFile, and what Git has on each side of it.
type change struct {
	protocol.ChangedFile
	oldMode, newMode string
	oldID, newID     string
	// onDisk is true if the new side is only in the folder. untracked is true if Git has not counted its lines.
	onDisk, untracked bool
}

// comparison is a folder against one commit.
type comparison struct {
	*git.View
	commit, base string
	blobs        *git.Blobs
	// uncounted leaves out Git's counting of lines.
	uncounted bool
}

func (c *comparison) Close() {
	c.blobs.Close()
	c.View.Close()
}

func compare(ctx context.Context, repo *git.Repo, scope string) (*comparison, error) {
	c := &comparison{commit: repo.HeadOrEmpty(), blobs: repo.Blobs()}
	if scope != protocol.ScopeUncommitted {
		base, err := repo.Base(ctx)
		if err != nil {
			return nil, err
		}
		point, err := repo.ForkPoint(ctx, base)
		if err != nil {
			return nil, err
		}
		if point != "" {
			c.commit = point
			c.base = base.Shown()
		}
	}
	var err error
	c.View, err = repo.View()
	return c, err
}

// Branch lists all that differs between a folder and its base, or with ScopeUncommitted its last commit.
func Branch(ctx context.Context, repo *git.Repo, scope string) (protocol.ChangeList, error) {
	return listBranch(ctx, repo, scope, false)
}

// Uncounted has Branch's files and State, but tells neither their lines nor which are binary. Finding those is most of Branch's time.
func Uncounted(ctx context.Context, repo *git.Repo, scope string) (protocol.ChangeList, error) {
	return listBranch(ctx, repo, scope, true)
}

func listBranch(ctx context.Context, repo *git.Repo, scope string, uncounted bool) (protocol.ChangeList, error) {
	c, err := compare(ctx, repo, scope)
	if err != nil {
		return protocol.ChangeList{}, err
	}
	defer c.Close()
	c.uncounted = uncounted
	changes, err := c.list(ctx, ".")
	list := protocol.ChangeList{Branch: repo.Branch, Base: c.base, Files: make([]protocol.ChangedFile, len(changes))}
	fingerprints := make([]string, len(changes))
	for i, changed := range changes {
		list.Files[i] = changed.ChangedFile
		fingerprints[i] = changed.Fingerprint
	}
	list.Totals = protocol.TotalsOf(list.Files)
	list.State = scopeMark(scope) + protocol.Key(append(fingerprints, repo.Branch, c.commit)...)
	return list, err
}

func scopeMark(scope string) string {
	if scope == protocol.ScopeUncommitted {
		return "u_"
	}
	return "b_"
}

// IsAt reports whether a folder is still as the list with this State showed it.
func IsAt(ctx context.Context, repo *git.Repo, state string) (bool, error) {
	scope := protocol.ScopeBranch
	if strings.HasPrefix(state, scopeMark(protocol.ScopeUncommitted)) {
		scope = protocol.ScopeUncommitted
	}
	list, err := Uncounted(ctx, repo, scope)
	return list.State == state, err
}

// list returns the changes at or below a path, in order.
func (c *comparison) list(ctx context.Context, below string) (changes []*change, err error) {
	var untracked []string
	var reads errgroup.Group
	reads.Go(func() (err error) {
		changes, err = c.tracked(ctx, below)
		return err
	})
	reads.Go(func() (err error) {
		untracked, err = c.List(ctx, "--others", "--exclude-standard", "--", below)
		return err
	})
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	c.KeepIndex()
	if len(changes)+len(untracked) > maxChanges {
		return nil, host.Faultf(protocol.CodeTooLarge, "More than %d files have changed, which is the limit. Is a folder missing from .gitignore?", maxChanges)
	}
	if slices.ContainsFunc(changes, func(changed *change) bool { return changed.Status == protocol.FileDeleted }) && len(untracked) <= maxMoved {
		if changes, untracked, err = c.withMoves(ctx, below, changes, untracked); err != nil {
			return nil, err
		}
	}
	for _, name := range untracked {
		added := protocol.ChangedFile{Path: strings.TrimSuffix(name, "/"), Status: protocol.FileAdded}
		changes = append(changes, &change{ChangedFile: added, oldMode: absentMode, onDisk: true, untracked: true})
	}
	slices.SortStableFunc(changes, func(x, y *change) int { return strings.Compare(x.Path, y.Path) })
	return c.describe(ctx, changes)
}

// withMoves compares again with the new files in the View's index, so that Git finds those that were moved without it.
func (c *comparison) withMoves(ctx context.Context, below string, changes []*change, untracked []string) (_ []*change, nested []string, err error) {
	var files []string
	for _, name := range untracked {
		if strings.HasSuffix(name, "/") {
			nested = append(nested, name)
		} else {
			files = append(files, name)
		}
	}
	if len(files) == 0 {
		return changes, nested, nil
	}
	if _, err := c.Run(ctx, files, "add", "--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul"); git.ExitCode(err) != 0 {
		return changes, untracked, nil // one has just gone, and they are shown as deleted and added
	} else if err != nil {
		return nil, nil, err
	}
	changes, err = c.tracked(ctx, below)
	return changes, nested, err
}

// tracked reads git diff, which prints every raw record and then every count.
func (c *comparison) tracked(ctx context.Context, below string) (changes []*change, _ error) {
	options := strings.Fields("diff --raw -z --no-abbrev --find-renames --relative --ignore-submodules=dirty")
	if !c.uncounted {
		options = append(options, "--numstat")
	}
	out, err := c.Run(ctx, nil, append(options, c.commit, "--", below)...)
	if err != nil {
		return nil, err
	}
	fields := git.Fields(out)
	next := func() (field string) {
		if len(fields) > 0 {
			field = fields[0]
			fields = fields[1:]
		}
		return field
	}
	byPath := map[string]*change{}
	for len(fields) > 0 && strings.HasPrefix(fields[0], ":") {
		var letter string
		changed := &change{}
		if _, err := fmt.Sscanf(next(), ":%s %s %s %s %s", &changed.oldMode, &changed.newMode, &changed.oldID, &changed.newID, &letter); err != nil {
			return nil, fmt.Errorf("read git diff: %w", err)
		}
		changed.Status = statusOf(letter)
		if changed.Status == protocol.FileRenamed {
			changed.OldPath = next()
		}
		changed.Path = next()
		changed.onDisk = changed.newMode != absentMode && strings.Trim(changed.newID, "0") == ""
		if changed.oldMode == absentMode {
			changed.oldID = "" // as an untracked file has it
		}
		byPath[changed.Path] = changed
		changes = append(changes, changed)
	}
	for len(fields) > 0 {
		counts, name := readCounts(next())
		if name == "" {
			next()
			name = next()
		}
		if changed := byPath[name]; changed != nil {
			counts.noteOn(&changed.ChangedFile)
		}
	}
	return changes, nil
}

func statusOf(letter string) string {
	switch letter[0] {
	case 'A':
		return protocol.FileAdded
	case 'D':
		return protocol.FileDeleted
	case 'R':
		return protocol.FileRenamed
	default:
		return protocol.FileModified
	}
}

// counts is a line of --numstat. A binary file has dashes.
type counts struct{ added, deleted string }

// readCounts returns no name where two follow in fields of their own.
func readCounts(line string) (read counts, name string) {
	read.added, line, _ = strings.Cut(line, "\t")
	read.deleted, name, _ = strings.Cut(line, "\t")
	return read, name
}

func (c counts) noteOn(file *protocol.ChangedFile) {
	file.Additions, _ = strconv.Atoi(c.added)
	file.Deletions, _ = strconv.Atoi(c.deleted)
	if c.added == "-" {
		file.Kind = protocol.KindBinary
	}
}
