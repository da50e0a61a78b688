package catalogue_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"agentcontroller/shared/catalogue"
	"agentcontroller/shared/fault"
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
			got, recovery, err := catalogue.Choose(known, catalogue.Live, c.requested, c.project)
			require.NoError(t, err)
			require.Equal(t, *c.want, got)
			require.Equal(t, c.recovered, recovery != nil)
		})
	}
}

func TestChooseRefusesWhenNothingRuns(t *testing.T) {
	for kind, requested := range map[fault.Kind]*protocol.ModelSelection{fault.Unprocessable: pick("out", "x"), fault.Conflict: nil} {
		_, _, err := catalogue.Choose(mustParse(t, signedOut), catalogue.Live, requested, nil)
		refusal, ok := fault.As(err)
		require.True(t, ok)
		require.Equal(t, kind, refusal.Kind)
	}
}

func TestChooseTrustsAWishWithNoCatalogue(t *testing.T) {
	got, recovery, err := catalogue.Choose(nil, catalogue.SnapshotOnly, pick("own", "custom"), nil)
	require.NoError(t, err)
	require.Nil(t, recovery)
	require.Equal(t, *pick("own", "custom"), got)
}
