package platformtest_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/platform/socket"
	"agentcontroller/shared/platform/socket/apigateway"
	"agentcontroller/shared/platform/socket/hub"
)

// connectionID has the shape of API Gateway's, which need escaping.
const connectionID = "L0SM9cOFvHcCIhw="

// managementAPI answers as @connections does, for the sockets of a hub. moto has no WebSocket API.
func managementAPI(t *testing.T, sockets *hub.Hub) socket.Sockets {
	mux := http.NewServeMux()
	mux.HandleFunc("/live/@connections/{id}", func(w http.ResponseWriter, r *http.Request) {
		assert.Regexp(t, `^AWS4-HMAC-SHA256 Credential=test/\d{8}/eu-west-1/execute-api/aws4_request,`, r.Header.Get("Authorization"))
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		if r.Method == http.MethodDelete {
			err = sockets.Close(r.Context(), r.PathValue("id"))
		} else {
			err = sockets.Post(r.Context(), r.PathValue("id"), body)
		}
		if errors.Is(err, socket.ErrGone) {
			w.WriteHeader(http.StatusGone)
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	config := aws.Config{Region: "eu-west-1", Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}
	return apigateway.New(config, "ws"+strings.TrimPrefix(server.URL, "http")+"/live")
}

func TestSocketsPostAndClose(t *testing.T) {
	for name, side := range map[string]func(*testing.T, *hub.Hub) socket.Sockets{
		"embedded": func(_ *testing.T, h *hub.Hub) socket.Sockets { return h },
		"aws":      managementAPI,
	} {
		t.Run(name, func(t *testing.T) {
			held, attached := new(hub.Hub), make(chan struct{})
			front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				conn, err := websocket.Accept(w, r, nil)
				assert.NoError(t, err)
				held.Attach(connectionID, conn)
				close(attached)
			}))
			defer front.Close()
			laptop, _, err := websocket.Dial(t.Context(), front.URL, nil)
			require.NoError(t, err)
			defer laptop.CloseNow()
			<-attached
			sockets := side(t, held)

			require.NoError(t, sockets.Post(t.Context(), connectionID, []byte("你好")))
			kind, text, err := laptop.Read(t.Context())
			require.NoError(t, err)
			assert.Equal(t, websocket.MessageText, kind)
			assert.Equal(t, "你好", string(text))

			require.ErrorIs(t, sockets.Post(t.Context(), connectionID, make([]byte, socket.MaxFrameBytes+1)), socket.ErrLimit)
			require.ErrorIs(t, sockets.Post(t.Context(), connectionID, []byte{0xff}), socket.ErrLimit)
			require.ErrorIs(t, sockets.Post(t.Context(), "nobody", []byte("x")), socket.ErrGone)

			require.NoError(t, sockets.Close(t.Context(), connectionID))
			require.NoError(t, sockets.Close(t.Context(), connectionID))
			_, _, err = laptop.Read(t.Context())
			require.Error(t, err)
			require.ErrorIs(t, sockets.Post(t.Context(), connectionID, []byte("x")), socket.ErrGone)
		})
	}
}
