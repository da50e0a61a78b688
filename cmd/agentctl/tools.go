package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/spf13/cobra"

	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/connector"
	"agentcontroller/connector/tools"
	"agentcontroller/shared/protocol"
)

const toolsTestTimeout = 2 * time.Minute

func toolsCommand() *cobra.Command {
	return group(
		"tools",
		"Define the tools that this machine offers its agents",
		toolsAddCommand(),
		toolsListCommand(),
		toolsTestCommand(),
		toolsRemoveCommand(),
	)
}

// toolsSubcommand gives run the file, and the first argument as a source's name.
func toolsSubcommand(
	use, short string,
	check cobra.PositionalArgs,
	run func(ctx context.Context, file tools.File, name string, rest []string) error,
) *cobra.Command {
	var folder connector.Folder
	command := &cobra.Command{Use: use, Short: short, Args: check}
	command.RunE = action(func(ctx context.Context, args []string) error {
		if len(args) == 0 {
			return run(ctx, folder.ToolsFile(), "", nil)
		}
		return run(ctx, folder.ToolsFile(), strings.TrimPrefix(strings.ToLower(strings.TrimSpace(args[0])), "laptop:"), args[1:])
	})
	addStateDirFlag(command, &folder)
	return command
}

func toolsAddCommand() *cobra.Command {
	var source tools.Source
	var variables []string
	var replace bool
	command := toolsSubcommand("add NAME [-- COMMAND [ARG...]]", "Add a stdio MCP server, or with the name gh and no command, GitHub", cobra.MinimumNArgs(1),
		func(_ context.Context, file tools.File, name string, words []string) error {
			if err := completeSource(&source, name, words, variables); err != nil {
				return err
			}
			err := file.Update(func(sources tools.Sources) error {
				if _, taken := sources[name]; taken && !replace {
					return fmt.Errorf("%s is defined already. Add --replace to change it", name)
				}
				sources[name] = source
				return nil
			})
			if err == nil {
				cli.Say("Added %s to %s.\nAgents can now ask for the service laptop:%[1]s. Try it with: agentctl tools test %[1]s", name, file)
			}
			return err
		})
	flags := command.Flags()
	flags.StringVar(&source.Description, "description", "", "what it is for, which agents search")
	flags.StringVar(&source.Folder, "folder", "", "the folder that it runs in (default: your home)")
	flags.StringArrayVar(&variables, "env", nil, "NAME=VALUE to set for it, or NAME to pass on from the connector's environment")
	flags.BoolVar(&replace, "replace", false, "replace a source of this name")
	return command
}

func completeSource(source *tools.Source, name string, words, variables []string) (err error) {
	switch {
	case len(words) > 0:
		source.Command = words[0]
		source.Args = words[1:]
	case name == tools.GitHub:
		source.Builtin = name
		source.Command = name
	default:
		return cli.Misuse("name the server's command after --, as in: agentctl tools add %s -- COMMAND", name)
	}
	if source.Command, err = commandFromAnywhere(source.Command); err != nil {
		return err
	}
	if source.Folder != "" {
		source.Folder, err = filepath.Abs(source.Folder)
	}
	source.Env = map[string]string{}
	for _, variable := range variables {
		if name, value, set := strings.Cut(variable, "="); set {
			source.Env[name] = value
		} else {
			source.PassEnv = append(source.PassEnv, name)
		}
	}
	return err
}

func toolsListCommand() *cobra.Command {
	var asJSON bool
	command := toolsSubcommand(
		"list",
		"List the sources, and check their file",
		cobra.NoArgs,
		func(_ context.Context, file tools.File, _ string, _ []string) error {
			sources, err := file.Read()
			switch {
			case err != nil:
				return err
			case asJSON:
				return cli.PrintJSON(map[string]any{"file": file, "sources": append([]protocol.ToolSource{}, sources.Announce()...)})
			case len(sources) == 0:
				cli.Say("No tools are defined in %s. Add some with agentctl tools add.", file)
			}
			var rows [][]string
			for _, source := range sources.Announce() {
				rows = append(rows, []string{source.Name, cmp.Or(sources[source.Name].Command, sources[source.Name].Builtin), source.Description})
			}
			return cli.PrintTable(rows)
		},
	)
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func toolsTestCommand() *cobra.Command {
	var asJSON bool
	command := toolsSubcommand(
		"test NAME",
		"Start a source, and list its tools",
		cobra.ExactArgs(1),
		func(ctx context.Context, file tools.File, name string, _ []string) error {
			if _, err := file.Read(); err != nil {
				return err
			}
			host := tools.NewHost(file, clockwork.NewRealClock(), cli.NewLog())
			defer host.Close()
			ctx, cancel := context.WithTimeout(ctx, toolsTestTimeout)
			defer cancel()
			reply := host.List(ctx, name)
			switch {
			case reply.Error != nil:
				return reply.Error
			case asJSON:
				return cli.PrintJSON(reply.List)
			case reply.List.Account != "":
				cli.Say("Signed in as %s, with the scopes: %s", reply.List.Account, cmp.Or(strings.Join(reply.List.Scopes, ", "), "not told"))
			}
			var rows [][]string
			for _, tool := range reply.List.Tools {
				scope := "write"
				if tool.ReadOnly {
					scope = "read"
				}
				rows = append(rows, []string{tool.Name, scope, tool.Title})
			}
			return cli.PrintTable(rows)
		},
	)
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func toolsRemoveCommand() *cobra.Command {
	return toolsSubcommand("remove NAME", "Remove a source", cobra.ExactArgs(1), func(_ context.Context, file tools.File, name string, _ []string) error {
		err := file.Update(func(sources tools.Sources) error {
			if _, defined := sources[name]; !defined {
				return fmt.Errorf("%s has no source called %s", file, name)
			}
			delete(sources, name)
			return nil
		})
		if err == nil {
			cli.Say("Removed %s.", name)
		}
		return err
	})
}
