package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
)

func TestATestPushPassesPreferencesAndSkipsWebhooks(t *testing.T) {
	w := newWorld(t, allowLoopback)
	webhookID := w.owner.post("/v1/webhooks", object{"url": newReceiver(t).url}).is(201).text("webhook.id")
	w.owner.post("/v1/push/test", nil).fails(409, "no_push_subscription")
	phone, tablet := w.owner.addBrowser(), w.owner.addBrowser(403)
	w.owner.setPreferences(object{"level": "quiet", "muted": true}).is(200)
	w.owner.post("/v1/push/test", object{"endpoint": phone.url + "/other"}).fails(409, "no_push_subscription")
	w.owner.post("/v1/push/test", object{"endpoint": "no address"}).fails(400, "invalid_request")

	raised := w.owner.post("/v1/push/test", object{"endpoint": " " + tablet.url + "/send/secret-path\n"}).is(202)
	w.owner.awaitPushes("failed http_403")
	assert.Equal(t, raised.text("notification.id"), w.owner.get("/v1/push/deliveries").text("deliveries.0.notification.id"))
	assert.Equal(t, "test", w.owner.post("/v1/push/test", nil).is(202).text("notification.kind"))
	w.owner.awaitPushes("failed http_403", "sent", "sent")
	assert.Equal(t, []string{"This is a test"}, phone.titles())
	assert.Empty(t, w.owner.outcomes("/v1/webhooks/"+webhookID+"/deliveries"))
}

func TestAPushLeadsToItsInboxItem(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t, allowLoopback).addLaptop(version)
		phone := l.owner.addBrowser()
		l.t3.Type(sim.MainThread, "APPROVE")
		l.t3.Type(sim.FullAccessThread, "ASK")
		l.desk.submit(shell("sudo true"))
		var items, named []string
		for _, item := range l.owner.awaitInbox(3) {
			items = append(items, item.Get("[environmentId,threadId,key]").Raw)
		}
		for _, message := range phone.await(3) {
			_, id, _ := strings.Cut(phone.decrypt(message).Get("url").String(), "notification=")
			l.owner.do(http.MethodDelete, "/v1/notifications/"+id, nil).is(200)
			named = append(named, l.owner.get("/v1/notifications/"+id).is(200).get("notification.[environmentId,threadId,inboxKey]").Raw)
		}
		assert.ElementsMatch(t, items, named)
	})
}
