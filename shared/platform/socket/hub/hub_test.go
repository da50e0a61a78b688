package hub_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/platform/socket"
	"agentcontroller/shared/platform/socket/hub"
)

func attach(t *testing.T, sockets *hub.Hub, id string) *websocket.Conn {
	attached := make(chan struct{})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		assert.NoError(t, err)
		sockets.Attach(id, conn)
		close(attached)
	}))
	t.Cleanup(front.Close)
	client, _, err := websocket.Dial(t.Context(), front.URL, nil)
	require.NoError(t, err)
	t.Cleanup(func() { client.CloseNow() })
	<-attached
	return client
}

func TestAPeerThatNeverReadsIsDroppedWithoutAWaitForIt(t *testing.T) {
	sockets := new(hub.Hub)
	attach(t, sockets, "deaf")
	frame := bytes.Repeat([]byte("x"), socket.MaxFrameBytes)

	// A post that waited for the peer would end with a timeout instead.
	var err error
	for sent := 0; err == nil; sent += len(frame) {
		require.Less(t, sent, 64<<20)
		err = sockets.Post(t.Context(), "deaf", frame)
	}
	require.ErrorIs(t, err, socket.ErrGone)
}

func TestWhatIsPostedBeforeACloseArrivesInOrder(t *testing.T) {
	sockets := new(hub.Hub)
	client := attach(t, sockets, "slow")
	for n := range 500 {
		require.NoError(t, sockets.Post(t.Context(), "slow", []byte(strconv.Itoa(n))))
	}
	require.NoError(t, sockets.Close(t.Context(), "slow"))

	for n := range 500 {
		_, text, err := client.Read(t.Context())
		require.NoError(t, err)
		require.Equal(t, strconv.Itoa(n), string(text))
	}
	_, _, err := client.Read(t.Context())
	require.Error(t, err)
}
