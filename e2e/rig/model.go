package rig

import (
	"io"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Model stands in for a transcription or vision server. It gives its answers in turn, and repeats the last.
type Model struct {
	t   *testing.T
	URL string

	mu      sync.Mutex
	answers []http.HandlerFunc
	calls   []ModelCall
}

type ModelCall struct {
	Path, Authorization string
	// Fields is a form's, with its file as file, filename and filetype. A JSON body is under json.
	Fields map[string]string
}

func NewModel(t *testing.T, answers ...http.HandlerFunc) *Model {
	m := &Model{t: t, answers: answers}
	server := NewServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call := ModelCall{Path: r.URL.Path, Authorization: r.Header.Get("Authorization"), Fields: map[string]string{}}
		if file, header, err := r.FormFile("file"); err == nil {
			data, err := io.ReadAll(file)
			assert.NoError(t, err)
			call.Fields["file"] = string(data)
			call.Fields["filename"] = header.Filename
			call.Fields["filetype"] = header.Header.Get("Content-Type")
			for name := range r.MultipartForm.Value {
				call.Fields[name] = r.FormValue(name)
			}
		}
		if body, _ := io.ReadAll(r.Body); r.Header.Get("Content-Type") == "application/json" {
			call.Fields["json"] = string(body)
		}
		m.mu.Lock()
		answer := m.answers[min(len(m.calls), len(m.answers)-1)]
		m.calls = append(m.calls, call)
		m.mu.Unlock()
		answer(w, r)
	}))
	m.URL = server.URL
	return m
}

func (m *Model) Setting() string { return "TRANSCRIPTION_URL=" + m.URL + "/v1/" }

func (m *Model) Asked() []ModelCall {
	Settle(m.t)
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.calls)
}

// Answering takes headers as names and values in turn.
func Answering(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for header := range slices.Chunk(headers, 2) {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func Hearing(text string) http.HandlerFunc { return Answering(200, `{"text":"`+text+`"}`) }

// Stalling answers nothing until its caller gives up or release is closed.
func Stalling(release <-chan struct{}, then http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-release:
			then(w, r)
		case <-r.Context().Done():
		}
	}
}
