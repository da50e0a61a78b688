package e2e

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/httpapi"
)

// readRoutes returns callers by method and path, with the names of parameters left out.
func readRoutes(text string) map[string]string {
	callers := map[string]string{}
	for line := range strings.Lines(text) {
		if fields := strings.Fields(rig.PathParameter.ReplaceAllString(line, "{}")); strings.HasPrefix(fields[1], "/") {
			callers[fields[0]+" "+fields[1]] = fields[2]
		}
	}
	return callers
}

func referenceRoutes() map[string]string {
	return readRoutes(string(rig.Must(os.ReadFile(filepath.Join("testdata", "reference-routes.txt")))))
}

// That the others are refused is TestEveryRouteRefusesAMissingOrWrongCredential's part.
func TestEveryRouteOfTheReferenceGatewayIsServedToItsCaller(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.NewWorld(t, rig.PrivateURLs, rig.BillingSecret)
		h, wanted := w.AddHousehold("first"), referenceRoutes()
		require.Len(t, wanted, 187)
		calls := map[httpapi.Caller][]func(){}
		callers := map[httpapi.Caller]rig.Caller{
			httpapi.Owner: h.Owner, httpapi.Device: h.Device, httpapi.Connector: h.Connector, httpapi.Factory: w.Factory, httpapi.Signature: w.Signing(""),
		}
		h.EachRoute(t, func(route httpapi.Route, call func(rig.Caller) rig.Reply) {
			name, kind := rig.PathParameter.ReplaceAllString(route.Pattern, "{}"), route.Caller
			want, listed := wanted[name]
			if delete(wanted, name); !listed {
				return
			}
			if route.OrDevice {
				kind = httpapi.Device
				assert.Equal(t, want, "device-or-"+string(route.Caller), name)
			} else {
				assert.Equal(t, strings.TrimSuffix(want, "-or-owner"), string(kind), name)
			}
			serve := func() {
				who, needsOne := callers[kind]
				if !needsOne {
					who = w.Nobody
				}
				got := call(who)
				assert.NotContains(t, []string{"route_not_found", "credential_required", "insufficient_scope", "internal_error"}, got.Text("error.code"), name)
				assert.NotEqual(t, 401, got.Status, name)
			}
			if strings.Contains(name, "/self/revoke") {
				kind = httpapi.Owner
				calls[kind] = append([]func(){func() { call(h.Connector).Is(200) }}, calls[kind]...)
				return
			}
			calls[kind] = append(calls[kind], serve)
		})
		assert.Empty(t, wanted, "these are not served")
		// The owner comes last, since some of its routes revoke the others.
		for _, kind := range []httpapi.Caller{httpapi.Public, httpapi.Code, httpapi.Link, httpapi.Signature, httpapi.Factory, httpapi.Connector, httpapi.Device, httpapi.Owner} {
			require.NotEmpty(t, calls[kind], kind)
			for _, serve := range calls[kind] {
				serve()
			}
		}
	})
}

func TestTheListOfReferenceRoutesAgreesWithItsSource(t *testing.T) {
	source, err := os.ReadFile(cmp.Or(os.Getenv("REFERENCE_ROUTES"), filepath.Join("..", "..", "shared", "spec", "routes.tsv")))
	if err != nil {
		t.Skip("the reference gateway's table of routes is not part of the project; set REFERENCE_ROUTES to it")
	}
	assert.Equal(t, readRoutes(string(source)), referenceRoutes())
}
