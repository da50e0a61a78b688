package e2e

import (
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/rig"
)

func TestAProxyThatDropsUpgradesIsNamedWithItsCure(t *testing.T) {
	m := newMachine(t)
	_, owner := m.startAsOperator("serve")
	gateway, err := url.Parse(owner.URL)
	require.NoError(t, err)
	var cured atomic.Bool
	front := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(gateway)
		if !cured.Load() {
			r.Out.Header.Del("Upgrade")
			r.Out.Header.Del("Connection")
		}
	}})
	t.Cleanup(front.Close)
	_, pairing := m.startT3(2)

	const cure = `proxy_set_header Upgrade \$http_upgrade`
	connect := m.start("connect", "--server", front.URL, "--code", owner.ConnectCode(""), "--t3-pairing-token", pairing)
	id := connect.Prints(`as environment (\S+)\n`)
	connect.Prints(cure)
	m.start("doctor").Exits(1).Prints(`FAIL +cloud_socket .*` + cure)
	m.start("status").Exits(1).Prints(cure)

	cured.Store(true)
	rig.Until(t, "the laptop is live", func() bool { return owner.Environment(id).Get("freshness").String() == "live" })
	m.start("doctor").Exits(0).Prints(`ok +cloud_socket`)
	m.start("send", "hello").Exits(0)
	assert.Equal(t, 1, strings.Count(connect.All(), "Connected to the gateway"), "doctor leaves the link alone")
}
