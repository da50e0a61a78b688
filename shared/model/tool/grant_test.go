package tool_test

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// Two laptops may have projects with one id.
var places = []tool.Place{{EnvironmentID: "home", ProjectID: "app"}, {EnvironmentID: "home", ProjectID: "site"}, {EnvironmentID: "work", ProjectID: "app"}}

func TestOnlyTheNarrowestAudienceWithAGrantCounts(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		var grants tool.Grants
		// By audience as a path, whether each connection's grant is active.
		given := map[string]map[string]bool{}
		paths := func(p tool.Place) []string { return []string{p.EnvironmentID + "/" + p.ProjectID, p.EnvironmentID, ""} }
		for range rapid.IntRange(0, 8).Draw(t, "steps") {
			place, width := rapid.SampledFrom(places).Draw(t, "place"), rapid.IntRange(0, 2).Draw(t, "width")
			id, active := rapid.SampledFrom([]string{"mine", "ours"}).Draw(t, "connection"), rapid.Bool().Draw(t, "active")
			audience, _ := place.Audience([]string{"project", "environment", "account"}[width])
			grant, err := grants.Give(tool.Connection{ConnectionView: tool.ConnectionView{ID: id}}, audience, nil, wire.Time{})
			require.NoError(t, err)
			for i := range grants.List {
				if grants.List[i].ID == grant.ID && !active {
					grants.List[i].Revoke(wire.Time{})
				}
			}
			path := paths(place)[width]
			if given[path] == nil {
				given[path] = map[string]bool{}
			}
			given[path][id] = active
		}
		for _, place := range places {
			var deciding map[string]bool
			for _, path := range paths(place) {
				if deciding == nil {
					deciding = given[path]
				}
			}
			active, decided := grants.For(place)
			assert.Equal(t, deciding != nil, decided)
			got := map[string]bool{}
			for _, grant := range active {
				got[grant.ConnectionID] = true
			}
			assert.Equal(t, [2]bool{deciding["mine"], deciding["ours"]}, [2]bool{got["mine"], got["ours"]})
		}
	})
}

func TestAGrantCoversOnlyWhatHasNotChangedSinceItWasGiven(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	names := []string{"add", "list", "remove"}
	rapid.Check(t, func(t *rapid.T) {
		var c tool.Connection
		var catalog tool.Catalog
		grants, defined, granted := tool.Grants{}, map[string]string{}, map[string]bool{}
		relist := func(t *rapid.T) {
			var listed []protocol.Tool
			for _, name := range names {
				now := rapid.SampledFrom([]string{defined[name], "", "harmless", "harmful"}).Draw(t, name)
				if granted[name], defined[name] = granted[name] && now == defined[name], now; now != "" {
					listed = append(listed, protocol.Tool{Name: name, Description: now})
				}
			}
			c.Revision++
			catalog, _ = catalog.Succeed(listed, c.Revision)
		}
		give := func(entries tool.Catalog, named ...string) {
			_, err := grants.Give(c, tool.Audience{}, named, wire.Time{})
			require.NoError(t, err)
			for _, entry := range entries {
				granted[entry.Name] = true
			}
		}
		relist(t)
		give(catalog)
		t.Repeat(map[string]func(*rapid.T){
			"relist":   relist,
			"give all": func(*rapid.T) { give(catalog) },
			"give one": func(t *rapid.T) {
				if entry, listed := catalog.Find(rapid.SampledFrom(names).Draw(t, "name")); listed {
					give(tool.Catalog{entry}, entry.Name)
				}
			},
			"revoke": func(*rapid.T) {
				grants.List[0].Revoke(wire.Time{})
				clear(granted)
			},
			"": func(t *rapid.T) {
				for _, entry := range catalog {
					assert.Equal(t, granted[entry.Name], grants.List[0].Covers(entry), entry.Name)
				}
			},
		})
	})
}
