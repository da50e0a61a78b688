package relay_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/protocol"
)

func TestATicketOpensOneSocketWithAPIGatewaysLimits(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		h := w.AddHousehold("first")
		ticket := func() string {
			issued := h.Connector.Post("/v1/connectors/ticket", nil).Is(201)
			return issued.Text("socketUrl") + "?ticket=" + issued.Text("ticket")
		}
		refused := func(address string) {
			_, response, err := websocket.Dial(t.Context(), address, nil)
			require.Error(t, err)
			assert.Equal(t, http.StatusUnauthorized, response.StatusCode)
		}
		for want, offend := range map[websocket.StatusCode]func(*websocket.Conn){
			websocket.StatusMessageTooBig:   func(c *websocket.Conn) { _ = c.Write(t.Context(), websocket.MessageText, make([]byte, 33<<10)) },
			websocket.StatusUnsupportedData: func(c *websocket.Conn) { _ = c.Write(t.Context(), websocket.MessageBinary, []byte("{}")) },
			websocket.StatusGoingAway:       func(*websocket.Conn) { w.Clock.Advance(10 * time.Minute) },
		} {
			address := ticket()
			conn, _, err := websocket.Dial(t.Context(), address, nil)
			require.NoError(t, err)
			refused(address)
			offend(conn)
			_, _, err = conn.Read(t.Context())
			assert.Equal(t, want, websocket.CloseStatus(err))
			_ = conn.CloseNow()
		}
		late := ticket()
		w.Clock.Advance(time.Minute)
		refused(late)
		refused(w.URL + protocol.SocketPath)

		h.Connector.Post("/v1/connectors/self/revoke", nil).Is(200)
		h.Connector.Post("/v1/connectors/self/revoke", nil).Is(200)
		h.Connector.Post("/v1/connectors/ticket", nil).Fails(401, "invalid_connector_credential")
	})
}
