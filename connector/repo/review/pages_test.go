//go:build unix

package review_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/repo/repotest"
	"agentcontroller/connector/repo/review"
	"agentcontroller/shared/protocol"
)

func TestALongDiffComesInPagesOfOneVersion(t *testing.T) {
	f := repotest.Committed(t, "")
	f.Shell("seq 200000 > long")
	read := func(cursor string) (protocol.FileDiff, error) {
		return review.BranchOf{Repo: f.Open()}.Diff(t.Context(), protocol.Query{Path: "long"}, cursor)
	}
	whole, pages := "", 0
	for cursor := ""; pages == 0 || cursor != ""; pages++ {
		page, err := read(cursor)
		require.NoError(t, err)
		whole, cursor = whole+page.Text, page.NextCursor
	}
	assert.Greater(t, pages, 3)
	assert.Equal(t, 200000, strings.Count(whole, "\n+"))

	first, err := read("")
	require.NoError(t, err)
	f.Shell("seq 2 200001 > long")
	_, err = read(first.NextCursor)
	assert.Equal(t, protocol.CodeBadCursor, codeOf(err))
}

func TestTheFolderIsComparedOnceForAllPagesOfAList(t *testing.T) {
	f := repotest.Committed(t, "")
	f.Shell("seq 3000 | xargs touch")
	var pager review.Pager
	comparisons := 0
	read := func(threadID, cursor string) protocol.ChangeList {
		page, err := pager.Page(review.Subject{ThreadID: threadID}, cursor, func() (protocol.ChangeList, error) {
			comparisons++
			return branch(f), nil
		})
		require.NoError(t, err)
		return page
	}
	list := branch(f)
	first := read("a", "")
	f.Shell("rm 999")
	rest := read("a", first.NextCursor)
	assert.Equal(t, list.Files, append(first.Files, rest.Files...))
	assert.Equal(t, list.State, rest.State)
	assert.Equal(t, 1, comparisons)

	assert.Equal(t, 2999, read("a", "").Totals.Files)
	f.Shell("rm 998")
	assert.Equal(t, 2998, read("a", "").Totals.Files, "a first page is never the kept one")
	f.Shell("rm 997")
	assert.Equal(t, 2997, read("b", first.NextCursor).Totals.Files, "nor is a page of another subject")
}

func TestNoFileIsSkippedOrRepeatedWhenAFolderChangesBetweenPages(t *testing.T) {
	for name, read := range map[string]func(f repotest.Folder, cursor string) (paths []string, next string, err error){
		"changes": func(f repotest.Folder, cursor string) (paths []string, _ string, _ error) {
			page, err := new(review.Pager).Page(review.Subject{}, cursor, func() (protocol.ChangeList, error) { return branch(f), nil })
			for _, file := range page.Files {
				paths = append(paths, file.Path)
			}
			return paths, page.NextCursor, err
		},
		"diffs": func(f repotest.Folder, cursor string) (paths []string, _ string, _ error) {
			page, err := review.BranchOf{Repo: f.Open()}.Diffs(t.Context(), protocol.Query{}, cursor)
			for _, diff := range page.Diffs {
				paths = append(paths, diff.File.Path)
			}
			return paths, page.NextCursor, err
		},
		"entries": func(f repotest.Folder, cursor string) (paths []string, _ string, _ error) {
			page, err := review.File(f.Path, protocol.Query{Path: "many"}, cursor)
			for _, entry := range page.Entries {
				paths = append(paths, entry.Path)
			}
			return paths, page.NextCursor, err
		},
	} {
		f := repotest.Committed(t, "")
		f.Shell("mkdir many; cd many; seq -f '%0200g' 1200 | xargs touch")
		first, cursor, err := read(f, "")
		require.NoError(t, err, name)
		second, _, err := read(f, cursor)
		require.NoError(t, err, name)
		require.NotEqual(t, first[0], second[0], name)
		for _, change := range []string{"rm " + first[0], "touch many/0 many/00"} {
			f.Shell(change)
			again, _, err := read(f, cursor)
			require.NoError(t, err, name)
			assert.Equal(t, second, again, "%s, after %s", name, change)
		}
		f.Shell("rm " + first[len(first)-1])
		_, _, err = read(f, cursor)
		assert.Equal(t, protocol.CodeBadCursor, codeOf(err), name)
	}
}
