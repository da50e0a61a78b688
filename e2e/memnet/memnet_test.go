package memnet

import (
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestItFailsAsLoopbackDoes(t *testing.T) {
	loopback, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	for listener, dial := range map[net.Listener]func(string) (net.Conn, error){
		loopback: func(address string) (net.Conn, error) { return net.Dial("tcp", address) },
		Listen(): Dial,
	} {
		address := listener.Addr().String()
		client, err := dial(address)
		require.NoError(t, err)
		server, err := listener.Accept()
		require.NoError(t, err)

		require.NoError(t, server.SetReadDeadline(time.Now().Add(time.Millisecond)))
		_, err = server.Read(make([]byte, 1))
		assert.ErrorIs(t, err, os.ErrDeadlineExceeded)

		require.NoError(t, server.SetReadDeadline(time.Time{}))
		_, err = io.WriteString(client, "last words")
		require.NoError(t, err)
		require.NoError(t, client.Close())
		heard, err := io.ReadAll(server)
		require.NoError(t, err)
		assert.Equal(t, "last words", string(heard))
		_, err = client.Read(make([]byte, 1))
		assert.ErrorIs(t, err, net.ErrClosed)

		require.NoError(t, server.Close())
		require.NoError(t, listener.Close())
		_, err = listener.Accept()
		assert.ErrorIs(t, err, net.ErrClosed)
		_, err = dial(address)
		assert.ErrorIs(t, err, syscall.ECONNREFUSED)
	}
}
