package e2e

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
)

func TestAWebhookIsSignedRetriedAndEnded(t *testing.T) {
	w := newWorld(t, allowLoopback)
	hold, server := w.addIdleLaptop(), newReceiver(t, 400, 204, 410)
	w.owner.setPreferences(object{"muted": true}).is(200)
	made := w.owner.post("/v1/webhooks", object{"url": " " + server.url + "/hook?key=1 "}).is(201)
	path, secret := "/v1/webhooks/"+made.text("webhook.id"), strings.TrimPrefix(made.text("secret"), "whsec_")
	listed := w.owner.get("/v1/webhooks").is(200)
	assert.Equal(t, server.url+"/hook?key=1", listed.text("webhooks.0.url"))
	assert.NotContains(t, listed.body, secret)

	id, start := hold(), w.clock.Now()
	w.owner.awaitOutcomes(path+"/deliveries", "pending http_400")
	w.clock.Advance(time.Minute)
	w.owner.awaitOutcomes(path+"/deliveries", "sent")
	require.Len(t, server.received(), 2)
	for i, message := range server.received() {
		messageID, timestamp := message.header.Get("webhook-id"), message.header.Get("webhook-timestamp")
		mac := hmac.New(sha256.New, must(base64.StdEncoding.DecodeString(secret)))
		mac.Write([]byte(strings.Join([]string{messageID, timestamp, string(message.body)}, ".")))
		assert.Equal(t, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)), message.header.Get("webhook-signature"))
		assert.Equal(t, strconv.FormatInt(start.Unix()+int64(60*i), 10), timestamp)
		assert.Equal(t, w.owner.get(path+"/deliveries").text("deliveries.0.id"), messageID)
		assert.JSONEq(t, `["gateway.approval_required","`+id+`"]`, gjson.GetBytes(message.body, "[type,data.commandId]").Raw)
	}

	hold()
	w.owner.awaitOutcomes(path+"/deliveries", "sent", "failed http_410")
	assert.Empty(t, w.owner.get("/v1/webhooks").texts("webhooks"))
	assert.True(t, w.owner.do(http.MethodDelete, path, nil).is(200).get("duplicate").Bool())
}

func TestAWebhookThatHangsDelaysNoOtherAndThenHoldsOneWorker(t *testing.T) {
	embeddedOnly(t)
	w := newWorld(t, allowLoopback)
	var hanging, asked atomic.Int32
	frozen := newServer(t, http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		asked.Add(1)
		hanging.Add(1)
		defer hanging.Add(-1)
		<-request.Context().Done()
	}))
	t.Cleanup(frozen.Close)
	hold, sound := w.addIdleLaptop(), newReceiver(t)
	hook := "/v1/webhooks/" + w.owner.post("/v1/webhooks", object{"url": frozen.URL}).is(201).text("webhook.id")
	w.owner.post("/v1/webhooks", object{"url": sound.url}).is(201)
	failures := func(count int) func() bool {
		return func() bool {
			return len(w.owner.get(hook+"/deliveries").texts(`deliveries.#(reason=="unreachable")#.id`)) >= count
		}
	}

	together(40, func(int) reply { hold(); return reply{} })
	sound.await(40)
	until(t, "all are under way at once", func() bool { return hanging.Load() == 40 })
	until(t, "all have run out of time", failures(40))

	together(40, func(int) reply { hold(); return reply{} })
	sound.await(80)
	until(t, "all but one are put off", failures(79))
	until(t, "that one is tried", func() bool { return asked.Load() >= 41 })
	assert.EqualValues(t, 41, asked.Load())
}
