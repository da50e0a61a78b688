//go:build unix

package ship_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host"
	"agentcontroller/connector/repo/git"
	"agentcontroller/connector/repo/program"
	"agentcontroller/connector/repo/review"
	"agentcontroller/connector/repo/ship"
	"agentcontroller/shared/protocol"
)

// project is a real repository in a scratch home.
type project struct {
	t            *testing.T
	home, folder string
	environment  []string
}

func newProject(t *testing.T, script string) *project {
	t.Parallel()
	home, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	p := &project{t: t, home: home, folder: home, environment: []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}}
	p.sh(`git config --global user.name Test; git config --global user.email test@example.com; git config --global core.quotepath false
		git config --global init.defaultbranch main; git init -q 'my 项目'`)
	p.folder = filepath.Join(home, "my 项目")
	p.sh(script)
	return p
}

const (
	first    = "seq 20 > notes && echo other > other && git add -A && git commit -qm First\n"
	remote   = `git init -q --bare ../remote && git remote add origin ../remote && git push -qu origin main` + "\n"
	diverged = first + "git checkout -qb work && echo work > added && sed 1d notes > n && mv n notes && git add -A && git commit -qm Work\n" +
		"git checkout -q main && echo main > theirs && git add -A && git commit -qm Main && git checkout -q work\n"
)

func hook(name, script string) string {
	return "mkdir -p .git/hooks; printf '#!/bin/sh\\n%s\\n' '" + script + "' > .git/hooks/" + name + "; chmod +x .git/hooks/" + name + "\n"
}

func (p *project) sh(script string) string {
	p.t.Helper()
	command := exec.CommandContext(p.t.Context(), "sh", "-ec", script)
	command.Dir = p.folder
	command.Env = p.environment
	out, err := command.CombinedOutput()
	require.NoError(p.t, err, "%s\n%s", script, out)
	return strings.TrimRight(string(out), "\n")
}

func (p *project) open(folder string) *git.Repo {
	repo, err := git.Open(p.t.Context(), filepath.Join(p.folder, folder), p.environment)
	require.NoError(p.t, err)
	return repo
}

func (p *project) job() ship.Job {
	desk := p.t.TempDir()
	return ship.Job{ID: desk, Desk: program.Desk(desk), Repo: p.open("")}
}

func (p *project) commit(order protocol.GitOrder) error {
	order.Message += "Change"
	_, err := p.job().Commit(p.t.Context(), order)
	return err
}

// everything is what a failure must leave as it was.
func (p *project) everything() string {
	return p.sh(`git for-each-ref; git stash list; git ls-files -s; git status --porcelain; git diff; git worktree list
		find .git -name 'MERGE_*' -o -name '*.lock'`)
}

func faultOf(t *testing.T, code string, err error) host.Fault {
	t.Helper()
	fault, told := errors.AsType[*host.Fault](err)
	require.True(t, told, "%v", err)
	require.Equal(t, code, fault.Code, fault.Detail)
	return *fault
}

func TestTheFirstCommitTakesEveryKindOfFileAndItsMessageAsGiven(t *testing.T) {
	p := newProject(t, `echo a > ./-f; echo b > ':(top)b'; echo c > '说明 *.txt'; printf 'a\r\nb\r\n' > crlf; printf '\0\1' > binary; ln -s /nowhere link
		echo x > secret; echo secret > .git/info/exclude
		git config filter.lfs.clean 'echo pointer; cat > /dev/null'; echo 'big filter=lfs' > .gitattributes; echo contents > big
		git init -q inner; git -C inner commit -qm Inner --allow-empty`)
	require.NoError(t, p.commit(protocol.GitOrder{Message: "#12 -m $(x)\n\n\n# kept  \n"}))
	assert.Equal(t, "#12 -m $(x)\n\n\n# kept  \nChange", p.sh("git cat-file commit HEAD | sed 1,4d"))
	assert.Equal(t, "-f\n.gitattributes\n:(top)b\nbig\nbinary\ncrlf\ninner\nlink\n说明 *.txt", p.sh("git ls-tree --name-only HEAD; git status --porcelain"))
	assert.Equal(t, "pointer\na\r\nb\r\n/nowhere", p.sh("git show HEAD:big HEAD:crlf HEAD:link"))
	faultOf(t, protocol.CodeNothingToDo, p.commit(protocol.GitOrder{}))
}

