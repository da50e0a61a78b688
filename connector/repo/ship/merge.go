package ship

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentcontroller/connector/host"
	"agentcontroller/connector/repo/git"
	"agentcontroller/connector/repo/review"
	"agentcontroller/shared/protocol"
)

const (
	maxConflicts = 50
	// maxPathsAsked keeps one command line within every system's limit.
	maxPathsAsked = 100
)

type mergePlan struct {
	// Source is the commit that goes into Branch, which was at Before.
	Source string `json:"source"`
	Branch string `json:"branch"`
	Before string `json:"before"`
	// Checkout is the folder that has Branch, if any has.
	Checkout string `json:"checkout,omitempty"`
	// Tree is what the merge will give. It is empty for a fast-forward, and before Git 2.38.
	Tree      string    `json:"tree,omitempty"`
	Forward   bool      `json:"forward,omitempty"`
	StartedAt time.Time `json:"startedAt"`
}

func conflictIn(detail string, files []string, output string) *host.Fault {
	fault := host.Faultf(protocol.CodeConflict, "%s", detail)
	fault.Git = &protocol.GitResult{Conflicts: FirstNames(files, maxConflicts), Output: output}
	return fault
}

func mergeConflict(files []string, output string) *host.Fault {
	return conflictIn("The branches conflict, so nothing was merged.", files, output)
}

func (j Job) base(ctx context.Context) (git.Base, error) {
	if err := checkOnBranch(j.Repo); err != nil {
		return git.Base{}, err
	}
	base, err := j.Repo.Base(ctx)
	if err == nil && base.Name == "" {
		err = host.Faultf(protocol.CodeNothingToDo, "%s has no base branch to go into.", j.Repo.Branch)
	}
	return base, err
}

// BaseCheckout is the folder that has the base checked out. It is empty if none has.
func (j Job) BaseCheckout(ctx context.Context) (string, error) {
	base, err := j.base(ctx)
	if err != nil || base.Local == "" {
		return "", err
	}
	folder, err := j.Repo.Line(ctx, "for-each-ref", "--format=%(worktreepath)", "--", base.Local)
	if err != nil || folder == "" || !git.IsTop(folder) {
		return "", err
	}
	return filepath.EvalSymlinks(folder)
}

// Merge brings this branch into its base, in the repository that has that checked out, if any.
func (j Job) Merge(ctx context.Context, checkout *git.Repo, message string) (*protocol.GitResult, error) {
	base, err := j.base(ctx)
	if err != nil {
		return nil, err
	}
	if err := checkNothingUnderWay(j.Repo); err != nil {
		return nil, err
	}
	if list, err := review.Uncounted(ctx, j.Repo, protocol.ScopeUncommitted); err != nil || len(list.Files) > 0 {
		return nil, cmp.Or[error](err, host.Faultf(protocol.CodeUnsavedWork, "This thread's folder has changes that are not committed. Commit them first."))
	}
	if isBeingRebased(j.Repo, base.Local) {
		return nil, host.Faultf(protocol.CodeGitFailed, "%s is being rebased on the machine. Finish or abort that first.", base.Name)
	}
	p := mergePlan{Source: j.Repo.Head, Branch: base.Name}
	if p.Before, err = j.Repo.Resolve(ctx, cmp.Or(base.Local, base.Remote)); err != nil {
		return nil, err
	}
	if merged, err := j.Repo.Contains(ctx, p.Before, p.Source); err != nil || merged {
		return nil, cmp.Or[error](err, host.Faultf(protocol.CodeNothingToDo, "%s already has every commit of this branch.", base.Name))
	}
	return j.merge(ctx, p, checkout, cmp.Or(message, fmt.Sprintf("Merge branch '%s' into %s", j.Repo.Branch, base.Name)))
}

