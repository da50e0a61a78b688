package model

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
)

type object = map[string]any

func newID(prefix string) string { return prefix + "_" + rand.Text() }

func encode(value any) string {
	data, _ := json.Marshal(value) // it is ours
	return string(data)
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = fmt.Fprint(w, encode(body)) // an agent may hang up
}

// sendEvent writes one server-sent event. Its name may be empty.
func sendEvent(w http.ResponseWriter, name string, data any) {
	w.Header().Set("Content-Type", "text/event-stream")
	if name != "" {
		_, _ = fmt.Fprintf(w, "event: %s\n", name)
	}
	_, _ = fmt.Fprintf(w, "data: %s\n\n", encode(data))
	_ = http.NewResponseController(w).Flush() // an agent may hang up
}
