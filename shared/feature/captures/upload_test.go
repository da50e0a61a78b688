package captures_test

import (
	"encoding/base64"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/platform/platformtest"
)

func TestAnUploadCanBeRepeatedAtEveryStep(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		photo, same := rig.MediaFixture(t, "photo.jpg"), object{"clientRequestId": "one-photo", "originalName": "whiteboard.jpg"}
		opened := w.Owner.OpenUpload("image", photo, same).Is(201)
		assert.Equal(t, opened.Text("session.id"), w.Owner.OpenUpload("image", photo, same).Is(200).Text("session.id"))
		w.Owner.OpenUpload("image", photo+"x", same).Fails(409, "idempotency_conflict")
		w.Owner.Finalize(opened).Fails(409, "upload_incomplete")
		w.Owner.PutBytes(opened, photo[1:]).Fails(422, "size_mismatch")
		w.Owner.PutBytes(opened, "x"+photo[1:]).Fails(422, "hash_mismatch")
		w.Owner.PutBytes(opened, photo).Is(200)
		assert.Equal(t, "uploaded", w.Owner.PutBytes(opened, photo).Is(200).Text("session.status"))

		stored := rig.Together(3, func(int) rig.Reply { return w.Owner.Finalize(opened).Is(200) })
		id := stored[0].Text("media.id")
		assert.Equal(t, []string{id, id}, []string{stored[1].Text("media.id"), stored[2].Text("media.id")})
		assert.Equal(t, id, w.Owner.OpenUpload("image", photo, same).Is(200).Text("session.mediaId"))
		w.Owner.PutBytes(opened, photo).Fails(409, "upload_finished")
		assert.Equal(t, "finalized", w.Owner.Do(http.MethodDelete, opened.Text("session.statusUrl"), nil).Is(200).Text("session.status"))

		listed := w.Owner.Get("/v1/media").Is(200)
		assert.Equal(t, []string{id}, listed.Texts("media.#.id"))
		assert.Equal(t, "Upload · whiteboard.jpg · "+w.Clock.Now().Local().Format("2 Jan 15:04"), listed.Text("media.0.displayName"))
		assert.Equal(t, photo, w.Owner.Get("/v1/media/"+id).Is(200).Body)
		assert.EqualValues(t, 1, w.Owner.Get("/v1/display").Get("display.counts.media").Int())
	})
}

func TestFilesAsPeopleMakeThemAreTakenForWhatTheyAre(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.NewWorld(t)
		for _, file := range []struct{ name, kind, label, want string }{
			{"live.webm", "audio", "audio/webm;codecs=opus", "audio/webm"},
			{"fragmented.mp4", "audio", "audio/webm", "audio/mp4"},
			{"memo.m4a", " Audio ", "audio/x-m4a", "audio/mp4"},
			{"chunks.wav", "audio", "audio/x-wav", "audio/wav"},
			{"streamed.wav", "audio", "AUDIO/WAVE", "audio/wav"},
			{"opus.ogg", "audio", "audio/ogg; codecs=opus", "audio/ogg"},
			{"tagged.mp3", "audio", "", "audio/mpeg"},
			{"rotated.jpg", "image", "image/jpg", "image/jpeg"},
			{"screenshot.png", "image", "image/jpeg", "image/png"},
			{"picture.webp", "IMAGE", "application/octet-stream", "image/webp"},
		} {
			data, name := rig.MediaFixture(t, file.name), "会议 \"заметка\" 🎙\r\n<b>"+file.name
			stored := w.Owner.Upload(file.kind, data, object{"contentType": file.label, "originalName": name, "sha256": strings.ToUpper(media.Hash([]byte(data)))}).
				Is(200)
			assert.Equal(t, file.want, stored.Text("media.contentType"), file.name)
			assert.Equal(t, strings.Replace(name, "\r\n", " ", 1), stored.Text("media.originalName"))
			got := w.Nobody.Get(stored.Text("media.url")).Is(200)
			assert.Equal(t, []string{file.want, data}, []string{got.Header.Get("Content-Type"), got.Body}, file.name)
			assert.Regexp(t, `^inline; filename\*=utf-8''[\w%.]+$`, got.Header.Get("Content-Disposition"))
		}
		encoded := base64.StdEncoding.EncodeToString([]byte(rig.MediaFixture(t, "photo.jpg")))
		for _, text := range []string{
			"data:image/jpeg;base64," + encoded, regexp.MustCompile(".{76}").ReplaceAllString(encoded, "$0\r\n"), base64.RawURLEncoding.EncodeToString([]byte(rig.MediaFixture(t, "photo.jpg"))),
		} {
			assert.Equal(
				t,
				media.Hash([]byte(rig.MediaFixture(t, "photo.jpg"))),
				w.Owner.Post("/v1/media", object{"kind": "image", "dataBase64": text}).Is(201).Text("media.sha256"),
			)
		}
		// Thirty seconds from older firmware is more than any other route's body may be.
		w.Owner.AddDevice("agent-controller", "", "").UploadAtOnce("audio", rig.Recording(t, 960_000)).Is(201)
		w.Owner.UploadAtOnce("audio", rig.Recording(t, media.MaxProxiedBytes-44)).Is(201)
	})
}

