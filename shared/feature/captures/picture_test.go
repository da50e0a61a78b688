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
	"agentcontroller/shared/model/media"
)

func attachment(t *testing.T, name, contentType string) sim.Attachment {
	data := rig.MediaFixture(t, name)
	return sim.Attachment{Name: name, MimeType: contentType, SizeBytes: len(data), SHA256: media.Hash([]byte(data))}
}

func TestPicturesReachT3AsAttachments(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		photo, screenshot := l.Desk.AddPicture("rotated.jpg"), l.Desk.AddPicture("screenshot.png")
		look, same := object{
			"type":           "camera_prompt",
			"prompt":         "ECHO look",
			"mediaUploadIds": []string{photo, screenshot, photo},
		}, object{
			"clientRequestId": "one-look",
		}
		done := l.Owner.AwaitStatus(l.Desk.Submit(look, same), "completed")
		assert.Equal(t, []string{photo, screenshot}, done.Texts("command.normalized.message.attachments.#.mediaId"))
		assert.NotContains(t, done.Body, "ignature")
		turns := l.Turns(sim.MainThread)
		require.Equal(t, []string{"ECHO look"}, rig.PromptsOf(turns))
		assert.Equal(t, []sim.Attachment{attachment(t, "rotated.jpg", "image/jpeg"), attachment(t, "screenshot.png", "image/png")}, turns[0].Attachments)

		l.Owner.Do(http.MethodDelete, "/v1/media/"+photo, nil).Is(200)
		assert.Equal(t, done.Text("command.id"), l.Desk.Submit(look, same), "a retry finds its command, though the picture has gone")
		l.Desk.Intend(look).Fails(404, "not_found")

		launch := object{"projectId": "project-simulated", "text": strings.Repeat("long ", 3000), "mediaUploadIds": []string{screenshot}}
		launched := l.Owner.Post("/v1/t3/environments/"+l.ID+"/threads", launch).Is(200, 201, 202)
		l.Owner.AwaitStatus(launched.Text("command.id"), "completed")
		assert.Equal(t, []sim.Attachment{attachment(t, "screenshot.png", "image/png")}, l.Turns(launched.Text("threadId"))[0].Attachments)
		assert.Equal(t, `["supported",8]`, l.Owner.Get("/v1/t3/environments/"+l.ID+"/capabilities").Is(200).Text("manifest.attachments.[image.state,maxCount]"))
	})
}

func TestAPromptNeverGoesWithoutItsPicture(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).EnrolLaptop(2)
		deleted, kept := l.Desk.AddPicture("photo.jpg"), l.Desk.AddPicture("picture.webp")
		lost, late := l.Desk.Submit(
			rig.Prompt("one"),
			object{"mediaUploadId": deleted},
			rig.Patiently,
		), l.Desk.Submit(
			rig.Prompt("two"),
			object{"mediaUploadId": kept},
			rig.Patiently,
		)
		l.Desk.Intend(rig.Prompt("nine"), object{"mediaUploadIds": strings.Split("123456789", "")}).Fails(400, "invalid_request")
		l.Owner.Do(http.MethodDelete, "/v1/media/"+deleted, nil).Is(200)
		l.Clock.Advance(time.Hour) // longer than any link lives
		l.StartConnector()
		assert.Equal(t, "attachment_unavailable", l.Owner.AwaitStatus(lost, "failed").Text("command.result.code"))
		l.Owner.AwaitStatus(late, "completed")
		require.Equal(t, []string{"two"}, l.Prompts())
		assert.Equal(t, []sim.Attachment{attachment(t, "picture.webp", "image/webp")}, l.Turns(sim.MainThread)[0].Attachments)
	})
}

func TestPicturesThatT3WouldHangUpOnAreRefused(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		l := rig.NewWorld(t).EnrolLaptop(1)
		var ids []string
		for range 4 {
			ids = append(ids, l.Desk.Upload("image", rig.MediaFixture(t, "photo.jpg")+strings.Repeat("x", 8<<20)).Is(200).Text("media.id"))
		}
		l.Desk.Intend(rig.Prompt("look"), object{"mediaUploadIds": ids}).Fails(413, "attachments_too_large")
		l.Desk.Submit(rig.Prompt("look"), object{"mediaUploadIds": ids[1:]})
	})
}