// Update brings the base into this branch.
func (j Job) Update(ctx context.Context) (*protocol.GitResult, error) {
	if err := checkOnBranch(j.Repo); err != nil {
		return nil, err
	}
	base, err := j.Repo.Base(ctx)
	if err != nil || len(base.Refs()) == 0 {
		return nil, cmp.Or[error](err, host.Faultf(protocol.CodeNothingToDo, "%s has no base or remote branch to update from.", j.Repo.Branch))
	}
	if remote := j.Repo.Remote(); base.Remote != "" && remote != "" {
		refspec := "+refs/heads/" + cmp.Or(base.Name, j.Repo.Branch) + ":" + base.Remote
		if _, err := j.writer().Run(ctx, "fetch", "--no-tags", "--no-prune", "--no-recurse-submodules", "--refmap=", "--", remote, refspec); err != nil {
			return nil, err
		}
	}
	ref, err := j.newest(ctx, base)
	if err != nil {
		return nil, err
	}
	p := mergePlan{Branch: j.Repo.Branch, Before: j.Repo.Head}
	if p.Source, err = j.Repo.Resolve(ctx, ref); err != nil {
		return nil, err
	}
	name := strings.TrimPrefix(strings.TrimPrefix(ref, "refs/heads/"), "refs/remotes/")
	return j.merge(ctx, p, j.Repo, fmt.Sprintf("Merge branch '%s' into %s", name, j.Repo.Branch))
}

// newest is whichever of the base's local and remote branch has more commits that this one lacks.
func (j Job) newest(ctx context.Context, base git.Base) (newest string, _ error) {
	most := 0
	for _, ref := range base.Refs() {
		lacking, err := count(ctx, j.Repo, []string{ref}, j.Repo.Head)
		if err != nil {
			return "", err
		}
		if lacking > most {
			newest = ref
			most = lacking
		}
	}
	if most == 0 {
		return "", host.Faultf(protocol.CodeNothingToDo, "This branch already has every commit of %s.", base.Shown())
	}
	return newest, nil
}

func (j Job) merge(ctx context.Context, p mergePlan, checkout *git.Repo, message string) (_ *protocol.GitResult, err error) {
	if p.Forward, err = j.Repo.Contains(ctx, p.Source, p.Before); err != nil {
		return nil, err
	}
	if !p.Forward {
		if p.Tree, err = j.rehearse(ctx, p); err != nil {
			return nil, err
		}
	}
	var incoming []string
	if checkout != nil {
		p.Checkout = checkout.Top
		if incoming, err = checkRoom(ctx, checkout, p); err != nil {
			return nil, err
		}
	}
	p.StartedAt = time.Now()
	if err := j.store(plan{Merge: &p}); err != nil {
		return nil, err
	}
	var output string
	var failure error
	if checkout == nil {
		output, failure = j.mergeAside(ctx, p, message)
	} else if output, failure = runMerge(ctx, checkout.Writer(j.Desk), p, message); failure != nil && !p.Forward {
		// These had none of the user's changes. What a hook has written to them would keep Git from taking the merge back.
		if half, _ := isHalfMerged(ctx, checkout, p); half { // settleMerge tells of an error
			_ = checkout.Writer(j.Desk).OnPaths(ctx, incoming, "update-index", "--add", "--remove", "-z", "--stdin")
		}
	}
	result, err := j.settleMerge(ctx, p, output)
	if result == nil && err == nil {
		err = cmp.Or[error](failure, host.Faultf(protocol.CodeGitFailed, "Git reported a merge, but %s does not have it. Look at the repository.", p.Branch))
	}
	return result, err
}

