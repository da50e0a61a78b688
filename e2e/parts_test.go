package e2e

import (
	"bytes"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
	"agentcontroller/functions/media"
	"agentcontroller/shared/core"
	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/protocol"
)

func mainMCP(l *rig.Laptop) mcpAgent { return startMCPOn(l, l.T.TempDir(), "--thread", sim.MainThread) }

func TestAnAgentHandsBackFilesAMessageAndAJob(t *testing.T) {
	l := rig.NewWorld(t).AddLaptop(2)
	a, largest := mainMCP(l), strings.Repeat("0123456789abcdef", protocol.MaxFileBytes/16)
	l.Save("out/build.bin", largest)
	picture := a.use("send_file", object{"path": " chart.png\n"}).Is(0).Text("partId")
	assert.Equal(t, picture, a.use("send_file", object{"path": l.InWorkspace("chart.png")}).Is(0).Text("partId"), "a repeat attaches nothing more")
	a.use("send_file", object{"path": "out/build.bin"}).Is(0)
	for range 2 {
		a.use("notify", object{"text": "The build is <b>green</b>.", "deliveryKey": "build-7"}).Is(0)
	}
	assert.Equal(t, []string{"The build is <b>green</b>."}, l.Owner.Get("/v1/notifications").Texts(`notifications.#(kind=="agent.message")#.text`))

	job := a.use("job_start", object{"command": "ls out; exit 3", "label": "List"}).Is(0)
	approveJob(l, job)
	assert.Equal(t, []string{"3", "build.bin\n"}, awaitJob(l, job, "failed").Texts("part.job.[exitCode,output]"))
	l.AwaitWakes("has failed, with exit code 3")

	l.SwitchOff()
	listed := l.Parts()
	assert.Equal(t, []string{"attachment", "attachment", "process-job"}, listed.Texts("parts.#.type"))
	assert.Equal(t, []string{"chart.png", "build.bin", "List"}, listed.Texts("parts.#.name"))
	shown := l.Nobody.Get(listed.Text("parts.0.contentUrl")).Is(200)
	assert.Equal(t, "image/png", shown.Header.Get("Content-Type"))
	assert.True(t, bytes.Equal(rig.Must(os.ReadFile(l.InWorkspace("chart.png"))), []byte(shown.Body)))
	assert.True(t, l.Nobody.Get(listed.Text("parts.1.contentUrl")).Is(200).Body == largest)
	assert.Equal(t, "sha256:"+rig.AnnouncedFile("", largest)["sha256"].(string), listed.Text("parts.1.integrityId"))

	onLambda := l.Rewired(func(c *core.Core) { c.Settings.Lambda = true })
	link := rig.Must(url.Parse(listed.Text("parts.1.contentUrl")))
	event := events.APIGatewayV2HTTPRequest{RawPath: link.Path, RawQueryString: link.RawQuery}
	event.RequestContext.DomainName, event.RequestContext.HTTP.Method = "api.example", http.MethodGet
	redirect := rig.Must(httpapi.Serve(media.Routes())(onLambda)(t.Context(), event))
	require.Equal(t, http.StatusTemporaryRedirect, redirect.StatusCode)
	location := redirect.Headers["location"]
	assert.Equal(t, "cdef", l.Owner.BlobStore(location).With("Range", "bytes=-4").Get(location).Is(206).Body)
	assert.Contains(t, rig.Must(url.QueryUnescape(location)), "disposition=attachment; filename=build.bin", "moto would not send it back")
}

func TestSendFileStaysInItsFolderAndKeepsCredentials(t *testing.T) {
	rig.EmbeddedOnly(t)
	l, outside := rig.NewWorld(t).AddLaptop(2), t.TempDir()
	a := mainMCP(l)
	require.NoError(t, os.WriteFile(filepath.Join(outside, "diary"), nil, 0o600))
	for _, name := range []string{".env", "api/.ENV.local", "prod.env", "id_ed25519", "tls/server.key", "cert.pem", ".ssh/config", ".aws/credentials", "empty", "environment.md", "../workspace-2/a"} {
		l.Save(name, "")
	}
	l.Save("account.json", `{"private_key": "-----BEGIN PRIVATE KEY-----\n`+strings.Repeat("A", 64)+`\n"}`)
	l.Save("parser.go", `const header = "-----BEGIN PRIVATE KEY-----"`)
	l.Save("large", "")
	require.NoError(t, os.Truncate(l.InWorkspace("large"), protocol.MaxFileBytes+1))
	for name, target := range map[string]string{"away": outside, "harmless.txt": ".env", "latest.md": "notes.md"} {
		require.NoError(t, os.Symlink(target, l.InWorkspace(name)))
	}
	for want, paths := range map[string][]string{
		"outside_folder":    {filepath.Join(outside, "diary"), "away/diary", "../workspace-2/a", l.Options.Folder.StatePath()},
		"credential_file":   {".env", "api/.ENV.local", "prod.env", "id_ed25519", "tls/server.key", "cert.pem", ".ssh/config", ".aws/credentials", "harmless.txt", "account.json"},
		"file_too_large":    {"large"},
		"not_a_file":        {"api", "."},
		"file_not_found":    {"missing"},
		"invalid_arguments": {" "},
		"":                  {"empty", "environment.md", "parser.go", "api/../latest.md"},
	} {
		for _, path := range paths {
			assert.Equal(t, want, a.use("send_file", object{"path": path}).Text("code"), path)
		}
	}
	sent := l.Parts()
	assert.Equal(t, []string{"empty", "environment.md", "parser.go", "latest.md"}, sent.Texts("parts.#.name"))
	assert.Empty(t, l.Nobody.Get(sent.Text("parts.0.contentUrl")).Is(200).Body)

	// A thread whose worktree holds the connector's own folder has neither that, nor its project's files.
	l.T3.SetWorktree(sim.MainThread, string(l.Options.Folder))
	rig.Until(t, "the worktree is known", func() bool {
		return a.use("send_file", object{"path": l.InWorkspace("empty")}).Text("code") == "outside_folder"
	})
	assert.Equal(t, "credential_file", a.use("send_file", object{"path": "connector.json"}).Text("code"))
}
