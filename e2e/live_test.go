package e2e

import (
	"bufio"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/rig"
)

func TestFirmwareGetsSSEWithoutChunkFraming(t *testing.T) {
	w := rig.NewWorld(t)
	desk := w.Owner.AddDevice("agent-controller", "", "")
	conn, err := net.Dial("tcp", strings.TrimPrefix(w.URL, "http://"))
	require.NoError(t, err)
	defer conn.Close()
	_, err = fmt.Fprintf(
		conn,
		"GET /v1/device/events?deviceId=%s&deviceSecret=%s HTTP/1.0\r\nHost: localhost\r\n\r\n",
		desk.ID,
		desk.Headers["x-device-secret"],
	)
	require.NoError(t, err)
	lines := bufio.NewScanner(conn)
	for lines.Scan() && lines.Text() != "" {
		assert.NotContains(t, lines.Text(), "chunked")
	}
	require.True(t, lines.Scan())
	assert.Equal(t, "retry: 2000", lines.Text())
}
