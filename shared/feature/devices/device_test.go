package devices_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/rig"
)

func TestADevicesLife(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		desk := w.Owner.AddDevice("Power-Controller", "", "")
		path := "/v1/devices/" + desk.ID
		presence := func() string { return w.Owner.Get("/v1/devices").Is(200).Text("devices.0.presence.state") }
		assert.Equal(t, "offline", presence())

		beat := desk.Post("/v1/device/heartbeat", object{"firmwareVersion": "1.2.0", "wifiRssi": "-60", "features": []string{"microphone"}}).Is(200)
		assert.EqualValues(t, -60, beat.Get("device.status.wifiRssi").Int())
		assert.Equal(t, "online", presence())
		w.Clock.Advance(91 * time.Second)
		assert.Equal(t, "offline", presence())

		longest := strings.Repeat("é", 1500)
		w.Owner.Do(http.MethodPut, path+"/config", object{"defaultPrompt": longest + "x"}).Fails(400, "invalid_request")
		w.Owner.Do(http.MethodPut, path+"/config", object{"defaultPrompt": longest, "menu": []string{"Stop", "bogus"}}).Is(200)
		config := w.Nobody.Get("/v1/device/config?deviceId=" + desk.ID + "&deviceSecret=" + desk.Headers["x-device-secret"]).Is(200)
		assert.Equal(t, longest, config.Text("config.defaultPrompt"))
		assert.Equal(t, []string{"stop"}, w.Owner.Get(path+"/config").Is(200).Texts("config.menu"))

		w.Owner.Do(http.MethodDelete, path, nil).Fails(409, "device_not_revoked")
		w.Owner.Post(path+"/revoke", nil).Is(200)
		desk.Post("/v1/device/heartbeat", nil).Fails(401, "invalid_device_credentials")
		require.True(t, w.Owner.Do(http.MethodDelete, path, nil).Is(200).Get("deleted").Bool())
		assert.Empty(t, w.Owner.Get("/v1/devices").Texts("devices"))
	})
}

func TestManyCardsStillFitADevice(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		for i := range 12 {
			l.Hold(l.Desk, "sudo echo "+strings.Repeat("长", 2000))
			l.T3.AddThread(fmt.Sprint("thread-", i), "Busy", "approval-required")
			l.T3.Type(fmt.Sprint("thread-", i), "APPROVE")
		}
		var poll rig.Reply
		rig.Until(t, "all are counted", func() bool {
			poll = l.Desk.Get("/v1/device/approvals").Is(200)
			return poll.Get("waiting").Int() == 24
		})
		assert.True(t, poll.Get("truncated").Bool())
		assert.True(t, poll.Get("commands.0.truncated").Bool())
		assert.Equal(t, "npm test", poll.Text("providerApprovals.0.detail"))
	})
}
