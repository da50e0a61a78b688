package main

import (
	"cmp"
	"context"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"agentcontroller/cmd/agentctl/internal/apiclient"
	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/cmd/agentctl/internal/config"
	"agentcontroller/cmd/agentctl/internal/workspace"
	"agentcontroller/connector"
	"agentcontroller/connector/repo"
)

// completeWithin keeps a gateway that is slow from holding up the shell.
const completeWithin = 2 * time.Second

const usualThreadHelp = "a thread's id or title, or the start of one (default: the latest of this folder's project, or else of all)"

// target is the gateway, and the thread or project that a command is about.
type target struct {
	apiclient.Client
	threadName, projectName string
}

func (t *target) addFlags(command *cobra.Command, threadHelp string) {
	addClientFlags(command, &t.Client)
	command.Flags().StringVar(&t.threadName, "thread", "", threadHelp)
	t.complete(command, "thread", func(w workspace.Workspace) (choices []string) {
		for _, thread := range w.Threads {
			choices = append(choices, cobra.CompletionWithDesc(cli.OneLine(thread.ID), cli.OneLine(thread.Title)))
		}
		return choices
	})
}

// addProjectFlags is for a command that acts on a project.
func (t *target) addProjectFlags(command *cobra.Command) {
	t.addFlags(command, "take the project of this thread")
	command.Flags().StringVar(&t.projectName, "project", "", "a project's name or folder, with MACHINE: before it if need be (default: this folder's)")
	command.MarkFlagsMutuallyExclusive("thread", "project")
	t.complete(command, "project", func(w workspace.Workspace) (choices []string) {
		for _, project := range w.Projects {
			choices = append(choices, cobra.CompletionWithDesc(cli.OneLine(project.Title), cli.OneLine(project.EnvironmentLabel)))
		}
		return choices
	})
}

func (t *target) complete(command *cobra.Command, flag string, choices func(workspace.Workspace) []string) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, func(c *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(c.Context(), completeWithin)
		defer cancel()
		t.Quiet = true
		w, _ := t.workspace(ctx) // the command itself will say what is wrong
		return choices(w), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}))
}

func (t *target) workspace(ctx context.Context) (workspace.Workspace, error) {
	if err := t.Resolve(); err != nil {
		return workspace.Workspace{}, err
	}
	return workspace.Read(ctx, &t.Client)
}

// enoughOfWorkspace has the thread that --thread names, or without that flag whatever settled needs.
func (t *target) enoughOfWorkspace(ctx context.Context, settled func(workspace.Workspace) bool) (workspace.Workspace, error) {
	if err := t.Resolve(); err != nil {
		return workspace.Workspace{}, err
	}
	if t.threadName != "" {
		settled = func(w workspace.Workspace) bool { return w.SettlesName(t.threadName) }
	}
	return workspace.ReadEnough(ctx, &t.Client, settled)
}

func (t *target) thread(ctx context.Context) (workspace.Thread, error) {
	place := here()
	w, err := t.enoughOfWorkspace(ctx, func(w workspace.Workspace) bool { return w.SettlesThread(place) })
	switch {
	case err != nil:
		return workspace.Thread{}, err
	case t.threadName != "":
		return w.ThreadNamed(t.threadName)
	default:
		return w.LatestThread(place)
	}
}

func (t *target) project(ctx context.Context) (workspace.Project, error) {
	place := placeOfFolder(cmp.Or(t.projectName, "."))
	w, err := t.enoughOfWorkspace(ctx, func(w workspace.Workspace) bool { return w.SettlesProject(place) })
	switch {
	case err != nil:
		return workspace.Project{}, err
	case t.threadName != "":
		thread, err := w.ThreadNamed(t.threadName)
		return w.ProjectOf(thread), err
	case t.projectName == "":
		return w.ProjectAround(place)
	}
	project, err := w.ProjectNamed(t.projectName)
	// A mere name is never a subfolder, which would stand for the project around it.
	isPath := filepath.Base(t.projectName) != t.projectName || t.projectName == "." || t.projectName == ".."
	if err != nil && isPath && exists(t.projectName) {
		return w.ProjectAround(place)
	}
	return project, err
}

func here() workspace.Here { return placeOfFolder(".") }

func placeOfFolder(folder string) (place workspace.Here) {
	if path, err := filepath.Abs(folder); err == nil {
		place.Folders = append(place.Folders, path)
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			place.Folders = append(place.Folders, resolved)
		}
	}
	dataDir := upDataDir()
	for _, state := range []connector.Folder{connector.Folder(config.Dir()), upFolder(dataDir), demoFolder(dataDir)} {
		place.EnvironmentIDs = append(place.EnvironmentIDs, state.EnvironmentID())
		place.WorktreeRoots = append(place.WorktreeRoots, repo.WorktreesPath(string(state)))
	}
	return place
}
