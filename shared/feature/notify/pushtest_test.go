package notify_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
)

func TestATestPushPassesPreferencesAndSkipsWebhooks(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t, rig.PrivateURLs)
		webhookID := w.Owner.Post("/v1/webhooks", object{"url": rig.NewReceiver(t).URL}).Is(201).Text("webhook.id")
		w.Owner.Post("/v1/push/test", nil).Fails(409, "no_push_subscription")
		phone, tablet := w.Owner.AddBrowser(), w.Owner.AddBrowser(403)
		setPreferences(w.Owner, object{"level": "quiet", "muted": true}).Is(200)
		w.Owner.Post("/v1/push/test", object{"endpoint": phone.URL + "/other"}).Fails(409, "no_push_subscription")
		w.Owner.Post("/v1/push/test", object{"endpoint": "no address"}).Fails(400, "invalid_request")

		raised := w.Owner.Post("/v1/push/test", object{"endpoint": " " + tablet.URL + "/send/secret-path\n"}).Is(202)
		w.Owner.AwaitPushes("failed http_403")
		assert.Equal(t, raised.Text("notification.id"), w.Owner.Get("/v1/push/deliveries").Text("deliveries.0.notification.id"))
		assert.Equal(t, "test", w.Owner.Post("/v1/push/test", nil).Is(202).Text("notification.kind"))
		w.Owner.AwaitPushes("failed http_403", "sent", "sent")
		assert.Equal(t, []string{"This is a test"}, phone.Titles())
		assert.Empty(t, w.Owner.Outcomes("/v1/webhooks/"+webhookID+"/deliveries"))
	})
}

func TestAPushLeadsToItsInboxItem(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t, rig.PrivateURLs).AddLaptop(version)
		phone := l.Owner.AddBrowser()
		l.T3.Type(sim.MainThread, "APPROVE")
		l.T3.Type(sim.FullAccessThread, "ASK")
		l.Desk.Submit(rig.Shell("sudo true"))
		var items, named []string
		for _, item := range l.Owner.AwaitInbox(3) {
			items = append(items, item.Get("[environmentId,threadId,key]").Raw)
		}
		for _, message := range phone.Await(3) {
			_, id, _ := strings.Cut(phone.Decrypt(message).Get("url").String(), "notification=")
			l.Owner.Do(http.MethodDelete, "/v1/notifications/"+id, nil).Is(200)
			named = append(named, l.Owner.Get("/v1/notifications/"+id).Is(200).Get("notification.[environmentId,threadId,inboxKey]").Raw)
		}
		assert.ElementsMatch(t, items, named)
	})
}
