package hosting

import (
	"net"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/settings"
)

func TestTheLANAddressIsOneThatAPhoneCanReach(t *testing.T) {
	const live = net.FlagUp | net.FlagRunning
	on := func(name string, flags net.Flags, addr string) interfaceAddr {
		return interfaceAddr{name, flags, netip.MustParseAddr(addr)}
	}
	among := func(more ...interfaceAddr) (netip.Addr, error) {
		return chooseLAN(append([]interfaceAddr{
			on("lo", live|net.FlagLoopback, "127.0.0.1"), on("docker0", live, "172.17.0.1"), on("virbr0", live, "192.168.122.1"),
			on("vEthernet (WSL)", live, "192.168.80.1"), on("bridge100", live, "192.168.64.1"), on("office", live|net.FlagPointToPoint, "10.8.0.2"),
			on("eth0", net.FlagUp, "192.168.9.9"), on("en0", live, "fd00::2"), on("en1", live, "169.254.3.4"), on("eth1", live, "203.0.113.7"),
		}, more...))
	}
	_, err := among()
	require.ErrorIs(t, err, errNoLAN)
	for want, real := range map[string][]interfaceAddr{
		"172.20.10.2":  {on("en0", live, "172.20.10.2")},
		"10.0.0.5":     {on("eth2", live, "172.16.0.4"), on("br0", live, "10.0.0.5")},
		"192.168.1.20": {on("eth2", live, "10.0.0.5"), on("Wi-Fi", live, "192.168.1.20"), on("eth3", live, "192.168.2.20")},
	} {
		got, err := among(real...)
		require.NoError(t, err)
		assert.Equal(t, want, got.String())
	}
}

func TestLANListensEverywhereUnlessGivenAnAddress(t *testing.T) {
	assert.Equal(t, ":4000", (&Reach{LAN: true}).listenAddr(settings.Settings{Host: "127.0.0.1", Port: 4000}))
	named, err := lanURL(netip.MustParseAddrPort("[::ffff:10.1.2.3]:4000"))
	require.NoError(t, err)
	assert.Equal(t, "http://10.1.2.3:4000", named)
}

func TestDiscoveryIsOnlyForAGatewayOnALocalNetwork(t *testing.T) {
	told := func(listening string, environ ...string) string {
		loaded, err := settings.Load(environ)
		require.NoError(t, err)
		return discoveryURL(loaded, netip.MustParseAddrPort(listening))
	}
	assert.Equal(t, "http://192.168.1.9:3996", told("192.168.1.9:3996", "PUBLIC_BASE_URL=https://desk.example"))
	assert.Equal(t, "https://desk.example", told("192.168.1.9:3996", "PUBLIC_BASE_URL=https://desk.example", "REQUIRE_TLS=1"))
	assert.Empty(t, told("127.0.0.1:3996"))
	assert.Empty(t, told("203.0.113.9:3996"))
	assert.Empty(t, told("192.168.1.9:3996", "DISCOVERY_ENABLED=Off"))
	assert.Empty(t, told("192.168.1.9:3996", "DEPLOYMENT_MODE=cloud"))
}
