// Package protocol defines the relay between the gateway and a connector.
//
// The conversation:
//
//	connector                           gateway
//	hello ───────────────────────────►
//	      ◄─────────────────────────── welcome
//	snapshot (what I have, by digest) ►
//	      ◄─────────────────────────── ack (what I lack)
//	event (one whole record) ────────►
//	      ◄─────────────────────────── request
//	response.accepted ───────────────►
//	response.completed or .failed ───►
//	live (text in progress) ─────────►
//	job (all that is known of one) ──►
//	heartbeat ───────────────────────►
//	      ◄─────────────────────────── shutdown
//
// Any frame may arrive twice, late or never. A connector frame that has a
// sequence is resent until its ack; a request is resent until it is answered.
// Both ends ignore frame types and fields that they do not know.
package protocol

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"
)

const (
	// Version is the relay protocol that this release speaks.
	Version = 2
	// MaxFrameBytes keeps an encoded frame under API Gateway's 32 KB.
	MaxFrameBytes = 32_000
	// MaxUploadBytes bounds a larger frame, which travels by HTTP instead.
	MaxUploadBytes = 1 << 20
	// HeartbeatInterval is how often a connector renews its presence.
	HeartbeatInterval = time.Minute
	// SocketPath is where a self-hosted gateway accepts the socket.
	SocketPath = "/v1/connectors/socket"
)

// Frame types.
const (
	TypeHello     = "hello"
	TypeHeartbeat = "heartbeat"
	TypeAccepted  = "response.accepted"
	TypeCompleted = "response.completed"
	TypeFailed    = "response.failed"
	TypeEvent     = "event"
	TypeSnapshot  = "snapshot"
	TypeLive      = "live"

	TypeWelcome  = "welcome"
	TypeRequest  = "request"
	TypeAck      = "ack"
	TypeShutdown = "shutdown"
)

// Frame is one relay message.
type Frame struct {
	ProtocolVersion int    `json:"protocolVersion"`
	Type            string `json:"type"`
	// ConnectionID names the socket that an uploaded frame belongs to.
	ConnectionID string `json:"connectionId,omitempty"`
	// Sequence rises with each connector frame. With the connection's
	// generation it is the version of the state that the frame carries.
	Sequence int64           `json:"sequence,omitempty"`
	Body     json.RawMessage `json:"body"`
}

// NewFrame wraps one of this package's body types.
func NewFrame(frameType string, body any) Frame {
	return Frame{ProtocolVersion: Version, Type: frameType, Body: encode(body)}
}

// Encode returns the frame as it travels.
func (f Frame) Encode() []byte { return encode(f) }

// Decode reads a frame.
func Decode(data []byte) (Frame, error) {
	var frame Frame
	if err := json.Unmarshal(data, &frame); err != nil {
		return Frame{}, fmt.Errorf("read relay frame: %w", err)
	}
	return frame, nil
}

// Body reads a frame's body as T.
func Body[T any](frame Frame) (T, error) {
	var body T
	if err := json.Unmarshal(frame.Body, &body); err != nil {
		return body, fmt.Errorf("read %s body: %w", frame.Type, err)
	}
	return body, nil
}

func encode(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(fmt.Sprintf("protocol: %T is not a relay type: %v", value, err))
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// Hello is the connector's first frame.
type Hello struct {
	// JournalID names the connector's memory of what it has started. When it
	// changes, nobody can say what became of earlier commands.
	JournalID        string    `json:"journalId"`
	ConnectorVersion string    `json:"connectorVersion"`
	Platform         string    `json:"platform"`
	Capabilities     []string  `json:"capabilities"`
	SentAt           time.Time `json:"sentAt"`
}

// ClockSample lets the connector judge deadlines by the gateway's clock.
type ClockSample struct {
	ServerTime time.Time `json:"serverTime,omitzero"`
	// SentAt echoes the frame that is being answered.
	SentAt time.Time `json:"sentAt,omitzero"`
}

// Welcome answers Hello.
type Welcome struct {
	ClockSample
	ConnectionID string `json:"connectionId"`
	Generation   int64  `json:"generation"`
	// Window is how many frames of each class may be in flight. Absent, it is DefaultWindow.
	Window int `json:"window,omitempty"`
	// LivePauseMS is how long to wait after each piece of a reply in progress.
	LivePauseMS int64 `json:"livePauseMs,omitempty"`
}

// DefaultWindow suits a gateway whose handlers are not scarce.
const DefaultWindow = 16

// Heartbeat renews presence.
type Heartbeat struct {
	SentAt         time.Time `json:"sentAt"`
	ActiveRequests int       `json:"activeRequests"`
	QueueDepth     int       `json:"queueDepth"`
}

// Ack says that the frame with this sequence is stored.
type Ack struct {
	ClockSample
	Sequence int64 `json:"sequence"`
	// Missing answers a snapshot with the keys whose records must be sent.
	Missing []string `json:"missing,omitempty"`
}

// Shutdown precedes a close, since API Gateway cannot choose a close code.
type Shutdown struct {
	Reason string `json:"reason"`
}

// Reasons that end a connector's run. After any other it dials again.
const (
	ReasonRevoked      = "revoked"
	ReasonSuperseded   = "superseded"
	ReasonIncompatible = "protocol_incompatible"
)
