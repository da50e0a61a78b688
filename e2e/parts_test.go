package e2e

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/functions/media"
	"agentcontroller/shared/core"
	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/part"
	"agentcontroller/shared/platform/blob"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
)

func (l *laptop) partsPath() string { return l.path() + "/threads/" + sim.MainThread + "/parts" }

func (l *laptop) parts() reply { return l.owner.get(l.partsPath()).is(200) }

func (l *laptop) inWorkspace(name string) string {
	return filepath.Join(sim.Workspace(l.t3Setup.BaseDir), name)
}

func (l *laptop) save(name, content string) {
	require.NoError(l.t, os.MkdirAll(filepath.Dir(l.inWorkspace(name)), 0o700))
	require.NoError(l.t, os.WriteFile(l.inWorkspace(name), []byte(content), 0o600))
}

func (l *laptop) mainMCP() mcpAgent { return l.startMCP(l.t.TempDir(), "--thread", sim.MainThread) }

func announced(name, content string) object {
	sum := sha256.Sum256([]byte(content))
	return object{"clientRequestId": "file-" + hex.EncodeToString(sum[:8]), "name": name, "sizeBytes": len(content), "sha256": hex.EncodeToString(sum[:])}
}

// blobStore calls a signed link, which on the embedded platform has no origin.
func (c caller) blobStore(link string) caller {
	return caller{t: c.t, url: map[bool]string{true: c.url}[strings.HasPrefix(link, "/")]}
}

// sendFile does as the connector does.
func (a agent) sendFile(name, content string) string {
	opened := a.post("/v1/agent/files", announced(name, content)).is(200)
	uploader := a.blobStore(opened.text("upload.url"))
	for header, value := range opened.get("upload.headers").Map() {
		uploader = uploader.with(header, value.Str)
	}
	uploader.do(http.MethodPut, opened.text("upload.url"), content).is(200)
	return a.post("/v1/agent/files/"+opened.text("partId")+"/finalize", nil).is(200).text("partId")
}

// addParts gives a household a file and an app.
func (h household) addParts() {
	t, asker := h.owner.t, h.connector.agentOf(h.ids["{threadId}"])
	h.ids["{partId}"] = asker.sendFile("notes.txt", "notes")
	board := h.owner.connectTo(newBoard(t).url)
	board.grantAll()
	asker.execute(board.ref("show_board"), nil)
	h.ids["{appId}"] = h.owner.get("/v1/t3/environments/" + h.ids["{environmentId}"] + "/threads/" + h.ids["{threadId}"] + "/parts").text("parts.1.id")
}

func (l *laptop) stored(query table.Query) (count int) {
	for _, err := range table.Range[struct{}](l.t.Context(), l.gateway.Table, query) {
		require.NoError(l.t, err)
		count++
	}
	return count
}

func (l *laptop) hasBlob(partID string) bool {
	content, err := l.gateway.Blobs.Open(l.t.Context(), l.owner.id+"/parts/"+partID, 0)
	if err != nil {
		require.ErrorIs(l.t, err, blob.ErrNotFound)
		return false
	}
	return content.Close() == nil
}

func TestAnAgentHandsBackFilesAMessageAndAJob(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	a, largest := l.mainMCP(), strings.Repeat("0123456789abcdef", protocol.MaxFileBytes/16)
	l.save("out/build.bin", largest)
	picture := a.use("send_file", object{"path": " chart.png\n"}).is(0).text("partId")
	assert.Equal(t, picture, a.use("send_file", object{"path": l.inWorkspace("chart.png")}).is(0).text("partId"), "a repeat attaches nothing more")
	a.use("send_file", object{"path": "out/build.bin"}).is(0)
	for range 2 {
		a.use("notify", object{"text": "The build is <b>green</b>.", "deliveryKey": "build-7"}).is(0)
	}
	assert.Equal(t, []string{"The build is <b>green</b>."}, l.owner.get("/v1/notifications").texts(`notifications.#(kind=="agent.message")#.text`))

	job := a.use("job_start", object{"command": "ls out; exit 3", "label": "List"}).is(0)
	l.approveJob(job)
	assert.Equal(t, []string{"3", "build.bin\n"}, l.awaitJob(job, "failed").texts("part.job.[exitCode,output]"))
	l.awaitWakes("has failed, with exit code 3")

	l.switchOff()
	listed := l.parts()
	assert.Equal(t, []string{"attachment", "attachment", "process-job"}, listed.texts("parts.#.type"))
	assert.Equal(t, []string{"chart.png", "build.bin", "List"}, listed.texts("parts.#.name"))
	shown := l.nobody.get(listed.text("parts.0.contentUrl")).is(200)
	assert.Equal(t, "image/png", shown.header.Get("Content-Type"))
	assert.True(t, bytes.Equal(must(os.ReadFile(l.inWorkspace("chart.png"))), []byte(shown.body)))
	assert.True(t, l.nobody.get(listed.text("parts.1.contentUrl")).is(200).body == largest)
	assert.Equal(t, "sha256:"+announced("", largest)["sha256"].(string), listed.text("parts.1.integrityId"))

	onLambda := l.rewired(func(c *core.Core) { c.Settings.Lambda = true })
	link := must(url.Parse(listed.text("parts.1.contentUrl")))
	event := events.APIGatewayV2HTTPRequest{RawPath: link.Path, RawQueryString: link.RawQuery}
	event.RequestContext.DomainName, event.RequestContext.HTTP.Method = "api.example", http.MethodGet
	redirect := must(httpapi.Serve(media.Routes())(onLambda)(t.Context(), event))
	require.Equal(t, http.StatusTemporaryRedirect, redirect.StatusCode)
	location := redirect.Headers["location"]
	assert.Equal(t, "cdef", l.owner.blobStore(location).with("Range", "bytes=-4").get(location).is(206).body)
	assert.Contains(t, must(url.QueryUnescape(location)), "disposition=attachment; filename=build.bin", "moto would not send it back")
}

