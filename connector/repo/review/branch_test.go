//go:build unix

package review_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host"
	"agentcontroller/connector/repo/git"
	"agentcontroller/connector/repo/repotest"
	"agentcontroller/connector/repo/review"
	"agentcontroller/shared/protocol"
)

// branch also holds each folder's uncounted list to the same state, or a commit of what was reviewed would be refused.
func branch(f repotest.Folder) protocol.ChangeList {
	list, err := review.Branch(f.T.Context(), f.Open(), protocol.ScopeBranch)
	require.NoError(f.T, err)
	uncounted, err := review.Uncounted(f.T.Context(), f.Open(), protocol.ScopeBranch)
	require.NoError(f.T, err)
	assert.Equal(f.T, list.State, uncounted.State)
	return list
}

func lines(files []protocol.ChangedFile) (described []string) {
	for _, file := range files {
		described = append(
			described,
			strings.Join(
				strings.Fields(fmt.Sprint(file.Status, " ", file.OldPath, " ", file.Path, " +", file.Additions, " -", file.Deletions, " ", file.Kind)),
				" ",
			),
		)
	}
	return described
}

func diff(f repotest.Folder, path string) string {
	page, err := review.BranchOf{Repo: f.Open()}.Diff(f.T.Context(), protocol.Query{Path: path, Context: 3}, "")
	require.NoError(f.T, err)
	return page.Text
}

func codeOf(err error) string {
	if fault, told := errors.AsType[*host.Fault](err); told {
		return fault.Code
	}
	return fmt.Sprint(err)
}

func TestNamesAreOnlyNames(t *testing.T) {
	names := []string{"--output=x", "-p", ":(glob)*", "a b.txt", "tab\there", "说明.md"}
	f := repotest.Committed(t, `for n in --output=x -p ':(glob)*' 'a b.txt' "$(printf 'tab\there')" 说明.md; do echo old > "./$n"; done`)
	f.Shell(`for n in ./*; do echo "$n" > "$n"; done`)
	list := branch(f)
	require.Len(t, list.Files, len(names))
	for i, name := range names {
		assert.Equal(t, name, list.Files[i].Path)
		assert.Equal(t, "@@ -1 +1 @@\n-old\n+./"+name+"\n", diff(f, name))
	}
}

func TestEachKindOfChange(t *testing.T) {
	f := repotest.Committed(
		t,
		`seq 20 > moved; seq 30 60 > staged; echo gone > gone; printf '\0\1' > picture; ln -s moved link; echo same > touched; echo x > mode
		git init -q ../library && git -C ../library commit -qm One --allow-empty && git submodule -q add ../library library`,
	)
	f.Shell(`git checkout -qb work; mv moved elsewhere; echo 21 >> elsewhere; git mv staged renamed; rm gone; printf '\0\2' > picture; ln -sfn gone link
		touch -d 2001-01-01 touched; chmod +x mode; printf '\0' > new.bin; printf 'no end' > new.txt; git init -q nested; git -C library commit -qm Two --allow-empty`)
	assert.Equal(t, []string{
		"renamed moved elsewhere +1 -0", "deleted gone +0 -1", "modified library +1 -1 submodule", "modified link +1 -1 link", "modified mode +0 -0",
		"added nested +0 -0 submodule", "added new.bin +0 -0 binary", "added new.txt +1 -0", "modified picture +0 -0 binary", "renamed staged renamed +0 -0",
	}, lines(branch(f).Files))
	assert.Equal(t, "@@ -18,3 +18,4 @@\n 18\n 19\n 20\n+21\n", diff(f, "elsewhere"))
	assert.Equal(t, "@@ -1 +0,0 @@\n-gone\n", diff(f, "gone"))
	assert.Equal(t, "@@ -0,0 +1 @@\n+no end\n\\ No newline at end of file\n", diff(f, "new.txt"))
	assert.Contains(t, diff(f, "link"), "+gone")
	assert.Empty(t, diff(f, "picture")+diff(f, "renamed")+diff(f, "library"))
}

func TestLineEnds(t *testing.T) {
	f := repotest.Committed(t, `printf 'a\r\nb\r\n' > kept; git add kept; git config core.autocrlf true; printf 'a\r\nb\r\n' > converted`)
	f.Shell(`printf 'a\r\nc\r\n' | tee kept > converted`)
	assert.Equal(t, []string{"modified converted +1 -1", "modified kept +1 -1"}, lines(branch(f).Files))
	assert.Equal(t, "@@ -1,2 +1,2 @@\n a\n-b\n+c\n", diff(f, "converted"))
	assert.Equal(t, "@@ -1,2 +1,2 @@\n a\r\n-b\r\n+c\r\n", diff(f, "kept"))
}

