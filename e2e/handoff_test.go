package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
)

func (c caller) claimHandoff(made reply) reply {
	_, code, found := strings.Cut(made.text("qrPayload"), "/#/media?handoff=")
	require.True(c.t, found, made.body)
	return c.post("/v1/companion-handoffs/claim", object{"code": " " + code + "\n"})
}

func TestAPhoneRecordsForAControllerWithNoMicrophone(t *testing.T) {
	l := newWorld(t, newModel(t, hearing("ECHO from the phone")).setting()).addLaptop(2)
	l.owner.chooseAutoSend(l.desk.id, true).is(200)
	screen, phone, wav := l.desk.subscribe("/v1/device"), l.owner.scoped("read", "send"), fixture(t, "fragmented.mp4")
	made := l.desk.post("/v1/device/companion-handoffs", object{"action": "record_audio"}).is(201)
	named := object{"companionHandoffId": made.text("handoff.id"), "threadId": sim.FullAccessThread}
	phone.openUpload("audio", wav, named).fails(409, "handoff_not_claimed")
	l.nobody.signUp("second").claimHandoff(made).fails(404, "not_found")
	assert.Equal(t, sim.MainThread, phone.claimHandoff(made).is(200).text("handoff.threadId"))
	phone.claimHandoff(made).fails(404, "not_found")
	screen.await("media.handoff", `"claimed"`)

	phone.openUpload("image", fixture(t, "photo.jpg"), named).fails(409, "handoff_kind_mismatch")
	first := phone.openUpload("audio", wav, named).is(201)
	phone.openUpload("audio", wav, named).fails(409, "handoff_in_use")
	phone.do(http.MethodDelete, first.text("session.statusUrl"), nil).is(200)
	stored := phone.upload("audio", wav, named).is(200)
	assert.Contains(t, stored.text("media.displayName"), "Phone microphone · Simulated: ")

	done := l.desk.get("/v1/device/companion-handoffs/" + made.text("handoff.id")).is(200)
	assert.Equal(t, "completed", done.text("handoff.status"))
	l.desk.awaitJob(done.text("handoff.jobId"), "sent")
	assert.Equal(t, []string{"ECHO from the phone."}, l.prompts())
	phone.openUpload("audio", wav, named).fails(409, "handoff_not_claimed")
}

func TestHandoffsExpireCanBeCancelledAndAreBounded(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).enrolLaptop(2)
	ask := func() reply {
		return l.owner.post("/v1/companion-handoffs", object{"environmentId": l.id, "threadId": sim.MainThread, "action": "capture_image"})
	}
	cancelled, photo := ask().is(201), fixture(t, "photo.jpg")
	assert.True(t, strings.HasPrefix(cancelled.text("qrSvg"), "<svg"))
	l.owner.claimHandoff(cancelled).is(200)
	opened := l.owner.openUpload("image", photo, object{"companionHandoffId": cancelled.text("handoff.id")}).is(201)
	l.owner.putBytes(opened, photo).is(200)
	assert.Equal(t, "cancelled", l.owner.do(http.MethodDelete, "/v1/companion-handoffs/"+cancelled.text("handoff.id"), nil).is(200).text("handoff.status"))
	l.owner.finalize(opened).fails(409, "handoff_not_claimed")

	var last reply
	for range 32 {
		last = ask().is(201)
	}
	ask().fails(429, "too_many_handoffs")
	l.clock.Advance(5 * time.Minute)
	assert.Equal(t, "expired", l.owner.get("/v1/companion-handoffs/"+last.text("handoff.id")).is(200).text("handoff.status"))
	l.owner.claimHandoff(last).fails(410, "handoff_expired")
	ask().is(201)
	l.desk.post("/v1/device/companion-handoffs", object{"action": "dance"}).fails(400, "invalid_request")
}