func TestSendFileStaysInItsFolderAndKeepsCredentials(t *testing.T) {
	embeddedOnly(t)
	l, outside := newWorld(t).addLaptop(2), t.TempDir()
	a := l.mainMCP()
	require.NoError(t, os.WriteFile(filepath.Join(outside, "diary"), nil, 0o600))
	for _, name := range []string{".env", "api/.ENV.local", "prod.env", "id_ed25519", "tls/server.key", "cert.pem", ".ssh/config", ".aws/credentials", "empty", "environment.md", "../workspace-2/a"} {
		l.save(name, "")
	}
	l.save("account.json", `{"private_key": "-----BEGIN PRIVATE KEY-----\n`+strings.Repeat("A", 64)+`\n"}`)
	l.save("parser.go", `const header = "-----BEGIN PRIVATE KEY-----"`)
	l.save("large", "")
	require.NoError(t, os.Truncate(l.inWorkspace("large"), protocol.MaxFileBytes+1))
	for name, target := range map[string]string{"away": outside, "harmless.txt": ".env", "latest.md": "notes.md"} {
		require.NoError(t, os.Symlink(target, l.inWorkspace(name)))
	}
	for want, paths := range map[string][]string{
		"outside_folder":    {filepath.Join(outside, "diary"), "away/diary", "../workspace-2/a", l.options.Folder.StatePath()},
		"credential_file":   {".env", "api/.ENV.local", "prod.env", "id_ed25519", "tls/server.key", "cert.pem", ".ssh/config", ".aws/credentials", "harmless.txt", "account.json"},
		"file_too_large":    {"large"},
		"not_a_file":        {"api", "."},
		"file_not_found":    {"missing"},
		"invalid_arguments": {" "},
		"":                  {"empty", "environment.md", "parser.go", "api/../latest.md"},
	} {
		for _, path := range paths {
			assert.Equal(t, want, a.use("send_file", object{"path": path}).text("code"), path)
		}
	}
	sent := l.parts()
	assert.Equal(t, []string{"empty", "environment.md", "parser.go", "latest.md"}, sent.texts("parts.#.name"))
	assert.Empty(t, l.nobody.get(sent.text("parts.0.contentUrl")).is(200).body)

	// A thread whose worktree holds the connector's own folder has neither that, nor its project's files.
	l.t3.SetWorktree(sim.MainThread, string(l.options.Folder))
	until(t, "the worktree is known", func() bool {
		return a.use("send_file", object{"path": l.inWorkspace("empty")}).text("code") == "outside_folder"
	})
	assert.Equal(t, "credential_file", a.use("send_file", object{"path": "connector.json"}).text("code"))
}

func TestAFilesLinkIsForOnePartAndTenMinutes(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).addLaptop(2)
	a := l.mainAgent()
	page := a.sendFile("../r\u202Eé\r\n.png", "<!doctype html><script>alert(1)</script>")
	drawing := a.sendFile("drawing.svg", `<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>`)
	links := l.parts().texts("parts.#.contentUrl")
	for i, disposition := range []string{"attachment; filename*=utf-8''.._r_%C3%A9__.png", "attachment; filename=drawing.svg"} {
		header := l.nobody.get(links[i]).is(200).header
		assert.Equal(t, []string{"application/octet-stream", disposition, "nosniff"}, []string{header.Get("Content-Type"), header.Get("Content-Disposition"), header.Get("X-Content-Type-Options")})
		assert.Contains(t, header.Get("Content-Security-Policy"), "sandbox;")
	}
	assert.Equal(t, "<svg", l.nobody.with("Range", "bytes=0-3").get(links[1]).is(206).body)

	forgeries := func() {
		for _, forged := range []string{
			strings.Replace(links[0], page, drawing, 1), strings.Replace(links[0], "expires=", "expires=1", 1), links[0] + "A",
			strings.Replace(links[0], sim.MainThread, sim.FullAccessThread, 1), strings.Split(links[0], "?")[0],
		} {
			l.owner.get(forged).fails(404, "reply_part_not_found")
		}
	}
	forgeries()
	l.clock.Advance(10*time.Minute - time.Second)
	l.nobody.get(links[0]).is(200)
	l.clock.Advance(time.Second)
	l.nobody.get(links[0]).fails(410, "reply_access_expired")
	forgeries()

	one := l.partsPath() + "/" + page
	l.nobody.get(one + "?" + strings.Split(links[0], "?")[1]).is(401)
	a.get(one).is(401)
	l.nobody.signUp("second").get(one).is(404)
	renewed := l.owner.get(one).is(200).text("part.contentUrl")
	l.nobody.get(renewed).is(200)
	l.owner.get(l.path() + "/threads/none/parts").is(404)

	require.NoError(t, l.gateway.Blobs.Put(t.Context(), l.owner.id+"/parts/"+page, []byte("<!doctype html><script>alert(2)</script>")))
	l.nobody.get(renewed).fails(409, "integrity_mismatch")
	l.owner.do(http.MethodDelete, one, nil).is(200)
	l.nobody.get(renewed).fails(404, "reply_part_not_found")
	assert.False(t, l.hasBlob(page))
}

