package ship

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentcontroller/connector/host"
	"agentcontroller/connector/repo/git"
	"agentcontroller/connector/repo/program"
	"agentcontroller/connector/repo/review"
	"agentcontroller/shared/protocol"
)

const (
	// lockWait is how long another git may keep us from the user's index.
	lockWait = 10 * time.Second
	lockPoll = 50 * time.Millisecond
)

var (
	errNothingToCommit = host.Faultf(protocol.CodeNothingToDo, "There is nothing to commit.")
	errChanged         = host.Faultf(protocol.CodeStateChanged, "The folder has changed since it was reviewed, so nothing was committed. Review it again.")
)

type commitPlan struct {
	Branch string `json:"branch"`
	// Before is the commit that the folder was on, or the empty tree.
	Before string `json:"before"`
	// Paths are from the repository's top.
	Paths []string `json:"paths"`
}

// Commit works on a copy of the index, so that a failure leaves the user's as it was, and later writes stay out.
func (j Job) Commit(ctx context.Context, order protocol.GitOrder) (*protocol.GitResult, error) {
	if err := checkNothingUnderWay(j.Repo); err != nil {
		return nil, err
	}
	if err := j.checkReviewed(ctx, order.State); err != nil {
		return nil, err
	}
	present, gone, err := j.choose(ctx, order.Paths)
	if err != nil {
		return nil, err
	}
	writer, err := j.stage(ctx, present, gone)
	if err != nil {
		return nil, err
	}
	if err := j.checkReviewed(ctx, order.State); err != nil {
		return nil, err
	}
	p := commitPlan{Branch: j.Repo.Branch, Before: j.Repo.HeadOrEmpty(), Paths: slices.Concat(present, gone)}
	if err := j.store(plan{Commit: &p}); err != nil {
		return nil, err
	}
	// On top of a commit that an agent has just made, this index would take that back.
	if head, err := j.Repo.Resolve(ctx, "HEAD"); err != nil || head != j.Repo.Head {
		return nil, cmp.Or[error](err, errChanged)
	}
	writer = writer.With("GIT_REFLOG_ACTION="+j.reflogMark()).Setting("core.logAllRefUpdates", "true")
	output, failure := writer.Feed(ctx, order.Message, "commit", "--cleanup=verbatim", "--file=-")
	result, err := j.settleCommit(ctx, p, output)
	if result == nil && err == nil {
		err = cmp.Or[error](failure, host.Faultf(protocol.CodeGitFailed, "Git reported a commit, but it is not on this branch. Look at the repository."))
	}
	return result, err
}

// reflogMark tells our commit from any other, without a word in its message.
func (j Job) reflogMark() string { return "commit (agentctl " + protocol.Key(j.ID) + ")" }

func (j Job) checkReviewed(ctx context.Context, state string) error {
	if state == "" {
		return nil
	}
	same, err := review.IsAt(ctx, j.Repo, state)
	if err == nil && !same {
		return errChanged
	}
	return err
}

// choose returns the changed files at or below the wanted paths, with both sides of a rename.
func (j Job) choose(ctx context.Context, wanted []string) (present, gone []string, _ error) {
	chosen := map[string]bool{".": len(wanted) == 0}
	for _, name := range wanted {
		if !filepath.IsLocal(name) {
			return nil, nil, host.Faultf(protocol.CodeOutside, "%q is outside the thread's folder.", host.Start(name, host.MaxNameBytes))
		}
		chosen[path.Clean(filepath.ToSlash(name))] = true
	}
	isChosen := func(name string) bool {
		for name != "" && name != "." && !chosen[name] {
			name = path.Dir(name)
		}
		return chosen[name]
	}
	list, err := review.Uncounted(ctx, j.Repo, protocol.ScopeUncommitted)
	if err != nil {
		return nil, nil, err
	}
	for _, file := range list.Files {
		switch {
		case !isChosen(file.Path) && !isChosen(file.OldPath):
		case file.Status == protocol.FileDeleted:
			gone = append(gone, j.Repo.Prefix+file.Path)
		default:
			present = append(present, j.Repo.Prefix+file.Path)
			if file.OldPath != "" {
				gone = append(gone, j.Repo.Prefix+file.OldPath)
			}
		}
	}
	if len(present)+len(gone) == 0 {
		return nil, nil, errNothingToCommit
	}
	return present, gone, nil
}