// rehearse merges in memory. An older Git cannot, and meets a conflict in the folder, where it is then taken back.
func (j Job) rehearse(ctx context.Context, p mergePlan) (tree string, _ error) {
	result, err := j.writer().Ask(ctx, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", p.Before, p.Source)
	fields := git.Fields(result.Answer)
	switch {
	case err != nil || len(fields) == 0:
		return "", err
	case result.ExitCode == 1:
		return "", mergeConflict(fields[1:], "CONFLICT in "+strings.Join(FirstNames(fields[1:], maxConflicts), "\nCONFLICT in "))
	default:
		return fields[0], nil
	}
}

// checkRoom returns the paths that a merge will write, unless the user has work there, ignored files included.
func checkRoom(ctx context.Context, checkout *git.Repo, p mergePlan) (incoming []string, err error) {
	if err := checkNothingUnderWay(checkout); err != nil {
		return nil, err
	}
	if checkout.Head != p.Before || checkout.Branch != p.Branch {
		return nil, host.Faultf(protocol.CodeGitFailed, "%s has just changed in %s. Try again.", p.Branch, checkout.Top)
	}
	from := p.Before
	if !p.Forward && p.Tree == "" {
		if from, err = checkout.Line(ctx, "merge-base", p.Before, p.Source); err != nil {
			return nil, host.Faultf(protocol.CodeGitFailed, "The branches have no commit in common.")
		}
	}
	if incoming, err = differing(ctx, checkout, from, cmp.Or(p.Tree, p.Source)); err != nil {
		return nil, err
	}
	inTheWay, err := workIn(ctx, checkout, p, incoming)
	if err != nil || len(inTheWay) == 0 {
		return incoming, err
	}
	fault := host.Faultf(protocol.CodeUnsavedWork, "Uncommitted work in %s is in the way, so nothing was merged. Commit or move it first.", checkout.Top)
	fault.Git = &protocol.GitResult{Output: strings.Join(FirstNames(inTheWay, maxConflicts), "\n")}
	return nil, fault
}

func workIn(ctx context.Context, checkout *git.Repo, p mergePlan, incoming []string) (work []string, err error) {
	if !p.Forward { // Git makes no merge commit while anything is staged
		if work, err = staged(ctx, checkout, p.Before); err != nil {
			return nil, err
		}
	}
	whole := *checkout
	whole.Folder = whole.Top
	whole.Prefix = ""
	list, err := review.Uncounted(ctx, &whole, protocol.ScopeUncommitted)
	if err != nil {
		return nil, err
	}
	written := setOf(incoming)
	for _, file := range list.Files {
		if written[file.Path] || written[file.OldPath] {
			work = append(work, file.Path)
		}
	}
	added, err := differing(ctx, checkout, p.Before, cmp.Or(p.Tree, p.Source), "--diff-filter=A")
	if err != nil {
		return nil, err
	}
	replaced, err := untrackedAt(ctx, &whole, slices.DeleteFunc(added, func(name string) bool { return !written[name] }))
	return slices.Compact(slices.Sorted(slices.Values(append(work, replaced...)))), err
}

// untrackedAt lists what new files would replace: an untracked file at their path, on the way to it or below it.
// Git deletes those without a word if they are ignored, whatever --no-overwrite-ignore says, unless it fast-forwards.
func untrackedAt(ctx context.Context, checkout *git.Repo, added []string) ([]string, error) {
	taken := map[string]bool{}
	for _, name := range added {
		for part := name; part != "."; part = path.Dir(part) {
			if info, err := os.Lstat(filepath.Join(checkout.Top, part)); err == nil && (part == name || !info.IsDir()) {
				taken[part] = true
			}
		}
	}
	view, err := checkout.View()
	if err != nil {
		return nil, err
	}
	defer view.Close()
	var untracked []string
	for paths := range slices.Chunk(slices.Collect(maps.Keys(taken)), maxPathsAsked) {
		found, err := view.List(ctx, append([]string{"--others", "--"}, paths...)...)
		if err != nil {
			return nil, err
		}
		untracked = append(untracked, found...)
	}
	return untracked, nil
}

func runMerge(ctx context.Context, writer git.Writer, p mergePlan, message string) (output string, _ error) {
	file := writer.Desk.Path("message")
	if err := os.WriteFile(file, []byte(message), 0o600); err != nil {
		return "", err
	}
	output, failure := writer.Run(ctx, "merge", "--commit", "--no-squash", "--no-edit", "--no-autostash", "--no-overwrite-ignore", "--no-stat",
		"--cleanup=whitespace", "--file", file, p.Source)
	if failure == nil {
		return output, nil
	}
	unmerged, err := writer.Ask(ctx, "diff-index", "--cached", "--name-only", "-z", "--diff-filter=U", p.Before, "--")
	if err == nil && len(unmerged.Answer) > 0 {
		return output, mergeConflict(git.Fields(unmerged.Answer), output)
	}
	return output, failure
}

func (j Job) scratch() string { return j.Desk.Path("merge") }

// mergeAside is for a branch that is checked out nowhere. It moves in one step, and only from where it was.
func (j Job) mergeAside(ctx context.Context, p mergePlan, message string) (output string, _ error) {
	ref := "refs/heads/" + p.Branch
	expected := p.Before
	if local, err := j.Repo.Resolve(ctx, ref); err != nil {
		return "", err
	} else if local == "" {
		expected = ""
	}
	merged := p.Source
	if !p.Forward || j.Repo.Setting("merge.ff") == "false" {
		hooks, err := j.Repo.HooksFolder(ctx)
		if err != nil {
			return "", err
		}
		if _, err := j.writer().WithoutHooks().Run(ctx, "worktree", "add", "--detach", "--", j.scratch(), p.Before); err != nil {
			return "", err
		}
		aside := j.writer().Setting("core.hooksPath", hooks)
		aside.Folder = j.scratch()
		if output, err = runMerge(ctx, aside, p, message); err != nil {
			return output, err
		}
		head, err := aside.Ask(ctx, "rev-parse", "HEAD")
		if err != nil {
			return output, err
		}
		merged = strings.TrimSpace(string(head.Answer))
	}
	_, err := j.writer().Run(ctx, "update-ref", "-m", "merge "+j.Repo.Branch, ref, merged, expected)
	return output, err
}

// settleMerge returns nil if the branch lacks the source, after taking back what a merge has left half done.
func (j Job) settleMerge(ctx context.Context, p mergePlan, output string) (*protocol.GitResult, error) {
	if _, err := os.Lstat(j.scratch()); err == nil {
		_, _ = j.writer().WithoutHooks().Run(ctx, "worktree", "remove", "--force", "--force", "--", j.scratch()) // Git prunes what stays
	}
	tip, err := j.Repo.Resolve(ctx, "refs/heads/"+p.Branch)
	if err != nil || tip == "" {
		return nil, err
	}
	if merged, err := j.Repo.Contains(ctx, tip, p.Source); err != nil {
		return nil, err
	} else if merged {
		return &protocol.GitResult{Commit: tip, Branch: p.Branch, Output: output}, nil
	}
	if p.Checkout == "" || tip != p.Before {
		return nil, nil
	}
	checkout, err := git.Open(ctx, p.Checkout, j.Repo.Environment)
	if err != nil {
		return nil, err
	}
	if half, err := isHalfMerged(ctx, checkout, p); err != nil || !half {
		return nil, err
	}
	_, err = checkout.Writer(j.Desk).WithoutHooks().Run(ctx, "reset", "--merge")
	if fault, failed := errors.AsType[*host.Fault](err); failed {
		fault.Detail = fmt.Sprintf("The merge did not finish, and could not be taken back in %s. Run git merge --abort there.", p.Checkout)
	}
	return nil, err
}

// isHalfMerged is false for what someone has done in the folder since.
func isHalfMerged(ctx context.Context, checkout *git.Repo, p mergePlan) (bool, error) {
	index, err := os.Stat(filepath.Join(checkout.Dir, "index"))
	if err != nil || checkout.Branch != p.Branch {
		return false, nil //nolint:nilerr // without an index nothing was merged
	}
	marker := filepath.Join(checkout.Dir, "MERGE_HEAD")
	if info, err := os.Stat(marker); err == nil {
		source, err := checkout.Resolve(ctx, "MERGE_HEAD")
		return source == p.Source && info.ModTime().Sub(p.StartedAt) < git.MaxWrite, err
	}
	// Git writes that file only after its first hook.
	if p.Tree == "" || index.ModTime().Sub(p.StartedAt) > git.MaxWrite {
		return false, nil
	}
	different, err := staged(ctx, checkout, p.Tree)
	return len(different) == 0, err
}
