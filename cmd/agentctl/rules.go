package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentcontroller/cmd/agentctl/internal/apiclient"
	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/cmd/agentctl/internal/workspace"
	"agentcontroller/shared/feature/rules"
	"agentcontroller/shared/model/rule"
	"agentcontroller/shared/shellrules"
	"agentcontroller/shared/wire"
)

const (
	rulesPath = "/v1/approval-rules"
	// ruleIDLength is how much of a rule's id is shown, after its prefix.
	ruleIDLength = 8
)

func rulesCommand() *cobra.Command {
	var in target
	var asJSON bool
	command := &cobra.Command{
		Use: "rules", Short: "List the standing rules that answer for you", Args: cobra.NoArgs,
		RunE: action(func(ctx context.Context, _ []string) error { return listRules(ctx, &in, asJSON) }),
	}
	in.addFlags(command, "list only the rules that reach this thread")
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	command.AddCommand(addRuleCommand(rule.Allow, "Always allow"), addRuleCommand(rule.Deny, "Always decline"), removeRuleCommand())
	return command
}

func listRules(ctx context.Context, in *target, asJSON bool) error {
	w, err := in.enoughOfWorkspace(ctx, func(workspace.Workspace) bool { return true }) // it needs only the projects
	var list rules.RuleList
	if err == nil {
		err = in.Get(ctx, rulesPath, &list)
	}
	if err == nil && in.threadName != "" {
		var thread workspace.Thread
		thread, err = w.ThreadNamed(in.threadName)
		list.Rules = slices.DeleteFunc(list.Rules, func(r rule.Fields) bool { return !r.Reaches(thread.EnvironmentID, thread.ProjectID) })
	}
	switch {
	case err != nil:
		return err
	case asJSON:
		return cli.PrintJSON(list)
	case len(list.Rules) == 0:
		cli.Say(`There is no rule. Make one with: agentctl rules allow "npm test"`)
		return nil
	}
	rows := [][]string{{"ID", "EFFECT", "COMMAND", "USES", "APPLIES"}}
	for _, r := range list.Rules {
		rows = append(rows, []string{shortRuleID(r), r.Effect, r.Command, strconv.Itoa(r.Uses), reachOf(r, w.Projects)})
	}
	return cli.PrintTable(rows)
}

func shortRuleID(r rule.Fields) string {
	id := strings.TrimPrefix(r.ID, rule.Prefix+"_")
	return id[:min(len(id), ruleIDLength)]
}

func reachOf(r rule.Fields, projects []workspace.Project) string {
	project := string(r.ProjectID)
	machine := string(r.EnvironmentID)
	for _, p := range projects {
		if r.Reaches(p.EnvironmentID, p.ID) && r.ProjectID != "" {
			project = p.Title
		}
		if p.EnvironmentID == string(r.EnvironmentID) {
			machine = p.EnvironmentLabel
		}
	}
	words := "in " + cmp.Or(project, "every project") + " on " + cmp.Or(machine, "every machine")
	if r.OutsideSandbox {
		words += ", also outside the sandbox"
	}
	if r.WhileAway {
		words += ", while away"
	}
	if !r.ExpiresAt.IsZero() {
		words += ", until " + r.ExpiresAt.Local().Format(time.DateTime)
	}
	return words
}

type addRuleFlags struct {
	target
	rules.RuleInput
	everywhere, asJSON bool
}

func addRuleCommand(effect, verb string) *cobra.Command {
	f := addRuleFlags{RuleInput: rules.RuleInput{Effect: wire.String(effect)}}
	command := &cobra.Command{
		Use: effect + " COMMAND", Short: verb + " commands that begin with these words, in this folder's project", Args: cobra.MinimumNArgs(1),
		Example: "  agentctl rules " + effect + ` "npm test" --for 8h`,
		RunE:    action(f.run),
	}
	f.addProjectFlags(command)
	command.Flags().BoolVar(&f.everywhere, "everywhere", false, "in every project, on every machine")
	command.Flags().Func("for", "how long it lasts, such as 8h or 7d (default: until it is removed)", func(typed string) error {
		life, err := cli.ParseDuration(typed)
		f.ExpiresAt = wire.String(time.Now().Add(life).Format(time.RFC3339))
		return err
	})
	if effect == rule.Allow {
		command.Flags().BoolVar(&f.OutsideSandbox, "outside-sandbox", false, "also when the agent asks to leave its sandbox for it")
	}
	command.Flags().BoolVar(&f.asJSON, "json", false, "print JSON")
	command.MarkFlagsMutuallyExclusive("everywhere", "project", "thread")
	return command
}

// typedCommand keeps apart the words that the shell has already split.
func typedCommand(args []string) string {
	if len(args) == 1 {
		return args[0]
	}
	return shellrules.Prefix(args).String()
}

func (f *addRuleFlags) run(ctx context.Context, args []string) (err error) {
	var project workspace.Project
	if f.everywhere {
		err = f.Resolve()
	} else {
		project, err = f.project(ctx)
	}
	if err != nil {
		return err
	}
	f.Command = wire.String(typedCommand(args))
	f.EnvironmentID = wire.String(project.EnvironmentID)
	f.ProjectID = wire.String(project.ID)
	var made ruleReply
	// The same terms again are the same rule, so a repeat needs no id.
	if err := f.Call(ctx, http.MethodPost, rulesPath, f.RuleInput, &made); err != nil {
		return err
	}
	if f.asJSON {
		return cli.PrintJSON(made)
	}
	cli.Say("Rule %s: %s `%s` %s.", shortRuleID(made.Rule), made.Rule.Effect, made.Rule.Command, reachOf(made.Rule, []workspace.Project{project}))
	return nil
}

type ruleReply struct {
	Rule rule.Fields `json:"rule"`
}

func removeRuleCommand() *cobra.Command {
	var gateway apiclient.Client
	command := &cobra.Command{Use: "remove RULE", Short: "Remove a rule, by its id or its command", Args: cobra.MinimumNArgs(1)}
	command.RunE = action(func(ctx context.Context, args []string) error {
		var list rules.RuleList
		if err := gateway.Resolve(); err != nil {
			return err
		}
		if err := gateway.Get(ctx, rulesPath, &list); err != nil {
			return err
		}
		name := cli.OneLine(typedCommand(args))
		found := slices.DeleteFunc(list.Rules, func(r rule.Fields) bool {
			return r.Command != name && r.ID != name && !strings.EqualFold(shortRuleID(r), name)
		})
		if len(found) != 1 {
			return fmt.Errorf("%d rules match %q. Give an id from agentctl rules", len(found), name)
		}
		if err := gateway.Call(ctx, http.MethodDelete, rulesPath+"/"+found[0].ID, nil, new(ruleReply)); err != nil {
			return err
		}
		cli.Say("Removed the rule to %s `%s`.", found[0].Effect, found[0].Command)
		return nil
	})
	addClientFlags(command, &gateway)
	return command
}