func TestABadFileNamesItsCauseAndLeavesNothing(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.NewWorld(t, "MAX_AUDIO_DURATION_SECONDS=1", "MAX_IMAGE_DIMENSION=40")
		wav := rig.MediaFixture(t, "device.wav")
		for _, bad := range []struct{ kind, data, cause string }{
			{"audio", wav[:2000], "cut short"},
			{"audio", rig.MediaFixture(t, "memo.m4a")[:1000], "cut short"},
			{"image", rig.MediaFixture(t, "rotated.jpg")[:3000], "cut short"},
			{"audio", "just some notes", "text/plain"},
			{"audio", rig.MediaFixture(t, "screenshot.png"), "image/png, but was sent as audio"},
			{"audio", rig.MediaFixture(t, "silent.mp4"), "no sound"},
			{"audio", rig.MediaFixture(t, "surround.wav"), "6 channels; the limit is 2"},
			{"audio", rig.Recording(t, 48_000), "1.5 seconds; the limit is 1"},
			{"image", rig.MediaFixture(t, "photo.jpg"), "48 pixels; the limit is 40"},
		} {
			assert.Contains(t, w.Owner.UploadAtOnce(bad.kind, bad.data).Is(422).Text("error.message"), bad.cause)
			opened := w.Owner.OpenUpload(bad.kind, bad.data).Is(201)
			w.Owner.PutBytes(opened, bad.data).Is(200)
			for range 2 {
				assert.Contains(t, w.Owner.Finalize(opened).Is(422).Text("error.message"), bad.cause)
			}
			assert.False(t, hasBytes(w, opened))
		}
		w.Owner.OpenUpload("audio", "").Fails(400, "media_empty")
		w.Owner.UploadAtOnce("audio", "").Fails(400, "media_empty")
		w.Owner.OpenUpload("video", wav).Fails(400, "invalid_request")
		w.Owner.OpenUpload("audio", wav, object{"sha256": "abc"}).Fails(400, "invalid_request")
		w.Owner.Post("/v1/media", object{"kind": "audio", "dataBase64": "%%%"}).Fails(400, "invalid_request")
		assert.Contains(t, w.Owner.OpenUpload("image", wav, object{"contentType": "image/heic"}).Is(415).Text("error.message"), "Convert it to JPEG")
		assert.Contains(t, w.Owner.OpenUpload("audio", wav, object{"sizeBytes": 10<<20 + 1}).Fails(413, "media_too_large").Text("error.message"), "10485760")
		assert.Zero(t, w.Owner.Get("/v1/settings/privacy").Is(200).Get("storage.usedBytes").Int())
	})
}

func TestTheQuotaHoldsWhenUploadsRace(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t, "MAX_OWNER_MEDIA_BYTES=3500")
		var opened []rig.Reply
		for _, got := range rig.Together(8, func(int) rig.Reply { return w.Owner.OpenUpload("audio", rig.Recording(t, 956)) }) {
			if got.Status == 201 {
				opened = append(opened, got)
			} else {
				got.Fails(413, "media_quota_exceeded")
			}
		}
		require.Len(t, opened, 3)
		for range 2 {
			w.Owner.Do(http.MethodDelete, opened[0].Text("session.statusUrl"), nil).Is(200)
		}
		stored := w.Owner.UploadAtOnce("audio", rig.Recording(t, 956)).Is(201)
		w.Owner.UploadAtOnce("audio", rig.Recording(t, 956)).Fails(413, "media_quota_exceeded")
		w.Owner.Do(http.MethodDelete, "/v1/media/"+stored.Text("media.id"), nil).Is(200)
		assert.EqualValues(t, 2000, w.Owner.Get("/v1/settings/privacy").Get("storage.usedBytes").Int())
	})
}

func TestAFileTooLargeForLambdaGoesStraightToTheBlobStoreAndBack(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		photo := rig.MediaFixture(t, "photo.jpg")
		photo += strings.Repeat("x", 10<<20-len(photo))
		opened := w.Owner.OpenUpload("image", photo).Is(201)
		assert.True(t, opened.Get("session.upload.direct").Bool())
		w.Owner.PutBytes(opened, photo).Is(200)
		stored := w.Owner.Finalize(opened).Is(200)
		got := w.Nobody.Get(stored.Text("media.url")).Is(200)
		if !platformtest.OnAWS() { // moto ignores the type in a link; MinIO's test has it
			assert.Equal(t, "image/jpeg", got.Header.Get("Content-Type"))
		}
		assert.True(t, photo == got.Body, "the same bytes")
	})
}

func TestALinkServesOneFileForAWhile(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.NewWorld(t)
		wav := rig.Recording(t, 100)
		mine, other := w.Owner.UploadAtOnce("audio", wav).Is(201), w.Owner.AddPicture("photo.jpg")
		id, link := mine.Text("media.id"), mine.Text("media.url")
		part := w.Nobody.With("Range", "bytes=0-3").Get(link).Is(206)
		assert.Equal(t, []string{"RIFF", "bytes 0-3/144"}, []string{part.Body, part.Header.Get("Content-Range")})
		w.Nobody.Get(strings.Replace(link, id, other, 1)).Fails(403, "invalid_link")
		w.Nobody.Get(link+"A").Fails(403, "invalid_link")
		w.Clock.Advance(15 * time.Minute)
		w.Nobody.Get(link).Fails(403, "invalid_link")
		assert.Equal(t, wav, w.Nobody.Get(w.Owner.Get("/v1/media/"+id+"/record").Is(200).Text("media.url")).Is(200).Body)
	})
}
