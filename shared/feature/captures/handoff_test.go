package captures_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
)

func claimHandoff(c rig.Caller, made rig.Reply) rig.Reply {
	_, code, found := strings.Cut(made.Text("qrPayload"), "/#/media?handoff=")
	require.True(c.T, found, made.Body)
	return c.Post("/v1/companion-handoffs/claim", object{"code": " " + code + "\n"})
}

func TestAPhoneRecordsForAControllerWithNoMicrophone(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t, rig.NewModel(t, rig.Hearing("ECHO from the phone")).Setting()).AddLaptop(2)
		l.Owner.ChooseAutoSend(l.Desk.ID, true).Is(200)
		screen, phone, wav := l.Desk.Subscribe("/v1/device"), l.Owner.Scoped("read", "send"), rig.MediaFixture(t, "fragmented.mp4")
		made := l.Desk.Post("/v1/device/companion-handoffs", object{"action": "record_audio"}).Is(201)
		named := object{"companionHandoffId": made.Text("handoff.id"), "threadId": sim.FullAccessThread}
		phone.OpenUpload("audio", wav, named).Fails(409, "handoff_not_claimed")
		claimHandoff(l.Nobody.SignUp("second"), made).Fails(404, "not_found")
		assert.Equal(t, sim.MainThread, claimHandoff(phone, made).Is(200).Text("handoff.threadId"))
		claimHandoff(phone, made).Fails(404, "not_found")
		screen.Await("media.handoff", `"claimed"`)

		phone.OpenUpload("image", rig.MediaFixture(t, "photo.jpg"), named).Fails(409, "handoff_kind_mismatch")
		first := phone.OpenUpload("audio", wav, named).Is(201)
		phone.OpenUpload("audio", wav, named).Fails(409, "handoff_in_use")
		phone.Do(http.MethodDelete, first.Text("session.statusUrl"), nil).Is(200)
		stored := phone.Upload("audio", wav, named).Is(200)
		assert.Contains(t, stored.Text("media.displayName"), "Phone microphone · Simulated: ")

		done := l.Desk.Get("/v1/device/companion-handoffs/" + made.Text("handoff.id")).Is(200)
		assert.Equal(t, "completed", done.Text("handoff.status"))
		l.Desk.AwaitJob(done.Text("handoff.jobId"), "sent")
		assert.Equal(t, []string{"ECHO from the phone."}, l.Prompts())
		phone.OpenUpload("audio", wav, named).Fails(409, "handoff_not_claimed")
	})
}

func TestHandoffsExpireCanBeCancelledAndAreBounded(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		l := rig.NewWorld(t).EnrolLaptop(2)
		ask := func() rig.Reply {
			return l.Owner.Post("/v1/companion-handoffs", object{"environmentId": l.ID, "threadId": sim.MainThread, "action": "capture_image"})
		}
		cancelled, photo := ask().Is(201), rig.MediaFixture(t, "photo.jpg")
		assert.True(t, strings.HasPrefix(cancelled.Text("qrSvg"), "<svg"))
		claimHandoff(l.Owner, cancelled).Is(200)
		opened := l.Owner.OpenUpload("image", photo, object{"companionHandoffId": cancelled.Text("handoff.id")}).Is(201)
		l.Owner.PutBytes(opened, photo).Is(200)
		assert.Equal(t, "cancelled", l.Owner.Do(http.MethodDelete, "/v1/companion-handoffs/"+cancelled.Text("handoff.id"), nil).Is(200).Text("handoff.status"))
		l.Owner.Finalize(opened).Fails(409, "handoff_not_claimed")

		var last rig.Reply
		for range 32 {
			last = ask().Is(201)
		}
		ask().Fails(429, "too_many_handoffs")
		l.Clock.Advance(5 * time.Minute)
		assert.Equal(t, "expired", l.Owner.Get("/v1/companion-handoffs/"+last.Text("handoff.id")).Is(200).Text("handoff.status"))
		claimHandoff(l.Owner, last).Fails(410, "handoff_expired")
		ask().Is(201)
		l.Desk.Post("/v1/device/companion-handoffs", object{"action": "dance"}).Fails(400, "invalid_request")
	})
}
