package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"
	"mvdan.cc/sh/v3/syntax"

	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/drivers"
	"agentcontroller/connector/sharing"
)

const maxOffered = 15

// installedAgents only looks on PATH, and starts nothing.
func installedAgents(shared sharing.Settings) (found []agent.Driver) {
	for _, driver := range drivers.All(thisMachine(), shared.Agents) {
		if agent.Installed(driver.Program()) {
			found = append(found, driver)
		}
	}
	return found
}

// workedIn lists the folders that the agents have worked in, the latest first. A home folder holds too much to offer.
func workedIn(agents []agent.Driver) (offered []string) {
	var folders []agent.Folder
	for _, driver := range agents {
		folders = append(folders, driver.Folders()...)
	}
	slices.SortFunc(folders, func(x, y agent.Folder) int { return cmp.Or(y.UsedAt.Compare(x.UsedAt), cmp.Compare(x.Path, y.Path)) })
	home, _ := filepath.EvalSymlinks(thisMachine().Home) // with none, only the root is left out
	for _, folder := range folders {
		path, err := filepath.EvalSymlinks(folder.Path)
		if err != nil || !filepath.IsAbs(path) || filepath.Dir(path) == path || strings.HasPrefix(home+string(filepath.Separator), path+string(filepath.Separator)) {
			continue
		}
		if !slices.Contains(offered, path) && len(offered) < maxOffered {
			offered = append(offered, path)
		}
	}
	return offered
}

// offerFolders asks the person at the terminal what to share. With nobody there, it says how.
func offerFolders(ctx context.Context, file sharing.File, agents []agent.Driver) (shared bool) {
	var names []string
	for _, driver := range agents {
		names = append(names, driver.Name())
	}
	note("Found %s. Agents work only in the folders that you share.", strings.Join(names, ", "))
	offered := workedIn(agents)
	if len(offered) > 0 {
		note("They have worked in these:")
	}
	for i, folder := range offered {
		note("%4d  %s", i+1, oneLine(folder))
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		example, _ := syntax.Quote(append(offered, "DIR")[0], syntax.LangBash) // a path has no NUL
		note("To share one, run: agentctl up --project %s", example)
		return false
	}
	question := "Type a folder to share, or press Enter for a simulated workspace: "
	if len(offered) > 0 {
		question = "Type numbers, \"all\" or another folder, or press Enter for a simulated workspace: "
	}
	for {
		answer := ask(ctx, question)
		if answer == "" {
			return false
		}
		chosen, err := choose(answer, offered)
		if err == nil {
			err = share(ctx, file, chosen)
		}
		if err == nil {
			return true
		}
		note("%v", err)
	}
}

// choose reads numbers as people type them. Anything else is a folder, perhaps quoted or escaped by a terminal that it was dropped on.
func choose(answer string, offered []string) (chosen []string, _ error) {
	if strings.EqualFold(answer, "all") && len(offered) > 0 {
		return offered, nil
	}
	for _, word := range strings.FieldsFunc(answer, func(r rune) bool { return unicode.IsSpace(r) || r == ',' || r == ';' }) {
		if strings.Trim(word, "0123456789") != "" {
			return []string{strings.ReplaceAll(strings.Trim(answer, `"'`), `\ `, " ")}, nil
		}
		number, _ := strconv.Atoi(word) // one that is too large is not in the list
		if number < 1 || number > len(offered) {
			return nil, fmt.Errorf("there is no folder %s in the list", word)
		}
		chosen = append(chosen, offered[number-1])
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("%q names no folder", answer)
	}
	return chosen, nil
}
