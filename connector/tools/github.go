package tools

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/lazy"
)

// GitHub is the builtin for GitHub's own command.
const GitHub = "gh"

//go:embed github.json
var gitHubFile []byte

// gitHubActions gives each action the fields that its arguments name, which the file defines once.
var gitHubActions = sync.OnceValue(func() (actions []Action) {
	var file struct {
		Fields  map[string]json.RawMessage
		Actions []struct {
			Action
			Required []string
		}
	}
	if err := json.Unmarshal(gitHubFile, &file); err != nil {
		panic(err)
	}
	for _, a := range file.Actions {
		a.Args = append(a.Args, "--repo={repo}")
		properties := map[string]json.RawMessage{}
		for _, named := range placeholder().FindAllStringSubmatch(strings.Join(a.Args, " ")+" {"+a.Stdin+"}", -1) {
			properties[named[1]] = file.Fields[named[1]]
		}
		a.InputSchema, _ = json.Marshal(map[string]any{
			"type": "object", "properties": properties, "required": append([]string{"repo"}, a.Required...), "additionalProperties": false,
		})
		if !a.ReadOnly {
			a.RequiredScopes = []string{"repo"}
		}
		actions = append(actions, a.Action)
	}
	return actions
})

// complete fills in what a builtin brings.
func (s Source) complete() Source {
	if s.Builtin != GitHub {
		return s
	}
	s.Command = cmp.Or(s.Command, GitHub)
	s.Actions = gitHubActions()
	s.Description = cmp.Or(s.Description, "GitHub issues, pull requests and workflow runs, through gh")
	s.PassEnv = slices.Concat(s.PassEnv, []string{"GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_CONFIG_DIR"})
	// With the host fixed, the account that is checked is the one that acts.
	env := map[string]string{"GH_HOST": cmp.Or(os.Getenv("GH_HOST"), "github.com"), "GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1"}
	maps.Copy(env, s.Env)
	s.Env = env
	return s
}

var (
	// gh lists the active account first. Older versions say "as", and newer ones "account".
	gitHubEntry  = lazy.Regexp(`(?m)^\s*\S+ (?:Logged in to \S+ (?:as|account) (\S+)|Failed to log in|Timeout trying)`)
	gitHubScopes = lazy.Regexp(`Token scopes: (.*)`)
	scopeName    = lazy.Regexp(`[\w:]+`)
)

func (p program) gitHubAccount(ctx context.Context) (account string, scopes []string, err error) {
	out, err := p.run(ctx, "", "auth", "status", "--hostname="+p.Env["GH_HOST"])
	if problem, ok := errors.AsType[*protocol.ToolError](err); ok {
		problem.MayHaveRun = false // this is not the call itself
	}
	if err != nil {
		return "", nil, err
	}
	status := out.stdout + out.stderr
	entry := gitHubEntry().FindStringSubmatch(status)
	if entry == nil || entry[1] == "" {
		return "", nil, refusal(protocol.ToolSignIn, "gh is not signed in, or cannot reach GitHub. Run gh auth login on the machine.")
	}
	// A fine-grained token has no scopes to tell.
	if listed := gitHubScopes().FindStringSubmatch(gitHubEntry().Split(status, 3)[1]); listed != nil && strings.TrimSpace(listed[1]) != "none" {
		scopes = scopeName().FindAllString(listed[1], -1)
	}
	return entry[1], scopes, nil
}
