package parts_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
	"agentcontroller/shared/model/part"
	"agentcontroller/shared/platform/blob"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
)

func stored(l *rig.Laptop, query table.Query) (count int) {
	for _, err := range table.Range[struct{}](l.T.Context(), l.Gateway.Table, query) {
		require.NoError(l.T, err)
		count++
	}
	return count
}

func hasBlob(l *rig.Laptop, partID string) bool {
	content, err := l.Gateway.Blobs.Open(l.T.Context(), l.Owner.ID+"/parts/"+partID, 0)
	if err != nil {
		require.ErrorIs(l.T, err, blob.ErrNotFound)
		return false
	}
	return content.Close() == nil
}

func TestAFilesLinkIsForOnePartAndTenMinutes(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		l := rig.NewWorld(t).AddLaptop(2)
		a := l.MainAgent()
		page := a.SendFile("../r\u202Eé\r\n.png", "<!doctype html><script>alert(1)</script>")
		drawing := a.SendFile("drawing.svg", `<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>`)
		links := l.Parts().Texts("parts.#.contentUrl")
		for i, disposition := range []string{"attachment; filename*=utf-8''.._r_%C3%A9__.png", "attachment; filename=drawing.svg"} {
			header := l.Nobody.Get(links[i]).Is(200).Header
			assert.Equal(
				t,
				[]string{"application/octet-stream", disposition, "nosniff"},
				[]string{header.Get("Content-Type"), header.Get("Content-Disposition"), header.Get("X-Content-Type-Options")},
			)
			assert.Contains(t, header.Get("Content-Security-Policy"), "sandbox;")
		}
		assert.Equal(t, "<svg", l.Nobody.With("Range", "bytes=0-3").Get(links[1]).Is(206).Body)

		forgeries := func() {
			for _, forged := range []string{
				strings.Replace(links[0], page, drawing, 1), strings.Replace(links[0], "expires=", "expires=1", 1), links[0] + "A",
				strings.Replace(links[0], sim.MainThread, sim.FullAccessThread, 1), strings.Split(links[0], "?")[0],
			} {
				l.Owner.Get(forged).Fails(404, "reply_part_not_found")
			}
		}
		forgeries()
		l.Clock.Advance(10*time.Minute - time.Second)
		l.Nobody.Get(links[0]).Is(200)
		l.Clock.Advance(time.Second)
		l.Nobody.Get(links[0]).Fails(410, "reply_access_expired")
		forgeries()

		one := l.PartsPath() + "/" + page
		l.Nobody.Get(one + "?" + strings.Split(links[0], "?")[1]).Is(401)
		a.Get(one).Is(401)
		l.Nobody.SignUp("second").Get(one).Is(404)
		renewed := l.Owner.Get(one).Is(200).Text("part.contentUrl")
		l.Nobody.Get(renewed).Is(200)
		l.Owner.Get(l.Path() + "/threads/none/parts").Is(404)

		require.NoError(t, l.Gateway.Blobs.Put(t.Context(), l.Owner.ID+"/parts/"+page, []byte("<!doctype html><script>alert(2)</script>")))
		l.Nobody.Get(renewed).Fails(409, "integrity_mismatch")
		l.Owner.Do(http.MethodDelete, one, nil).Is(200)
		l.Nobody.Get(renewed).Fails(404, "reply_part_not_found")
		assert.False(t, hasBlob(l, page))
	})
}

