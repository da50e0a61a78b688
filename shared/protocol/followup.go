package protocol

import (
	"encoding/json"
	"regexp"
	"strings"

	"agentcontroller/shared/protocol/lazy"
)

// The request is one HTML comment, so it describes the marker instead of showing one.
const (
	followUpOpening = "\n\n<!--AC_DEVICE_FOLLOWUP_REQUEST\n" +
		"This was sent from a small controller with the saved actions below. If one or two are a good next step, " +
		`end your reply with an HTML comment that holds only AC_FOLLOWUPS:["id"], with their ids. Do not run or mention them.` + "\n"
	followUpClosing = "\n-->"
)

var (
	followUpRequest = lazy.Regexp(regexp.QuoteMeta(followUpOpening) + `(\[[^\n<>]*\])` + regexp.QuoteMeta(followUpClosing) + `\s*$`)
	// FollowUpMarker finds an agent's suggestions, as a JSON list.
	FollowUpMarker = lazy.Regexp(`(?i)<!--\s*AC_FOLLOWUPS:\s*(\[[^\]]*\])\s*-->`)
)

// FollowUp is a device's action that an agent may suggest.
type FollowUp struct {
	ID    string `json:"id"`
	Label string `json:"label"`
}

// FollowUpRequest is what the gateway adds to a prompt. With no choices it is empty.
func FollowUpRequest(choices []FollowUp) string {
	if len(choices) == 0 {
		return ""
	}
	list, _ := json.Marshal(choices) // escapes angle brackets, so no label ends the comment
	return followUpOpening + string(list) + followUpClosing
}

// CutFollowUpRequest takes such a request off the end of a message.
func CutFollowUpRequest(text string) (rest string, choices []FollowUp, found bool) {
	start := strings.LastIndex(text, followUpOpening)
	if start < 0 {
		return text, nil, false
	}
	match := followUpRequest().FindStringSubmatch(text[start:])
	if match == nil || json.Unmarshal([]byte(match[1]), &choices) != nil {
		return text, nil, false
	}
	return text[:start], choices, true
}

// WithoutFollowUpMarker takes the marker off a reply that ends with one.
func WithoutFollowUpMarker(reply string) string {
	if markers := FollowUpMarker().FindAllStringIndex(reply, -1); markers != nil {
		if last := markers[len(markers)-1]; strings.TrimSpace(reply[last[1]:]) == "" {
			return strings.TrimRight(reply[:last[0]], " \r\n")
		}
	}
	return reply
}

// WithoutFollowUps is a finished message as people see it: with no request or marker at its end.
func (e Entry) WithoutFollowUps() Entry {
	if e.Kind != "message" || e.Streaming || e.Offset+len(e.Text) != e.TotalBytes {
		return e
	}
	e.Text, _, _ = CutFollowUpRequest(e.Text)
	if e.Role == "assistant" {
		e.Text = WithoutFollowUpMarker(e.Text)
	}
	e.TotalBytes = e.Offset + len(e.Text)
	return e
}
