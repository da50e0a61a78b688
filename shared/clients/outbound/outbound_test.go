package outbound_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/clients/outbound"
)

func TestAPrivateAddressIsDialledOnlyWhenAllowedAndRedirectsNever(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}))
	defer server.Close()

	for _, address := range []string{server.URL, strings.Replace(server.URL, "127.0.0.1", "localhost", 1)} {
		_, err := outbound.NewClient(false).Get(address)
		require.ErrorIs(t, err, outbound.ErrPrivate, address)
	}
	require.Zero(t, calls.Load())

	response, err := outbound.NewClient(true).Get(server.URL)
	require.NoError(t, err)
	assert.Equal(t, http.StatusTemporaryRedirect, response.StatusCode)
	assert.EqualValues(t, 1, calls.Load())
}

// Parse only reads text, with the rule that dialling uses.
func TestPrivateRangesAreKnown(t *testing.T) {
	for _, host := range []string{
		"LocalHost", "10.0.0.1", "172.16.0.1", "192.168.0.1", "169.254.0.1", "100.64.0.1", "0.0.0.0", "224.0.0.1",
		"[::1]", "[::]", "[fd00::1]", "[fe80::1%25eth0]", "[::ffff:10.0.0.1]", "[64:ff9b::a00:1]", "[2002:a00:1::]",
	} {
		_, err := outbound.Parse("https://"+host+"/", false)
		assert.ErrorIs(t, err, outbound.ErrPrivate, host)
	}
	for _, host := range []string{"example.com", "203.0.113.7", "[2001:db8::1]"} {
		_, err := outbound.Parse("https://"+host+"/", false)
		assert.NoError(t, err, host)
	}
}
