package rig

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
)

func (l *Laptop) PartsPath() string { return l.Path() + "/threads/" + sim.MainThread + "/parts" }

func (l *Laptop) Parts() Reply { return l.Owner.Get(l.PartsPath()).Is(200) }

func (l *Laptop) InWorkspace(name string) string {
	return filepath.Join(sim.Workspace(l.T3Setup.BaseDir), name)
}

func (l *Laptop) Save(name, content string) {
	require.NoError(l.T, os.MkdirAll(filepath.Dir(l.InWorkspace(name)), 0o700))
	require.NoError(l.T, os.WriteFile(l.InWorkspace(name), []byte(content), 0o600))
}

func AnnouncedFile(name, content string) Object {
	sum := sha256.Sum256([]byte(content))
	return Object{"clientRequestId": "file-" + hex.EncodeToString(sum[:8]), "name": name, "sizeBytes": len(content), "sha256": hex.EncodeToString(sum[:])}
}

// BlobStore calls a signed link, which on the embedded platform has no origin.
func (c Caller) BlobStore(link string) Caller {
	return Caller{T: c.T, URL: map[bool]string{true: c.URL}[strings.HasPrefix(link, "/")]}
}

// SendFile does as the connector does.
func (a Agent) SendFile(name, content string) string {
	opened := a.Post("/v1/agent/files", AnnouncedFile(name, content)).Is(200)
	uploader := a.BlobStore(opened.Text("upload.url"))
	for header, value := range opened.Get("upload.headers").Map() {
		uploader = uploader.With(header, value.Str)
	}
	uploader.Do(http.MethodPut, opened.Text("upload.url"), content).Is(200)
	return a.Post("/v1/agent/files/"+opened.Text("partId")+"/finalize", nil).Is(200).Text("partId")
}

// addParts gives a household a file and an app.
func (h Household) addParts() {
	t := h.Owner.T
	asker := h.Connector.AgentOf(h.IDs["{threadId}"])
	h.IDs["{partId}"] = asker.SendFile("notes.txt", "notes")
	board := h.Owner.ConnectTo(NewBoard(t).URL)
	board.GrantAll()
	asker.Execute(board.Ref("show_board"), nil)
	h.IDs["{appId}"] = h.Owner.Get("/v1/t3/environments/" + h.IDs["{environmentId}"] + "/threads/" + h.IDs["{threadId}"] + "/parts").Text("parts.1.id")
}
