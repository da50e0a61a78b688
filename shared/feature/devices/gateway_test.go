package devices_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/rig"
)

func reportMove(c rig.Caller, status, profileID string, revision int) rig.Reply {
	return c.Post(
		"/v1/device/gateway/switch",
		object{"status": status, "profileId": profileID, "revision": revision, "detail": strings.Repeat("timed out ", 50)},
	)
}

func TestADeviceMovesBetweenAddressesAndBack(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.NewWorld(t)
		desk := w.Owner.AddDevice("agent-controller", "", "")
		console, screen := w.Owner.Subscribe("/v1"), desk.Subscribe("/v1/device")
		for _, refused := range [][2]string{
			{"lan", "http://gateway.example"}, {"custom", "http://192.168.1.9"}, {"tailnet", "https://ts.net.example"}, {"vpn", "https://gateway.example"},
			{"custom", "https://gateway.example/v1"}, {"custom", "https://me@gateway.example"}, {"custom", "https://gateway.example?a"},
		} {
			w.Owner.SaveGateway("Wrong", refused[0], refused[1]).Fails(400, "invalid_request")
		}
		home := w.Owner.SaveGateway("Home", " LAN ", " HTTP://192.168.1.9:80/ ").Is(201).Text("profile.id")
		assert.Equal(t, home, w.Owner.SaveGateway("Home", "lan", "http://192.168.1.9").Is(201).Text("profile.id"), "a repeat makes no second one")
		away := w.Owner.SaveGateway("Away", "tailnet", "https://desk.tail1234.ts.net").Is(201).Text("profile.id")
		console.Await("gateway-profiles.changed", away)
		screen.Await("device.refresh", `"gateway"`)

		// Everything is sent twice.
		names := strings.NewReplacer(home, "home", away, "away")
		leaves := func(want string, send func() rig.Reply) {
			t.Helper()
			for range 2 {
				assert.Equal(t, want, names.Replace(send().Is(200).Get("[revision,state,activeProfile.id,pendingProfileId]").Raw))
			}
		}
		rollBack := func() rig.Reply { return w.Owner.Post("/v1/devices/"+desk.ID+"/gateway/rollback", nil) }
		leaves(`[1,"pending","home"]`, func() rig.Reply { return reportMove(desk, "requested", home, 0) })
		desk.Post("/v1/device/gateway/switch", object{"status": "applied", "profileId": home, "revision": 1, "activeUrl": "http://192.168.1.10"}).
			Fails(409, "gateway_url_mismatch")
		leaves(`[1,"stable","home",null]`, func() rig.Reply { return reportMove(desk, "applied", home, 1) })
		leaves(`[2,"pending","home","away"]`, func() rig.Reply { return w.Owner.MoveDevice(desk, away) })
		assert.EqualValues(t, 2, reportMove(desk, "applied", away, 1).Fails(409, "gateway_switch_conflict").Get("error.details.gateway.revision").Int())
		reportMove(desk, "failed", home, 2).Fails(409, "gateway_switch_conflict")
		for _, method := range []string{http.MethodPut, http.MethodDelete} {
			refusal := w.Owner.Do(method, "/v1/gateway-profiles/"+away, object{"baseUrl": "https://other.ts.net"}).Fails(409, "gateway_profile_in_use")
			assert.Equal(t, []string{desk.ID}, refusal.Texts("error.details.deviceIds"))
		}
		w.Owner.Put("/v1/gateway-profiles/"+away, object{"label": "Travel"}).Is(200)
		assert.Equal(
			t,
			`["Travel","https://desk.tail1234.ts.net"]`,
			desk.Get("/v1/device/config").Is(200).Get("config.gatewaySelection.pendingProfile.[label,url]").Raw,
		)
		leaves(`[2,"failed","home",null]`, func() rig.Reply { return reportMove(desk, "failed", away, 2) })
		leaves(`[3,"pending","home","away"]`, func() rig.Reply { return w.Owner.MoveDevice(desk, away) })
		leaves(`[4,"stable","home",null]`, rollBack)
		w.Owner.MoveDevice(desk, away).Is(200)
		leaves(`[5,"stable","away",null]`, func() rig.Reply { return reportMove(desk, "applied", away, 5) })
		leaves(`[6,"pending","away","home"]`, rollBack)
		leaves(`[6,"stable","home",null]`, func() rig.Reply { return reportMove(desk, "applied", home, 6) })
		leaves(`[6,"stable","home",null]`, rollBack)

		for i := range 10 {
			id := w.Owner.SaveGateway("Spare", "custom", fmt.Sprintf("https://spare%d.example", i)).Is(201).Text("profile.id")
			remove := func() rig.Reply { return w.Owner.Do(http.MethodDelete, "/v1/gateway-profiles/"+id, nil) }
			raced := rig.Together(2, func(i int) rig.Reply {
				return []func() rig.Reply{remove, func() rig.Reply { return w.Owner.MoveDevice(desk, id) }}[i]()
			})
			require.Contains(t, [][2]int{{200, 404}, {409, 200}}, [2]int{raced[0].Status, raced[1].Status}, "no device is sent to a profile that has gone")
			rollBack().Is(200)
			remove().Is(200, 404)
		}
		w.Owner.Post("/v1/devices/"+desk.ID+"/revoke", nil).Is(200)
		w.Owner.MoveDevice(desk, away).Fails(409, "device_revoked")
		w.Owner.Do(http.MethodDelete, "/v1/gateway-profiles/"+home, nil).Is(200)
	})
}

func TestTheLargestProfilesReachADeviceUncut(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.NewWorld(t)
		desk := w.Owner.AddDevice("agent-controller", "", "")
		var ids, urls []string
		for i := range 5 {
			saved := w.Owner.SaveGateway(strings.Repeat("語", 90), "custom", fmt.Sprintf("https://%s%d.example", strings.Repeat("a", 143), i)).Is(201)
			ids, urls = append(ids, saved.Text("profile.id")), append(urls, saved.Text("profile.url"))
		}
		w.Owner.SaveGateway("Sixth", "custom", "https://gateway.example").Fails(409, "too_many_gateway_profiles")
		reportMove(desk, "applied", ids[0], 0).Is(200)
		w.Owner.MoveDevice(desk, ids[1]).Is(200)
		assert.Equal(t, urls, desk.Get("/v1/device/gateway").Is(200).Texts("profiles.#.url"))
		assert.Equal(t, urls, reportMove(desk, "applied", ids[1], 0).Is(409).Texts("error.details.gateway.profiles.#.url"))
		assert.Equal(t, urls, desk.Get("/v1/device/config").Is(200).Texts("config.gatewayProfiles.#.url"))

		long := func(size int) string { return strings.Repeat("x", size) }
		w.Owner.Put("/v1/devices/"+desk.ID+"/config", object{
			"defaultPrompt": long(3000), "shellCommand": long(1000), "projectId": long(512), "threadId": long(512), "gatewayUrl": "https://" + long(504),
		}).Is(200)
		config := desk.Get("/v1/device/config").Is(200)
		assert.Equal(t, []string{long(3000), urls[1], "true"}, config.Texts("[config.defaultPrompt,config.gatewaySelection.pendingProfile.url,truncated]"))
	})
}
