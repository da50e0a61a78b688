package main

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/cmd/agentctl/internal/patch"
	"agentcontroller/shared/protocol"
)

type diffFlags struct {
	target
	stat, turn, uncommitted, asJSON bool
	// route begins the thread's routes of changes, and scope says what they compare.
	route string
	scope url.Values
}

func diffCommand() *cobra.Command {
	var f diffFlags
	command := &cobra.Command{
		Use:   "diff [PATH...]",
		Short: "Print what a thread's branch has changed, new files included",
		Long:  "Print what a thread's branch has changed, uncommitted and new files included.\nA PATH is a file or a folder, from the top of the thread's folder.",
		RunE:  action(f.run),
	}
	f.addFlags(command, usualThreadHelp)
	command.Flags().BoolVar(&f.stat, "stat", false, "only list the files, with their counts of lines")
	command.Flags().BoolVar(&f.turn, "turn", false, "only what its latest turn changed")
	command.Flags().BoolVar(&f.uncommitted, "uncommitted", false, "only what is not committed")
	command.Flags().BoolVar(&f.asJSON, "json", false, "print the list of files as JSON")
	command.MarkFlagsMutuallyExclusive("turn", "uncommitted")
	return command
}

func (f *diffFlags) run(ctx context.Context, paths []string) error {
	thread, err := f.thread(ctx)
	if err != nil {
		return err
	}
	f.route = thread.Place().Path() + "/changes"
	f.scope = url.Values{}
	if f.turn || (thread.Checkout != nil && !thread.Checkout.Git) { // without Git, only a turn has changes
		f.scope.Set("turnId", protocol.LatestTurn)
	} else if f.uncommitted {
		f.scope.Set("scope", protocol.ScopeUncommitted)
	}
	var count int
	if f.stat || f.asJSON {
		count, err = f.printList(ctx, paths)
	} else {
		count, err = f.printDiffs(ctx, paths)
	}
	if err == nil && count == 0 && !f.asJSON {
		cli.Note("No changes were found in %q.", thread.Title)
	}
	return err
}

func (f *diffFlags) read(ctx context.Context, route, file, cursor string, page any) error {
	query := maps.Clone(f.scope)
	query.Set("path", file)
	query.Set("cursor", cursor)
	return f.Get(ctx, f.route+route+"?"+query.Encode(), page)
}

func isAmong(file protocol.ChangedFile, paths []string) bool {
	return len(paths) == 0 || slices.ContainsFunc(paths, func(typed string) bool { return file.IsBelow(cleanPath(typed)) })
}

func cleanPath(typed string) string { return filepath.ToSlash(filepath.Clean(typed)) }

// sharedFolder is the innermost folder, or the one file, that holds all of the paths. The machine compares nothing outside it.
func sharedFolder(paths []string) string {
	if len(paths) == 0 || slices.ContainsFunc(paths, func(typed string) bool { return !filepath.IsLocal(typed) }) {
		return ""
	}
	shared := cleanPath(paths[0])
	for _, typed := range paths {
		for !(protocol.ChangedFile{Path: cleanPath(typed)}).IsBelow(shared) {
			shared = path.Dir(shared)
		}
	}
	return shared
}

func (f *diffFlags) printList(ctx context.Context, paths []string) (int, error) {
	var list protocol.ChangeList
	files := []protocol.ChangedFile{}
	for more := true; more; more = list.NextCursor != "" {
		cursor := list.NextCursor
		list = protocol.ChangeList{}
		if err := f.read(ctx, "", "", cursor, &list); err != nil {
			return 0, err
		}
		files = append(files, slices.DeleteFunc(list.Files, func(file protocol.ChangedFile) bool { return !isAmong(file, paths) })...)
	}
	list.Files = files
	list.Totals = protocol.TotalsOf(files)
	if f.asJSON {
		return len(files), cli.PrintJSON(list)
	}
	var rows [][]string
	for _, file := range files {
		rows = append(rows, []string{file.Status, fmt.Sprintf("+%d -%d", file.Additions, file.Deletions), patch.Name(file)})
	}
	if len(files) > 1 {
		rows = append(rows, []string{fmt.Sprint(len(files), " files"), fmt.Sprintf("+%d -%d", list.Totals.Additions, list.Totals.Deletions), ""})
	}
	return len(files), cli.PrintTable(rows)
}

func (f *diffFlags) printDiffs(ctx context.Context, paths []string) (count int, _ error) {
	out := patch.NewWriter(os.Stdout)
	for cursor := ""; ; {
		var page protocol.FileDiffList
		if err := f.read(ctx, "/diffs", sharedFolder(paths), cursor, &page); err != nil {
			return count, err
		}
		for _, diff := range page.Diffs {
			if !isAmong(diff.File, paths) {
				continue
			}
			count++
			if err := f.readRest(ctx, &diff); err != nil {
				return count, err
			}
			if err := out.Write(diff); err != nil {
				return count, err
			}
		}
		if cursor = page.NextCursor; cursor == "" {
			return count, nil
		}
	}
}

func (f *diffFlags) readRest(ctx context.Context, diff *protocol.FileDiff) error {
	for diff.NextCursor != "" {
		var more protocol.FileDiff
		if err := f.read(ctx, "/diff", diff.File.Path, diff.NextCursor, &more); err != nil {
			return err
		}
		diff.Text += more.Text
		diff.NextCursor = more.NextCursor
	}
	return nil
}
