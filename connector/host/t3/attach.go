package t3

import (
	"context"
	"encoding/base64"

	"agentcontroller/connector/host/t3/dialect"

	"agentcontroller/connector/host"
)

// Attach makes a picture ready to go with a message. Protocol 1 takes it inline; protocol 2 stores it first.
// The pictures of a message must be given together, since protocol 2 names them by their place.
func (s *Session) Attach(ctx context.Context, threadID, messageID string, pictures []host.Picture) ([]any, error) {
	var uploads []any
	for _, p := range pictures {
		uploads = append(uploads, fields{
			"type": "image", "name": p.Name, "mimeType": p.ContentType, "sizeBytes": len(p.Data),
			"dataUrl": "data:" + p.ContentType + ";base64," + base64.StdEncoding.EncodeToString(p.Data),
		})
	}
	if s.Protocol == 1 {
		return uploads, nil
	}
	result, err := s.socket.Call(ctx, "assets.persistChatAttachments", fields{"threadId": threadID, "messageId": messageID, "attachments": uploads})
	var stored struct {
		Attachments []any `json:"attachments"`
	}
	if err == nil {
		err = dialect.Decode(result, &stored)
	}
	return stored.Attachments, err
}
