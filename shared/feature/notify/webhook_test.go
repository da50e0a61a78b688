package notify_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/e2e/rig"
)

func TestAWebhookIsSignedRetriedAndEnded(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t, rig.PrivateURLs)
		hold, server := w.AddIdleLaptop(), rig.NewReceiver(t, 400, 204, 410)
		setPreferences(w.Owner, object{"muted": true}).Is(200)
		made := w.Owner.Post("/v1/webhooks", object{"url": " " + server.URL + "/hook?key=1 "}).Is(201)
		path, secret := "/v1/webhooks/"+made.Text("webhook.id"), strings.TrimPrefix(made.Text("secret"), "whsec_")
		listed := w.Owner.Get("/v1/webhooks").Is(200)
		assert.Equal(t, server.URL+"/hook?key=1", listed.Text("webhooks.0.url"))
		assert.NotContains(t, listed.Body, secret)

		id, start := hold(), w.Clock.Now()
		w.Owner.AwaitOutcomes(path+"/deliveries", "pending http_400")
		w.Clock.Advance(time.Minute)
		w.Owner.AwaitOutcomes(path+"/deliveries", "sent")
		require.Len(t, server.Received(), 2)
		for i, message := range server.Received() {
			messageID, timestamp := message.Header.Get("webhook-id"), message.Header.Get("webhook-timestamp")
			mac := hmac.New(sha256.New, rig.Must(base64.StdEncoding.DecodeString(secret)))
			mac.Write([]byte(strings.Join([]string{messageID, timestamp, string(message.Body)}, ".")))
			assert.Equal(t, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)), message.Header.Get("webhook-signature"))
			assert.Equal(t, strconv.FormatInt(start.Unix()+int64(60*i), 10), timestamp)
			assert.Equal(t, w.Owner.Get(path+"/deliveries").Text("deliveries.0.id"), messageID)
			assert.JSONEq(t, `["gateway.approval_required","`+id+`"]`, gjson.GetBytes(message.Body, "[type,data.commandId]").Raw)
		}

		hold()
		w.Owner.AwaitOutcomes(path+"/deliveries", "sent", "failed http_410")
		assert.Empty(t, w.Owner.Get("/v1/webhooks").Texts("webhooks"))
		assert.True(t, w.Owner.Do(http.MethodDelete, path, nil).Is(200).Get("duplicate").Bool())
	})
}

func TestAWebhookThatHangsDelaysNoOtherAndThenHoldsOneWorker(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.NewWorld(t, rig.PrivateURLs)
		var hanging, asked atomic.Int32
		frozen := rig.NewServer(t, http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
			_, _ = io.Copy(io.Discard, request.Body)
			asked.Add(1)
			hanging.Add(1)
			defer hanging.Add(-1)
			<-request.Context().Done()
		}))
		t.Cleanup(frozen.Close)
		hold, sound := w.AddIdleLaptop(), rig.NewReceiver(t)
		hook := "/v1/webhooks/" + w.Owner.Post("/v1/webhooks", object{"url": frozen.URL}).Is(201).Text("webhook.id")
		w.Owner.Post("/v1/webhooks", object{"url": sound.URL}).Is(201)
		failures := func(count int) func() bool {
			return func() bool {
				return len(w.Owner.Get(hook+"/deliveries").Texts(`deliveries.#(reason=="unreachable")#.id`)) >= count
			}
		}

		rig.Together(40, func(int) rig.Reply { hold(); return rig.Reply{} })
		sound.Await(40)
		rig.Until(t, "all are under way at once", func() bool { return hanging.Load() == 40 })
		rig.Until(t, "all have run out of time", failures(40))

		rig.Together(40, func(int) rig.Reply { hold(); return rig.Reply{} })
		sound.Await(80)
		rig.Until(t, "all but one are put off", failures(79))
		rig.Until(t, "that one is tried", func() bool { return asked.Load() >= 41 })
		assert.EqualValues(t, 41, asked.Load())
	})
}
