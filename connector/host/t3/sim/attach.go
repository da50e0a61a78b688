package sim

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
)

// Attachment is a picture that came with a prompt. Its bytes are not kept.
type Attachment struct {
	Name, MimeType string
	SizeBytes      int
	SHA256         string
}

// upload is a picture as protocol 1 takes it in a prompt, and protocol 2 before one. With ID it refers to a stored one.
type upload struct {
	Type, ID, Name, MimeType, DataURL string
	SizeBytes                         int
}

func (u upload) read() (picture Attachment, rejection string) {
	encoded, labelled := strings.CutPrefix(u.DataURL, "data:"+u.MimeType+";base64,")
	data, err := base64.StdEncoding.DecodeString(encoded)
	if u.Type != "image" || u.Name == "" || !labelled || err != nil || len(data) != u.SizeBytes {
		return picture, "Invalid image attachment payload for '" + u.Name + "'."
	}
	return Attachment{Name: u.Name, MimeType: u.MimeType, SizeBytes: len(data), SHA256: fmt.Sprintf("%x", sha256.Sum256(data))}, ""
}

// persist stores pictures for a message to come, in memory only.
func (s *Server) persist(payload json.RawMessage) fields {
	var call struct {
		ThreadID, MessageID string
		Attachments         []upload
	}
	if err := json.Unmarshal(payload, &call); err != nil || s.Protocol == 1 || call.ThreadID == "" || call.MessageID == "" {
		return die("Cannot persist these attachments.")
	}
	stored := []fields{}
	for i, u := range call.Attachments {
		picture, rejection := u.read()
		if rejection != "" {
			return fail(fields{"_tag": "PersistChatAttachmentsError", "message": rejection})
		}
		id := fmt.Sprint(call.MessageID, "-", i)
		s.pictures[id] = picture
		stored = append(stored, fields{"type": u.Type, "id": id, "name": u.Name, "mimeType": u.MimeType, "sizeBytes": u.SizeBytes})
	}
	return succeed(fields{"attachments": stored})
}

// attachments reads the pictures of a prompt, in the one form that the protocol takes.
func (s *Server) attachments(c command) (pictures []Attachment, rejection string) {
	for _, u := range append(c.Attachments, c.Message.Attachments...) {
		picture, known := s.pictures[u.ID]
		if s.Protocol == 1 {
			picture, rejection = u.read()
		} else if !known {
			rejection = "Attachment '" + u.Name + "' was not persisted."
		}
		if rejection != "" {
			return nil, rejection
		}
		pictures = append(pictures, picture)
	}
	return pictures, ""
}
