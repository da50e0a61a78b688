package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/shared/model/media"
)

func attachment(t *testing.T, name, contentType string) sim.Attachment {
	data := fixture(t, name)
	return sim.Attachment{Name: name, MimeType: contentType, SizeBytes: len(data), SHA256: media.Hash([]byte(data))}
}

func TestPicturesReachT3AsAttachments(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		photo, screenshot := l.desk.addPicture("rotated.jpg"), l.desk.addPicture("screenshot.png")
		look, same := object{"type": "camera_prompt", "prompt": "ECHO look", "mediaUploadIds": []string{photo, screenshot, photo}}, object{"clientRequestId": "one-look"}
		done := l.owner.awaitStatus(l.desk.submit(look, same), "completed")
		assert.Equal(t, []string{photo, screenshot}, done.texts("command.normalized.message.attachments.#.mediaId"))
		assert.NotContains(t, done.body, "ignature")
		turns := l.turns(sim.MainThread)
		require.Equal(t, []string{"ECHO look"}, promptsOf(turns))
		assert.Equal(t, []sim.Attachment{attachment(t, "rotated.jpg", "image/jpeg"), attachment(t, "screenshot.png", "image/png")}, turns[0].Attachments)

		l.owner.do(http.MethodDelete, "/v1/media/"+photo, nil).is(200)
		assert.Equal(t, done.text("command.id"), l.desk.submit(look, same), "a retry finds its command, though the picture has gone")
		l.desk.intend(look).fails(404, "not_found")

		launch := object{"projectId": "project-simulated", "text": strings.Repeat("long ", 3000), "mediaUploadIds": []string{screenshot}}
		launched := l.owner.post("/v1/t3/environments/"+l.id+"/threads", launch).is(200, 201, 202)
		l.owner.awaitStatus(launched.text("command.id"), "completed")
		assert.Equal(t, []sim.Attachment{attachment(t, "screenshot.png", "image/png")}, l.turns(launched.text("threadId"))[0].Attachments)
		assert.Equal(t, `["supported",8]`, l.owner.get("/v1/t3/environments/"+l.id+"/capabilities").is(200).text("manifest.attachments.[image.state,maxCount]"))
	})
}

func TestAPromptNeverGoesWithoutItsPicture(t *testing.T) {
	l := newWorld(t).enrolLaptop(2)
	deleted, kept := l.desk.addPicture("photo.jpg"), l.desk.addPicture("picture.webp")
	lost, late := l.desk.submit(prompt("one"), object{"mediaUploadId": deleted}, patiently), l.desk.submit(prompt("two"), object{"mediaUploadId": kept}, patiently)
	l.desk.intend(prompt("nine"), object{"mediaUploadIds": strings.Split("123456789", "")}).fails(400, "invalid_request")
	l.owner.do(http.MethodDelete, "/v1/media/"+deleted, nil).is(200)
	l.clock.Advance(time.Hour) // longer than any link lives
	l.startConnector()
	assert.Equal(t, "attachment_unavailable", l.owner.awaitStatus(lost, "failed").text("command.result.code"))
	l.owner.awaitStatus(late, "completed")
	require.Equal(t, []string{"two"}, l.prompts())
	assert.Equal(t, []sim.Attachment{attachment(t, "picture.webp", "image/webp")}, l.turns(sim.MainThread)[0].Attachments)
}

func TestAnOlderConnectorIsNotGivenPicturesThatItWouldDrop(t *testing.T) {
	embeddedOnly(t)
	h := newWorld(t).addHousehold("first")
	h.showBlockedThread() // with a hello that lists no capability
	h.device.intend(object{"type": "camera_prompt", "mediaUploadId": h.device.addPicture("photo.jpg")}).fails(409, "connector_outdated")
}

func TestPicturesThatT3WouldHangUpOnAreRefused(t *testing.T) {
	embeddedOnly(t)
	l := newWorld(t).enrolLaptop(1)
	var ids []string
	for range 4 {
		ids = append(ids, l.desk.upload("image", fixture(t, "photo.jpg")+strings.Repeat("x", 8<<20)).is(200).text("media.id"))
	}
	l.desk.intend(prompt("look"), object{"mediaUploadIds": ids}).fails(413, "attachments_too_large")
	l.desk.submit(prompt("look"), object{"mediaUploadIds": ids[1:]})
}