func TestAFileInLFSIsComparedWithItsPointer(t *testing.T) {
	f := repotest.Committed(t, `echo '*.psd filter=lfs' > .gitattributes
		printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 6\n' "$(echo large | sha256sum | cut -c-64)" | tee same.psd > other.psd`)
	f.Shell("echo large > same.psd; echo edited > other.psd")
	assert.Equal(t, []string{"modified other.psd +0 -0 lfs"}, lines(branch(f).Files))
}

func TestRepositoriesOfEveryShape(t *testing.T) {
	for name, script := range map[string]string{
		"no commit":     "git init -q; echo 1 > a; git add a",
		"SHA-256":       "git init -q --object-format=sha256; git commit -qm First --allow-empty; echo 1 > a",
		"a split index": "git init -q; git config core.splitIndex true; touch b; git add b; git commit -qm First; echo 1 > a",
		"no branch":     "git init -q; git commit -qm First --allow-empty; git checkout -q --detach; echo 1 > a; git add a; git commit -qm Second",
		"a subfolder":   "git init -q ..; git add ../.gitconfig; git commit -qm First; echo 1 > a; echo 1 > ../outside",
		"unpushed":      "git init -q ../origin; git -C ../origin commit -qm First --allow-empty; git clone -q ../origin .; echo 1 > a; git add a; git commit -qm Second",
	} {
		t.Run(name, func(t *testing.T) {
			f := repotest.New(t)
			f.Shell(script)
			assert.Equal(t, []string{"added a +1 -0"}, lines(branch(f).Files))
			assert.Equal(t, "@@ -0,0 +1 @@\n+1\n", diff(f, "a"))
		})
	}
	_, err := git.Open(t.Context(), repotest.New(t).Path, nil)
	assert.ErrorIs(t, err, git.ErrNoRepository)
}

func TestASubfolderShowsOnlyItsOwn(t *testing.T) {
	f := repotest.Committed(t, "mkdir app; echo top > a; echo inner > app/a")
	f.Shell("echo secret > a; echo changed > app/a")
	f.Path = filepath.Join(f.Path, "app")
	assert.Equal(t, []string{"modified a +1 -1"}, lines(branch(f).Files))
	assert.Equal(t, "@@ -1 +1 @@\n-inner\n+changed\n", diff(f, "a"))
	_, err := review.BranchOf{Repo: f.Open()}.Diff(t.Context(), protocol.Query{Path: "../a"}, "")
	assert.Equal(t, protocol.CodeOutside, codeOf(err))
}

func TestWhatTheBaseGainedIsNotTheBranchs(t *testing.T) {
	f := repotest.Committed(t, "")
	f.Shell("git branch work; echo 1 > theirs; git add .; git commit -qm Theirs; git checkout -q work; echo 1 > ours")
	assert.Equal(t, []string{"added ours +1 -0"}, lines(branch(f).Files))
}

func TestAReadRunsNothingThatTheRepositoryNamesAndWritesNothing(t *testing.T) {
	f := repotest.Committed(t, "seq 9 > a; seq 20 > b; echo 1 > touched")
	f.Shell(`printf '#!/bin/sh\ntouch "$HOME/ran"\ncat\n' > ../trap; chmod +x ../trap; echo '* filter=x diff=x' > .gitattributes
		for key in filter.x.clean filter.x.process diff.x.textconv diff.x.command diff.external core.fsmonitor; do git config $key "$HOME/trap"; done
		git config --global filter.x.clean "$HOME/trap"; cp ../trap .git/hooks/post-index-change
		echo 10 >> a; mv b c; touch -d 2001-01-01 touched`)
	const state = "find .git -type f -exec sha256sum {} + | sort"
	before := f.Shell(state)
	assert.Equal(t, []string{"added .gitattributes +1 -0", "modified a +1 -0", "renamed b c +0 -0"}, lines(branch(f).Files))
	assert.Contains(t, diff(f, "a"), "+10")
	_, err := review.Complete(t.Context(), f.Path, f.Open(), "a")
	require.NoError(t, err)
	assert.NoFileExists(t, filepath.Join(f.Path, "../ran"))
	assert.Equal(t, before, f.Shell(state))

	f.Shell("git status > /dev/null 2>&1 < /dev/null || true")
	assert.FileExists(t, filepath.Join(f.Path, "../ran"), "plain git would have run it")
}

func TestMarksLapseOnlyWhenAFileChanges(t *testing.T) {
	f := repotest.Committed(t, "echo 1 | tee a > b")
	f.Shell("git checkout -qb work; echo 2 | tee a b > c")
	reviewed := branch(f)
	f.Shell("git add -A; git commit -qm Second")
	assert.Equal(t, reviewed, branch(f))

	f.Shell("echo 3 > b")
	now := branch(f)
	assert.Equal(t, reviewed.Files[0].Fingerprint, now.Files[0].Fingerprint)
	assert.NotEqual(t, reviewed.Files[1].Fingerprint, now.Files[1].Fingerprint)
	for state, want := range map[string]bool{reviewed.State: false, now.State: true} {
		same, err := review.IsAt(t.Context(), f.Open(), state)
		require.NoError(t, err)
		assert.Equal(t, want, same)
	}
}