func TestFilesFollowRetentionTheirQuotaAndThePurge(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		l := rig.NewWorld(t, "MAX_LAPTOP_FILE_BYTES=20", "ENVIRONMENT_RETENTION_DAYS=1").AddLaptop(2)
		a := l.MainAgent()
		pass := func(time time.Duration, what string, done func() bool) {
			l.Clock.Advance(time)
			rig.Until(t, what, func() bool { return assert.NoError(t, l.Gateway.Health.Tick(t.Context())) && done() })
		}
		l.Owner.Put("/v1/settings/privacy", object{"mediaRetentionDays": nil}).Is(200)
		kept := a.SendFile("kept", "12345")
		l.Owner.Put("/v1/settings/privacy", object{"mediaRetentionDays": 1}).Is(200)
		brief := a.SendFile("brief", "67890")
		abandoned := a.Post("/v1/agent/files", rig.AnnouncedFile("abandoned", "0123456789")).Is(200).Text("partId")
		a.Post("/v1/agent/files/"+abandoned+"/finalize", nil).Fails(409, "integrity_mismatch")
		a.Post("/v1/agent/files", rig.AnnouncedFile("more", "1")).Fails(413, "file_quota_exceeded")
		tooLarge := rig.AnnouncedFile("large", "")
		tooLarge["sizeBytes"] = protocol.MaxFileBytes + 1
		a.Post("/v1/agent/files", tooLarge).Fails(413, "file_too_large")
		assert.Equal(t, []string{kept, brief}, l.Parts().Texts("parts.#.id"))

		pass(24*time.Hour-time.Minute, "the abandoned upload is gone", func() bool { return stored(l, part.In(l.ID)) == 2 })
		link := l.Parts().Text("parts.1.contentUrl")
		pass(time.Minute, "the brief file is gone", func() bool { return stored(l, part.In(l.ID)) == 1 })
		assert.False(t, hasBlob(l, brief))
		l.Nobody.Get(link).Is(410)
		a = l.MainAgent()
		a.SendFile("room again", "123456789012345")
		a.Post("/v1/agent/notify", object{"text": "Done", "deliveryKey": "done"}).Is(200)

		link = l.Parts().Text("parts.0.contentUrl")
		l.Owner.Post(l.Path()+"/archive", nil).Is(200)
		l.Nobody.Get(link).Is(404)
		assert.True(t, hasBlob(l, kept))
		pass(25*time.Hour, "all is purged", func() bool { return stored(l, part.In(l.ID))+stored(l, part.Notes(l.ID)) == 0 })
		assert.False(t, hasBlob(l, kept))
	})
}

func TestNotifyRaisesOneNotificationForAKeyWithinALimit(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		l := rig.NewWorld(t, rig.PrivateURLs).AddLaptop(2)
		phone := l.Owner.AddBrowser()
		notify := func(a rig.Agent, key string) rig.Reply {
			return a.Post("/v1/agent/notify", object{"text": "About " + key, "deliveryKey": key})
		}
		a := l.MainAgent()
		copies := rig.Together(4, func(int) rig.Reply { return notify(a, "first") })
		for _, again := range append(copies, notify(a, " first\n")) {
			assert.Equal(t, copies[0].Text("notificationId"), again.Is(200).Text("notificationId"))
		}
		pushed := phone.Decrypt(phone.Await(1)[0])
		assert.Equal(t, "An agent has a message for you", pushed.Get("title").Str)
		assert.NotContains(t, pushed.Raw+l.Owner.Get("/v1/push/deliveries").Body, "About")

		for i := range 9 {
			assert.False(t, notify(a, fmt.Sprint(i)).Is(200).Get("duplicate").Bool())
		}
		notify(a, "late").Fails(429, "rate_limited")
		assert.True(t, notify(a, "first").Is(200).Get("duplicate").Bool(), "a repeat is answered before the limit")
		notify(a, "").Fails(400, "invalid_request")
		assert.False(t, notify(l.Agent(sim.FullAccessThread), "first").Is(200).Get("duplicate").Bool(), "keys and limits are a thread's own")
		l.Clock.Advance(time.Hour)
		assert.False(t, notify(l.MainAgent(), "late").Is(200).Get("duplicate").Bool())
		assert.Len(t, l.Owner.Get("/v1/notifications").Texts(`notifications.#(kind=="agent.message")#.id`), 12)
	})
}
