package dialect

import (
	"slices"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

// Message is a prompt.
type Message struct {
	ID, Text string
	// Attachments comes from Attach.
	Attachments []any
}

func (m Message) attachments() []any { return append([]any{}, m.Attachments...) } // T3 refuses null

// ChatMessage is a chat message of either protocol.
type ChatMessage struct {
	ID        string `json:"id"`
	Role      string `json:"role"`
	Text      string `json:"text"`
	Streaming bool   `json:"streaming"`
	CreatedAt string `json:"createdAt"`
	TurnID    string `json:"turnId"`
	RunID     string `json:"runId"`
}

// lastReply is the agent's last message among those that match.
func lastReply(messages []ChatMessage, limit int, match func(ChatMessage) bool) *protocol.Reply {
	for i := len(messages) - 1; i >= 0; i-- {
		if m := messages[i]; m.Role == "assistant" && m.Text != "" && match(m) {
			return host.Reply(m.ID, m.Text, m.CreatedAt, limit)
		}
	}
	return nil
}

func lastOf(role string, messages []ChatMessage) ChatMessage {
	for _, m := range slices.Backward(messages) {
		if m.Role == role {
			return m
		}
	}
	return ChatMessage{}
}

// origin counts a turn as the gateway's when any of its prompts is.
func origin(messages []ChatMessage, ofTurn func(ChatMessage) bool) string {
	for _, m := range messages {
		if m.Role == "user" && ofTurn(m) && protocol.Origin(m.ID) == protocol.OriginGateway {
			return protocol.OriginGateway
		}
	}
	return protocol.OriginLaptop
}

func finished(m ChatMessage) bool { return !m.Streaming }