// stage returns a Writer whose index differs from the last commit in these paths alone.
func (j Job) stage(ctx context.Context, present, gone []string) (git.Writer, error) {
	writer, err := j.Repo.CopyIndex(j.writer())
	if err != nil {
		return writer, err
	}
	before := j.Repo.HeadOrEmpty()
	conflicts, err := staged(ctx, j.Repo, before, "--diff-filter=U")
	if err != nil || len(conflicts) > 0 {
		return writer, cmp.Or[error](err, conflictIn("Some files have conflicts that are not resolved.", conflicts, ""))
	}
	if _, err := writer.WithoutHooks().Run(ctx, "read-tree", "--reset", "--no-recurse-submodules", before); err != nil {
		return writer, err
	}
	if err := writer.OnPaths(ctx, gone, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
		return writer, err
	}
	entries, onDisk, err := j.splitUnwatched(ctx, present)
	if err != nil {
		return writer, err
	}
	if err := writer.OnPaths(ctx, entries, "update-index", "-z", "--index-info"); err != nil {
		return writer, err
	}
	if err := writer.OnPaths(ctx, onDisk, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
		return writer, err
	}
	compared, err := writer.Ask(ctx, "diff-index", "--cached", "--quiet", before, "--")
	if err == nil && compared.ExitCode == 0 {
		return writer, errNothingToCommit // a filter has made them what they were
	}
	return writer, err
}

// splitUnwatched returns the index's entries for those of some paths whose files Git is told not to look at, as outside a sparse checkout,
// and the other paths. A review shows what is staged for the first, so that is what a commit takes.
func (j Job) splitUnwatched(ctx context.Context, paths []string) (entries, others []string, _ error) {
	view, err := j.Repo.View()
	if err != nil {
		return nil, nil, err
	}
	defer view.Close()
	listed, err := view.Entries(ctx, "--full-name")
	watched := setOf(paths)
	for _, entry := range listed {
		if entry.Unwatched && watched[entry.Path] {
			entries = append(entries, entry.Info)
			delete(watched, entry.Path)
		}
	}
	return entries, slices.DeleteFunc(slices.Clone(paths), func(name string) bool { return !watched[name] }), err
}

// settleCommit returns nil if no commit was made. Otherwise it brings the user's index up to date.
func (j Job) settleCommit(ctx context.Context, p commitPlan, output string) (*protocol.GitResult, error) {
	ref := "HEAD"
	if p.Branch != "" {
		ref = "refs/heads/" + p.Branch
	}
	if tip, err := j.Repo.Resolve(ctx, ref); err != nil || tip == "" {
		return nil, err
	}
	commit, err := j.Repo.Line(ctx, "log", "--walk-reflogs", "--no-show-signature", "--fixed-strings", "--grep-reflog="+j.reflogMark(),
		"-1", "--format=%H", ref, "--")
	if err != nil || commit == "" {
		return nil, err
	}
	if err := j.refreshIndex(ctx, p, commit); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		output = program.Shown(output + "\nThe commit is made, but the index still has the old files. Run git reset. " + host.Sentence(err))
	}
	return &protocol.GitResult{Commit: commit, Branch: p.Branch, Output: output}, nil
}

func (j Job) refreshIndex(ctx context.Context, p commitPlan, commit string) error {
	if head, err := j.Repo.Resolve(ctx, "HEAD"); err != nil || head != commit {
		return err // someone has gone on from there, and the index is theirs
	}
	committed, err := differing(ctx, j.Repo, p.Before, commit) // a hook may have added some
	if err != nil {
		return err
	}
	entries, err := j.indexEntries(ctx, commit, setOf(slices.Concat(committed, p.Paths)))
	if err != nil {
		return err
	}
	for end := time.Now().Add(lockWait); time.Now().Before(end) && ctx.Err() == nil; time.Sleep(lockPoll) {
		if _, err := os.Lstat(filepath.Join(j.Repo.Dir, "index.lock")); err != nil {
			break
		}
	}
	// git reset would do the same, but it matches each path against the whole index.
	if err := j.writer().OnPaths(ctx, entries, "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	_, _ = j.writer().WithoutHooks().Run(ctx, "update-index", "-q", "--refresh") // or the next git status notes the files' times
	return nil
}

// indexEntries says what a commit has at those of some paths where the user's index differs, as update-index reads it.
func (j Job) indexEntries(ctx context.Context, commit string, paths map[string]bool) (entries []string, _ error) {
	view, err := j.Repo.View()
	if err != nil {
		return nil, err
	}
	defer view.Close()
	out, err := view.Run(ctx, nil, "diff-index", "--cached", "--raw", "-z", "--no-abbrev", "--ita-invisible-in-index", "--ignore-submodules=none", commit, "--")
	for record := range slices.Chunk(git.Fields(out), 2) {
		// The commit's side is first. Where it lacks the file, its mode is 0, which removes the entry.
		sides := strings.Fields(strings.TrimPrefix(record[0], ":"))
		if len(record) == 2 && len(sides) > 2 && paths[record[1]] {
			entries = append(entries, sides[0]+" "+sides[2]+"\t"+record[1])
		}
	}
	return entries, err
}

// HookCanStage reports whether a hook runs that could add what is in the folder by then to a commit.
func HookCanStage(ctx context.Context, repo *git.Repo) bool {
	folder, err := repo.HooksFolder(ctx)
	if err != nil {
		return true
	}
	entries, _ := os.ReadDir(folder) // then there is none
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return strings.TrimSuffix(entry.Name(), ".exe") == "pre-commit" })
}
