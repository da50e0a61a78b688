package catalogue_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/catalogue"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

const (
	signedOut = `{"instanceId":"out","auth":{"status":"unauthenticated"},"models":[{"slug":"x"}]}`
	first     = `{"instanceId":"first","models":[{"slug":"small"},{"slug":"large","isDefault":true}]}`
	second    = `{"instanceId":"second","models":[{"slug":"one"},{"slug":"two"}]}`
)

func mustParse(t *testing.T, providers ...string) *catalogue.Catalogue {
	t.Helper()
	var entries []json.RawMessage
	for _, provider := range providers {
		entries = append(entries, json.RawMessage(provider))
	}
	parsed, err := catalogue.Parse(entries, "test", wire.Time{})
	require.NoError(t, err)
	return &parsed
}

func pick(instance, model string) *protocol.ModelSelection {
	return &protocol.ModelSelection{InstanceID: instance, Model: model}
}

func defaulting(t *testing.T, model *protocol.ModelSelection) catalogue.Place {
	t.Helper()
	raw, err := json.Marshal(model)
	require.NoError(t, err)
	return catalogue.Place{Project: protocol.Project{DefaultModelSelection: raw}}
}

func TestChoosePrefersTheRequestThenTheProjectThenTheFirstThatRuns(t *testing.T) {
	known := mustParse(t, signedOut, first, second)
	for name, c := range map[string]struct {
		requested, project, want *protocol.ModelSelection
		recovered                bool
	}{
		"as asked":            {requested: pick("second", "two"), project: pick("first", "small"), want: pick("second", "two")},
		"in any case":         {requested: pick("Second", "TWO"), want: pick("second", "two")},
		"project's default":   {project: pick("second", "two"), want: pick("second", "two")},
		"no wish":             {want: pick("first", "large")},
		"project's is gone":   {project: pick("out", "x"), want: pick("first", "large")},
		"model is gone":       {requested: pick("second", "three"), project: pick("first", "small"), want: pick("second", "one"), recovered: true},
		"provider signed out": {requested: pick("out", "x"), project: pick("first", "small"), want: pick("first", "small"), recovered: true},
	} {
		t.Run(name, func(t *testing.T) {
			got, recovery, err := catalogue.Choose(known, catalogue.Live, c.requested, defaulting(t, c.project))
			require.NoError(t, err)
			require.Equal(t, *c.want, got)
			require.Equal(t, c.recovered, recovery != nil)
		})
	}
}

func TestChooseRefusesWhenNothingRuns(t *testing.T) {
	for kind, requested := range map[fault.Kind]*protocol.ModelSelection{fault.Unprocessable: pick("out", "x"), fault.Conflict: nil} {
		_, _, err := catalogue.Choose(mustParse(t, signedOut), catalogue.Live, requested, catalogue.Place{})
		refusal, ok := fault.As(err)
		require.True(t, ok)
		require.Equal(t, kind, refusal.Kind)
	}
}

func TestChooseTrustsAWishWithNoCatalogue(t *testing.T) {
	got, recovery, err := catalogue.Choose(nil, catalogue.SnapshotOnly, pick("own", "custom"), catalogue.Place{})
	require.NoError(t, err)
	require.Nil(t, recovery)
	require.Equal(t, *pick("own", "custom"), got)
}

const (
	claude       = `{"instanceId":"claude-code","host":"local","models":[{"slug":"sonnet"}]}`
	codex        = `{"instanceId":"codex-cli","host":"local","models":[{"slug":"gpt"}]}`
	missingAgent = `{"instanceId":"gemini-cli","host":"local","installed":false,"message":"Install Gemini CLI."}`
)

func TestChooseKeepsToTheHostsOfTheProject(t *testing.T) {
	known := mustParse(t, first, missingAgent, claude, codex)
	shared := protocol.Project{Hosts: []string{protocol.HostLocal}}
	both := protocol.Project{Hosts: []string{protocol.HostLocal, protocol.HostT3}}
	t3Down := &protocol.Workspace{Health: protocol.HealthReady, Hosts: []protocol.HostHealth{
		{Host: protocol.HostLocal, Health: protocol.HealthReady}, {Host: protocol.HostT3, Health: protocol.HealthStopped},
	}}
	for name, c := range map[string]struct {
		place           catalogue.Place
		requested, want *protocol.ModelSelection
		refusal         string
	}{
		"a shared folder":          {place: catalogue.Place{Project: shared}, want: pick("claude-code", "sonnet")},
		"a folder of both":         {place: catalogue.Place{Project: both}, want: pick("first", "large")},
		"both, with T3 down":       {place: catalogue.Place{Project: both, Workspace: t3Down}, want: pick("claude-code", "sonnet")},
		"T3's own waits for T3":    {place: catalogue.Place{Workspace: t3Down}, want: pick("first", "large")},
		"only the model is gone":   {place: catalogue.Place{Project: shared}, requested: pick("codex-cli", "old"), want: pick("codex-cli", "gpt")},
		"an agent that is missing": {place: catalogue.Place{Project: both}, requested: pick("gemini-cli", "x"), refusal: "Install Gemini CLI."},
		"an unknown agent":         {place: catalogue.Place{Project: shared}, requested: pick("nope", "x"), refusal: `no agent "nope"`},
		"a folder not shared":      {requested: pick("codex-cli", "gpt"), refusal: "agentctl project add"},
		"a folder that T3 lacks":   {place: catalogue.Place{Project: shared}, requested: pick("first", "small"), refusal: "does not have this project"},
	} {
		t.Run(name, func(t *testing.T) {
			got, _, err := catalogue.Choose(known, catalogue.Live, c.requested, c.place)
			if c.refusal != "" {
				require.ErrorContains(t, err, c.refusal)
				return
			}
			require.NoError(t, err)
			require.Equal(t, *c.want, got)
		})
	}
}

func TestOnlyAThreadOfT3ChangesItsProvider(t *testing.T) {
	all := mustParse(t, first, second, claude, codex).Harnesses()
	local := protocol.Thread{Host: protocol.HostLocal, ModelSelection: json.RawMessage(`{"instanceId":"codex-cli","model":"gpt"}`)}
	require.Equal(t, []string{"codex-cli"}, all.For(local).Usable())
	require.Equal(t, []string{"first", "second"}, all.For(protocol.Thread{}).Usable())
}