func TestChosenPathsTakeBothSidesOfARenameAndLeaveTheRestStaged(t *testing.T) {
	p := newProject(t, first+"mv notes moved; echo staged >> other; git add other; echo more >> other; echo a > 'a*'; echo b > ab")
	require.NoError(t, p.commit(protocol.GitOrder{Paths: []string{"moved", "./a*"}}))
	assert.Equal(t, "A\ta*\nR100\tnotes\tmoved", p.sh("git show --format= --name-status"))
	assert.Equal(t, "MM other\n?? ab", p.sh("git status --porcelain"))
	faultOf(t, protocol.CodeOutside, p.commit(protocol.GitOrder{Paths: []string{"../.gitconfig"}}))
	p.sh("ln -s .. out")
	faultOf(t, protocol.CodeNothingToDo, p.commit(protocol.GitOrder{Paths: []string{"out/.gitconfig"}}))
}

func TestTheIndexFollowsACommitThatSwapsFilesAndFolders(t *testing.T) {
	p := newProject(t, "mkdir folder; echo a > folder/a; echo b > file\n"+first+
		"rm -r folder file; echo c > folder; mkdir file; echo d > file/d; touch empty; git add -N empty; chmod +x notes")
	require.NoError(t, p.commit(protocol.GitOrder{}))
	assert.Empty(t, p.sh("git diff-files --name-only; git diff-index --cached --name-only HEAD; git status --porcelain"))
}

func TestASubfolderCommitsOnlyItsOwn(t *testing.T) {
	p := newProject(t, first+"mkdir sub; echo a > sub/a; echo staged >> other; git add other; echo b > b")
	job := p.job()
	job.Repo = p.open("sub")
	_, err := job.Commit(t.Context(), protocol.GitOrder{Message: "Sub"})
	require.NoError(t, err)
	assert.Equal(t, "sub/a\nM  other\n?? b", p.sh("git show --format= --name-only; git status --porcelain"))
}

func TestOnlyWhatWasReviewedIsCommitted(t *testing.T) {
	// The hook stands for an agent that writes while the commit is made.
	p := newProject(t, first+"echo reviewed > other\n"+hook("pre-commit", "echo slipped > other; touch late"))
	state := func() string {
		list, err := review.Branch(t.Context(), p.open(""), protocol.ScopeBranch)
		require.NoError(t, err)
		return list.State
	}
	old := state()
	p.sh("touch new")
	faultOf(t, protocol.CodeStateChanged, p.commit(protocol.GitOrder{State: old}))
	require.NoError(t, p.commit(protocol.GitOrder{State: state()}))
	assert.Equal(t, "reviewed\n M other\n?? late", p.sh("git show HEAD:other; git status --porcelain"))
}

func TestAFailingHookChangesNothingAndShowsNoCredential(t *testing.T) {
	p := newProject(t, first+"echo staged >> other; git add other; touch new\n"+
		hook("commit-msg", "seq 9999; echo at https://me:hunter2@example.com/x; exit 1"))
	before := p.everything()
	fault := faultOf(t, protocol.CodeHookFailed, p.commit(protocol.GitOrder{}))
	assert.True(t, strings.HasSuffix(fault.Git.Output, "9999\nat https://***@example.com/x"), fault.Git.Output)
	assert.LessOrEqual(t, len(fault.Git.Output), protocol.MaxGitOutputBytes)
	assert.Equal(t, before, p.everything())

	p.sh("rm .git/hooks/commit-msg; git config commit.gpgsign true; git config gpg.program false")
	faultOf(t, protocol.CodeGitFailed, p.commit(protocol.GitOrder{}))
	assert.Equal(t, before, p.everything())
}

