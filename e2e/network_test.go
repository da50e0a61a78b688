package e2e

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/memnet"
)

// listen opens a loopback address, which in virtual time is in memory.
func listen(t *testing.T) net.Listener {
	if inVirtualTime(t) {
		return memnet.Listen()
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return listener
}

// prepareServer is httptest.NewUnstartedServer on the test's network.
func prepareServer(t *testing.T, handler http.Handler) *httptest.Server {
	server := &httptest.Server{Listener: listen(t), Config: &http.Server{Handler: handler}}
	t.Cleanup(server.Close)
	return server
}

// newServer serves on the test's network until the test ends.
func newServer(t *testing.T, handler http.Handler) *httptest.Server {
	server := prepareServer(t, handler)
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