func TestFilesFollowRetentionTheirQuotaAndThePurge(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t, "MAX_LAPTOP_FILE_BYTES=20", "ENVIRONMENT_RETENTION_DAYS=1").addLaptop(2)
	a := l.mainAgent()
	pass := func(time time.Duration, what string, done func() bool) {
		l.clock.Advance(time)
		until(t, what, func() bool { return assert.NoError(t, l.gateway.Health.Tick(t.Context())) && done() })
	}
	l.owner.put("/v1/settings/privacy", object{"mediaRetentionDays": nil}).is(200)
	kept := a.sendFile("kept", "12345")
	l.owner.put("/v1/settings/privacy", object{"mediaRetentionDays": 1}).is(200)
	brief := a.sendFile("brief", "67890")
	abandoned := a.post("/v1/agent/files", announced("abandoned", "0123456789")).is(200).text("partId")
	a.post("/v1/agent/files/"+abandoned+"/finalize", nil).fails(409, "integrity_mismatch")
	a.post("/v1/agent/files", announced("more", "1")).fails(413, "file_quota_exceeded")
	tooLarge := announced("large", "")
	tooLarge["sizeBytes"] = protocol.MaxFileBytes + 1
	a.post("/v1/agent/files", tooLarge).fails(413, "file_too_large")
	assert.Equal(t, []string{kept, brief}, l.parts().texts("parts.#.id"))

	pass(24*time.Hour-time.Minute, "the abandoned upload is gone", func() bool { return l.stored(part.In(l.id)) == 2 })
	link := l.parts().text("parts.1.contentUrl")
	pass(time.Minute, "the brief file is gone", func() bool { return l.stored(part.In(l.id)) == 1 })
	assert.False(t, l.hasBlob(brief))
	l.nobody.get(link).is(410)
	a = l.mainAgent()
	a.sendFile("room again", "123456789012345")
	a.post("/v1/agent/notify", object{"text": "Done", "deliveryKey": "done"}).is(200)

	link = l.parts().text("parts.0.contentUrl")
	l.owner.post(l.path()+"/archive", nil).is(200)
	l.nobody.get(link).is(404)
	assert.True(t, l.hasBlob(kept))
	pass(25*time.Hour, "all is purged", func() bool { return l.stored(part.In(l.id))+l.stored(part.Notes(l.id)) == 0 })
	assert.False(t, l.hasBlob(kept))
}

func TestNotifyRaisesOneNotificationForAKeyWithinALimit(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t, allowLoopback).addLaptop(2)
	phone := l.owner.addBrowser()
	notify := func(a agent, key string) reply {
		return a.post("/v1/agent/notify", object{"text": "About " + key, "deliveryKey": key})
	}
	a := l.mainAgent()
	copies := together(4, func(int) reply { return notify(a, "first") })
	for _, again := range append(copies, notify(a, " first\n")) {
		assert.Equal(t, copies[0].text("notificationId"), again.is(200).text("notificationId"))
	}
	pushed := phone.decrypt(phone.await(1)[0])
	assert.Equal(t, "An agent has a message for you", pushed.Get("title").Str)
	assert.NotContains(t, pushed.Raw+l.owner.get("/v1/push/deliveries").body, "About")

	for i := range 9 {
		assert.False(t, notify(a, fmt.Sprint(i)).is(200).get("duplicate").Bool())
	}
	notify(a, "late").fails(429, "rate_limited")
	assert.True(t, notify(a, "first").is(200).get("duplicate").Bool(), "a repeat is answered before the limit")
	notify(a, "").fails(400, "invalid_request")
	assert.False(t, notify(l.agent(sim.FullAccessThread), "first").is(200).get("duplicate").Bool(), "keys and limits are a thread's own")
	l.clock.Advance(time.Hour)
	assert.False(t, notify(l.mainAgent(), "late").is(200).get("duplicate").Bool())
	assert.Len(t, l.owner.get("/v1/notifications").texts(`notifications.#(kind=="agent.message")#.id`), 12)
}