func TestNothingIsCommittedInTheMiddleOfAMerge(t *testing.T) {
	p := newProject(t, diverged+"git merge -q --no-commit main")
	assert.Contains(t, faultOf(t, protocol.CodeGitFailed, p.commit(protocol.GitOrder{})).Detail, "A merge is under way")
}

func TestAJobThatNeverBeganHasNotLanded(t *testing.T) {
	p := newProject(t, first)
	landing, _, err := ship.Recover(t.Context(), "id", program.Desk(t.TempDir()), p.environment)
	require.NoError(t, err)
	assert.Equal(t, host.NotLanded, landing)
}

func TestAPushNeverForcesAndSendsOnlyItsBranch(t *testing.T) {
	p := newProject(t, first+remote+`git config remote.origin.push '+refs/heads/*:refs/heads/*'; git config remote.origin.mirror true
		git config push.followTags true; git tag -am Tag v1; git branch private; git symbolic-ref HEAD refs/heads/-f; git commit -qm Dash`)
	_, err := p.job().Push(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "refs/heads/-f\nrefs/heads/main\norigin", p.sh("git -C ../remote for-each-ref --format='%(refname)'; git config branch.-f.remote"))

	pushed := p.sh("git -C ../remote for-each-ref; git commit -qm Rewritten --amend")
	_, err = p.job().Push(t.Context())
	assert.Contains(t, faultOf(t, protocol.CodeGitFailed, err).Detail, "never forced")
	assert.Equal(t, pushed, p.sh("git -C ../remote for-each-ref"))
}

func TestAnUpdateThatCannotBeMadeChangesNothing(t *testing.T) {
	const conflicting = "git checkout -q main; sed 1s/1/x/ notes > n; mv n notes; git commit -qam Clash; git checkout -q work\n"
	for name, c := range map[string]struct{ script, code string }{
		"a conflict":            {conflicting, protocol.CodeConflict},
		"a failing hook":        {hook("pre-merge-commit", "exit 1"), protocol.CodeHookFailed},
		"a hook that rewrites":  {hook("commit-msg", "echo x >> theirs; exit 1"), protocol.CodeHookFailed},
		"a failing signature":   {"git config commit.gpgsign true; git config gpg.program false", protocol.CodeGitFailed},
		"an ignored file there": {"echo theirs > .git/info/exclude; echo mine > theirs", protocol.CodeUnsavedWork},
		"something staged":      {"touch staged; git add staged", protocol.CodeUnsavedWork},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, diverged+"git config merge.autostash true; echo stashed >> other; git stash -q\n"+c.script+"\necho mine >> other")
			before := p.everything()
			_, err := p.job().Update(t.Context())
			if fault := faultOf(t, c.code, err); c.code == protocol.CodeConflict {
				assert.Equal(t, []string{"notes"}, fault.Git.Conflicts)
			}
			assert.Equal(t, before, p.everything())
		})
	}
}

func TestABaseThatIsCheckedOutNowhereIsMergedInto(t *testing.T) {
	p := newProject(t, diverged+hook("pre-merge-commit", "test -e added -a -e theirs -a -e ~/allowed"))
	before := p.everything()
	_, err := p.job().Merge(t.Context(), nil, "")
	faultOf(t, protocol.CodeHookFailed, err)
	assert.Equal(t, before, p.everything())

	p.sh("touch ~/allowed")
	result, err := p.job().Merge(t.Context(), nil, "Bring it in")
	require.NoError(t, err)
	assert.Equal(t, result.Commit+" Bring it in", p.sh("git log -1 --merges --format='%H %s' main; git worktree list | sed 1d"))
	_, err = p.job().Merge(t.Context(), nil, "")
	faultOf(t, protocol.CodeNothingToDo, err)
}

func TestABaseInAnotherWorktreeKeepsItsUncommittedWork(t *testing.T) {
	p := newProject(t, diverged+"git worktree add -q ../base main; echo mine >> ../base/other; echo mine >> ../base/notes")
	folder, err := p.job().BaseCheckout(t.Context())
	require.NoError(t, err)
	require.Equal(t, filepath.Join(p.home, "base"), folder)
	_, err = p.job().Merge(t.Context(), p.open("../base"), "")
	assert.Equal(t, "notes", faultOf(t, protocol.CodeUnsavedWork, err).Git.Output)

	p.sh("git -C ../base checkout -q notes")
	_, err = p.job().Merge(t.Context(), p.open("../base"), "")
	require.NoError(t, err)
	assert.Equal(t, "work\n M other", p.sh("cd ../base; cat added; git status --porcelain"))
}