func TestACredentialStaysOneUnderAnotherName(t *testing.T) {
	f := repotest.Committed(t, "seq 20 > .env; echo 1 > config")
	f.Shell("mv .env plain; rm config; mkdir config; echo hunter2 > config/.env")
	_, err := review.BranchOf{Repo: f.Open()}.Diff(t.Context(), protocol.Query{Path: "plain"}, "")
	assert.Equal(t, protocol.CodeNeedsAdmin, codeOf(err))
	assert.Equal(t, "@@ -1 +0,0 @@\n-1\n", diff(f, "config"))
}

func allDiffs(f repotest.Folder, path string) (diffs []protocol.FileDiff, pages int) {
	for cursor := ""; pages == 0 || cursor != ""; pages++ {
		page, err := review.BranchOf{Repo: f.Open()}.Diffs(f.T.Context(), protocol.Query{Path: path, Context: 3}, cursor)
		require.NoError(f.T, err)
		diffs, cursor = append(diffs, page.Diffs...), page.NextCursor
	}
	return diffs, pages
}

func TestDiffsThatAreReadTogetherAreEachTheirFilesOwn(t *testing.T) {
	f := repotest.Committed(t, `mkdir many; for i in $(seq 100 199); do echo "old $i" > many/$i; done; seq 9 > moved; echo gone > gone; printf a > open`)
	f.Shell(`for i in $(seq 100 199); do seq $i 999 > many/$i; done; git mv moved many/here; rm gone; printf b > open; printf '\0' > binary; echo k > .env
		printf 'diff --git a/a/0 b/b/0\n@@ -1 +1 @@\n' > patch`)
	diffs, pages := allDiffs(f, "")
	require.Len(t, diffs, 106)
	assert.Greater(t, pages, 1)
	texts := map[string]string{}
	for _, d := range diffs {
		texts[d.File.Path] = d.Text
		if number, isMany := strings.CutPrefix(d.File.Path, "many/1"); isMany {
			assert.Contains(t, d.Text, "\n-old 1"+number+"\n+1"+number+"\n")
			assert.True(t, strings.HasSuffix(d.Text, "\n+999\n"))
		}
	}
	assert.Equal(t, "@@ -0,0 +1,2 @@\n+diff --git a/a/0 b/b/0\n+@@ -1 +1 @@\n", texts["patch"])
	assert.Equal(t, "@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+b\n\\ No newline at end of file\n", texts["open"])
	assert.Equal(t, "@@ -1 +0,0 @@\n-gone\n", texts["gone"])
	assert.Empty(t, texts["binary"]+texts[".env"]+texts["many/here"])

	for path, want := range map[string]int{"many": 101, "many/100": 1, "many/1": 0, "moved": 1} {
		diffs, _ := allDiffs(f, path)
		assert.Len(t, diffs, want, path)
	}
}

func TestFilesThatWereOnlyTouchedAreReadOnce(t *testing.T) {
	f := repotest.Committed(t, "echo a > a; echo b > b; echo c > c")
	f.Shell("touch -t 202001010000 a b")
	untrusted := func() []string {
		view, err := f.Open().View()
		require.NoError(t, err)
		defer view.Close()
		out, err := view.Run(t.Context(), nil, "diff-files", "--name-only", "-z") // it goes by times alone
		require.NoError(t, err)
		return git.Fields(out)
	}
	assert.Equal(t, []string{"a", "b"}, untrusted())
	assert.Empty(t, branch(f).Files)
	assert.Empty(t, untrusted())
	assert.Equal(t, "a\nb", f.Shell("git diff-files --name-only"), "the repository's own index is as it was")

	f.Shell("echo A > a; mv c moved")
	for range 2 {
		assert.Equal(t, []string{"modified a +1 -1", "renamed c moved +0 -0"}, lines(branch(f).Files))
	}
	f.Shell("rm moved; echo ignored > .git/info/exclude; echo x > ignored; git add -f ignored")
	assert.Equal(t, []string{"modified a +1 -1", "deleted c +0 -1", "added ignored +1 -0"}, lines(branch(f).Files))
}

func TestAFileThatCameAndWentOutsideASparseCheckoutIsNotDeleted(t *testing.T) {
	f := repotest.Committed(t, "mkdir in out; echo a > in/a; echo b > out/b")
	f.Shell("git sparse-checkout set in; mkdir out; echo b > out/b; touch -t 202001010000 in/a")
	assert.Empty(t, branch(f).Files)
	f.Shell("rm -r out")
	assert.Empty(t, branch(f).Files)
}
