package codex

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/rpc"
	"agentcontroller/shared/protocol"
)

// oldest is the first release that the driver is known to work with.
var oldest = semver.MustParse("0.160.0")

func (d driver) Probe(ctx context.Context) protocol.Provider {
	provider := agent.Provider(d, "codex", protocol.Capabilities{
		RuntimeModes:     allowedModes(gjson.Result{}),
		InteractionModes: []string{protocol.InteractionDefault, protocol.InteractionPlan},
		Steer:            true,
		Pictures:         true,
		Fork:             true,
	})
	if !agent.Installed(program) {
		return agent.Missing(provider, program)
	}
	printed, err := d.machine.Output(ctx, d.machine.Scratch, agent.Command{Words: []string{program, "--version"}})
	if err != nil {
		return agent.Broken(provider, "Codex does not start: %v", err)
	}
	provider.Version = printed[strings.LastIndex(printed, " ")+1:]
	if isTooOld(provider.Version) {
		return agent.TooOld(provider, oldest.String())
	}
	described, err := d.describe(ctx, provider)
	if err != nil {
		return agent.Broken(provider, "Codex does not start: %v", err)
	}
	return described
}

// isTooOld lets a build from source pass, which calls itself 0.0.0.
func isTooOld(printed string) bool {
	version, err := semver.NewVersion(printed)
	return err == nil && printed != "0.0.0" && version.LessThan(oldest)
}

// describe adds what only a running Codex knows.
func (d driver) describe(ctx context.Context, provider protocol.Provider) (protocol.Provider, error) {
	pipe, err := d.dial(ctx)
	if err != nil {
		return provider, err
	}
	defer pipe.Close()

	settings, err := ask(pipe, "config/read", rpc.Fields{})
	if err != nil {
		return provider, err
	}
	config := settings.Get("config")
	provider.Models, err = listModels(pipe, config.Get("model").Str)
	if err != nil {
		return provider, err
	}
	managed, err := ask(pipe, "configRequirements/read", rpc.Fields{})
	if err != nil {
		return provider, err
	}
	provider.Capabilities.RuntimeModes = allowedModes(managed.Get("requirements"))
	account, err := ask(pipe, "account/read", rpc.Fields{})
	if err != nil {
		return provider, err
	}
	return d.withSignIn(provider, config, account), nil
}

// listModels makes the user's own choice the default, whether or not Codex knows it.
func listModels(pipe *agent.Pipe, chosen string) ([]protocol.Model, error) {
	models := []protocol.Model{}
	err := eachListed(pipe, "model/list", rpc.Fields{}, func(entry gjson.Result) bool {
		slug := entry.Get("model").Str
		models = append(models, protocol.Model{
			Slug:      slug,
			Name:      cmp.Or(entry.Get("displayName").Str, slug),
			IsDefault: slug == chosen || (chosen == "" && entry.Get("isDefault").Bool()),
		})
		return true
	})
	if chosen != "" && !slices.ContainsFunc(models, func(m protocol.Model) bool { return m.IsDefault }) {
		models = slices.Insert(models, 0, protocol.Model{Slug: chosen, Name: chosen, IsCustom: true, IsDefault: true})
	}
	return models, err
}

func (d driver) withSignIn(provider protocol.Provider, config, account gjson.Result) protocol.Provider {
	source := config.Get("model_providers").Map()[config.Get("model_provider").Str]
	key := source.Get("env_key").Str
	switch {
	case key != "" && strings.TrimSpace(d.machine.Getenv(key)) == "":
		return agent.SignedOut(provider, fmt.Sprintf("Its settings take the key from %s, which is not set for the connector.", key))
	case key != "" || account.Get("account").IsObject():
		provider.Auth.Status = "authenticated"
	case account.Get("requiresOpenaiAuth").Bool():
		return agent.SignedOut(provider, "Run codex login on that machine.")
	}
	return provider
}
