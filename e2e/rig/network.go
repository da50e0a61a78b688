package rig

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/memnet"
)

// Listen opens a loopback address, which in virtual time is in memory.
func Listen(t *testing.T) net.Listener {
	if inVirtualTime(t) {
		return memnet.Listen()
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return listener
}

// PrepareServer is httptest.NewUnstartedServer on the test's network.
func PrepareServer(t *testing.T, handler http.Handler) *httptest.Server {
	server := &httptest.Server{Listener: Listen(t), Config: &http.Server{Handler: handler}}
	t.Cleanup(server.Close)
	return server
}

// NewServer serves on the test's network until the test ends.
func NewServer(t *testing.T, handler http.Handler) *httptest.Server {
	server := PrepareServer(t, handler)
	server.Start()
	return server
}

// bothNetworks sends a request through memory if its address is there. It keeps no such connection, since that belongs to one test.
type bothNetworks struct{ real http.RoundTripper }

func (n bothNetworks) RoundTrip(r *http.Request) (*http.Response, error) {
	if !memnet.Has(r.URL.Host) {
		return n.real.RoundTrip(r)
	}
	dial := func(_ context.Context, _, address string) (net.Conn, error) { return memnet.Dial(address) }
	return (&http.Transport{DialContext: dial, DisableKeepAlives: true}).RoundTrip(r)
}

// reachMemory leaves a gateway's client as it is, but for its way to the addresses in memory.
func reachMemory(client *http.Client) {
	transport := client.Transport.(*http.Transport)
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if memnet.Has(address) {
			return memnet.Dial(address)
		}
		return dial(ctx, network, address)
	}
}