func TestTheDefaultBranchIsUpdatedFromItsRemote(t *testing.T) {
	p := newProject(t, first+remote+"git clone -q ../remote ../clone; cd ../clone; touch new; git add new; git commit -qm New; git push -q")
	_, err := p.job().Update(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "New\nFirst", p.sh("git log --format=%s"))
	_, err = p.job().Update(t.Context())
	faultOf(t, protocol.CodeNothingToDo, err)
}

func TestAMergeReplacesNothingThatIsIgnored(t *testing.T) {
	for name, c := range map[string]struct{ theirs, ours string }{
		"a link for a folder": {"ln -s ../data data", "mkdir data; echo precious > data/db"},
		"a folder for a file": {"mkdir data; touch data/new", "echo precious > data"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, diverged+"git checkout -q main\n"+c.theirs+"; git add data; git commit -qm Data; git checkout -q work\n"+
				"echo data > .git/info/exclude\n"+c.ours)
			_, err := p.job().Update(t.Context())
			assert.Equal(t, "precious", p.sh("grep -rh precious data || true"))
			assert.Contains(t, faultOf(t, protocol.CodeUnsavedWork, err).Git.Output, "data")
		})
	}
}

func TestAMergeMaySwapTrackedFilesAndFolders(t *testing.T) {
	p := newProject(t, "mkdir folder; touch folder/a file\n"+diverged+
		"git checkout -q main; git rm -qr folder file; mkdir file; echo 1 | tee file/a > folder; git add -A; git commit -qm Swap; git checkout -q work")
	_, err := p.job().Update(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "1\n1", p.sh("cat folder file/a"))
}

// Aborting that rebase would take the merge off the base again.
func TestNothingIsMergedIntoABaseThatIsBeingRebased(t *testing.T) {
	p := newProject(t, diverged+"git worktree add -q ../base main; git -C ../base rebase -q --exec false HEAD~ || true")
	before := p.everything()
	_, err := p.job().Merge(t.Context(), nil, "")
	assert.Contains(t, faultOf(t, protocol.CodeGitFailed, err).Detail, "being rebased")
	assert.Equal(t, before, p.everything())
}

func TestACommitKeepsWhatASparseCheckoutLeavesOut(t *testing.T) {
	p := newProject(t, "mkdir in out; touch in/a out/b\n"+first+"git sparse-checkout set --sparse-index in; echo 1 > in/a")
	require.NoError(t, p.commit(protocol.GitOrder{}))
	assert.Equal(t, "M\tin/a", p.sh("git show --format= --name-status; git status --porcelain"))
}

func TestWhatIsStagedOutsideASparseCheckoutIsCommittedAsItIs(t *testing.T) {
	p := newProject(t, "mkdir in out; echo a > in/a; echo b > out/b; echo c > out/c\n"+first+
		`git checkout -qb theirs; echo changed > out/b; echo new > out/new; git rm -q out/c; git add -A; git commit -qm Theirs; git checkout -q main
		git sparse-checkout set in; git merge -q --squash theirs; rm .git/SQUASH_MSG`)
	require.NoError(t, p.commit(protocol.GitOrder{}))
	assert.Empty(t, p.sh("git diff --name-status theirs HEAD; git status --porcelain"))
}

func TestAFileThatGitIsToldNotToLookAtIsCommittedAsItWasReviewed(t *testing.T) {
	p := newProject(t, first+"echo staged > other; touch -t 202001010000 other; git add other; git update-index --skip-worktree other")
	require.NoError(t, p.commit(protocol.GitOrder{}))
	assert.Equal(t, "staged\nS other", p.sh("git show HEAD:other; git ls-files -v other"))
}
