package e2e

import (
	"encoding/base64"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/model/media"
	"agentcontroller/shared/platform/platformtest"
)

func TestAnUploadCanBeRepeatedAtEveryStep(t *testing.T) {
	w := newWorld(t)
	photo, same := fixture(t, "photo.jpg"), object{"clientRequestId": "one-photo", "originalName": "whiteboard.jpg"}
	opened := w.owner.openUpload("image", photo, same).is(201)
	assert.Equal(t, opened.text("session.id"), w.owner.openUpload("image", photo, same).is(200).text("session.id"))
	w.owner.openUpload("image", photo+"x", same).fails(409, "idempotency_conflict")
	w.owner.finalize(opened).fails(409, "upload_incomplete")
	w.owner.putBytes(opened, photo[1:]).fails(422, "size_mismatch")
	w.owner.putBytes(opened, "x"+photo[1:]).fails(422, "hash_mismatch")
	w.owner.putBytes(opened, photo).is(200)
	assert.Equal(t, "uploaded", w.owner.putBytes(opened, photo).is(200).text("session.status"))

	stored := together(3, func(int) reply { return w.owner.finalize(opened).is(200) })
	id := stored[0].text("media.id")
	assert.Equal(t, []string{id, id}, []string{stored[1].text("media.id"), stored[2].text("media.id")})
	assert.Equal(t, id, w.owner.openUpload("image", photo, same).is(200).text("session.mediaId"))
	w.owner.putBytes(opened, photo).fails(409, "upload_finished")
	assert.Equal(t, "finalized", w.owner.do(http.MethodDelete, opened.text("session.statusUrl"), nil).is(200).text("session.status"))

	listed := w.owner.get("/v1/media").is(200)
	assert.Equal(t, []string{id}, listed.texts("media.#.id"))
	assert.Equal(t, "Upload · whiteboard.jpg · "+w.clock.Now().Local().Format("2 Jan 15:04"), listed.text("media.0.displayName"))
	assert.Equal(t, photo, w.owner.get("/v1/media/"+id).is(200).body)
	assert.EqualValues(t, 1, w.owner.get("/v1/display").get("display.counts.media").Int())
}

func TestFilesAsPeopleMakeThemAreTakenForWhatTheyAre(t *testing.T) {
	embeddedOnly(t)
	w := newWorld(t)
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
		data, name := fixture(t, file.name), "会议 \"заметка\" 🎙\r\n<b>"+file.name
		stored := w.owner.upload(file.kind, data, object{"contentType": file.label, "originalName": name, "sha256": strings.ToUpper(media.Hash([]byte(data)))}).is(200)
		assert.Equal(t, file.want, stored.text("media.contentType"), file.name)
		assert.Equal(t, strings.Replace(name, "\r\n", " ", 1), stored.text("media.originalName"))
		got := w.nobody.get(stored.text("media.url")).is(200)
		assert.Equal(t, []string{file.want, data}, []string{got.header.Get("Content-Type"), got.body}, file.name)
		assert.Regexp(t, `^inline; filename\*=utf-8''[\w%.]+$`, got.header.Get("Content-Disposition"))
	}
	encoded := base64.StdEncoding.EncodeToString([]byte(fixture(t, "photo.jpg")))
	for _, text := range []string{
		"data:image/jpeg;base64," + encoded, regexp.MustCompile(".{76}").ReplaceAllString(encoded, "$0\r\n"), base64.RawURLEncoding.EncodeToString([]byte(fixture(t, "photo.jpg"))),
	} {
		assert.Equal(t, media.Hash([]byte(fixture(t, "photo.jpg"))), w.owner.post("/v1/media", object{"kind": "image", "dataBase64": text}).is(201).text("media.sha256"))
	}
	// Thirty seconds from older firmware is more than any other route's body may be.
	w.owner.addDevice("agent-controller", "", "").uploadAtOnce("audio", recording(t, 960_000)).is(201)
	w.owner.uploadAtOnce("audio", recording(t, media.MaxProxiedBytes-44)).is(201)
}

func TestABadFileNamesItsCauseAndLeavesNothing(t *testing.T) {
	embeddedOnly(t)
	w := newWorld(t, "MAX_AUDIO_DURATION_SECONDS=1", "MAX_IMAGE_DIMENSION=40")
	wav := fixture(t, "device.wav")
	for _, bad := range []struct{ kind, data, cause string }{
		{"audio", wav[:2000], "cut short"},
		{"audio", fixture(t, "memo.m4a")[:1000], "cut short"},
		{"image", fixture(t, "rotated.jpg")[:3000], "cut short"},
		{"audio", "just some notes", "text/plain"},
		{"audio", fixture(t, "screenshot.png"), "image/png, but was sent as audio"},
		{"audio", fixture(t, "silent.mp4"), "no sound"},
		{"audio", fixture(t, "surround.wav"), "6 channels; the limit is 2"},
		{"audio", recording(t, 48_000), "1.5 seconds; the limit is 1"},
		{"image", fixture(t, "photo.jpg"), "48 pixels; the limit is 40"},
	} {
		assert.Contains(t, w.owner.uploadAtOnce(bad.kind, bad.data).is(422).text("error.message"), bad.cause)
		opened := w.owner.openUpload(bad.kind, bad.data).is(201)
		w.owner.putBytes(opened, bad.data).is(200)
		for range 2 {
			assert.Contains(t, w.owner.finalize(opened).is(422).text("error.message"), bad.cause)
		}
		assert.False(t, w.hasBytes(opened))
	}
	w.owner.openUpload("audio", "").fails(400, "media_empty")
	w.owner.uploadAtOnce("audio", "").fails(400, "media_empty")
	w.owner.openUpload("video", wav).fails(400, "invalid_request")
	w.owner.openUpload("audio", wav, object{"sha256": "abc"}).fails(400, "invalid_request")
	w.owner.post("/v1/media", object{"kind": "audio", "dataBase64": "%%%"}).fails(400, "invalid_request")
	assert.Contains(t, w.owner.openUpload("image", wav, object{"contentType": "image/heic"}).is(415).text("error.message"), "Convert it to JPEG")
	assert.Contains(t, w.owner.openUpload("audio", wav, object{"sizeBytes": 10<<20 + 1}).fails(413, "media_too_large").text("error.message"), "10485760")
	assert.Zero(t, w.owner.get("/v1/settings/privacy").is(200).get("storage.usedBytes").Int())
}

func TestTheQuotaHoldsWhenUploadsRace(t *testing.T) {
	w := newWorld(t, "MAX_OWNER_MEDIA_BYTES=3500")
	var opened []reply
	for _, got := range together(8, func(int) reply { return w.owner.openUpload("audio", recording(t, 956)) }) {
		if got.status == 201 {
			opened = append(opened, got)
		} else {
			got.fails(413, "media_quota_exceeded")
		}
	}
	require.Len(t, opened, 3)
	for range 2 {
		w.owner.do(http.MethodDelete, opened[0].text("session.statusUrl"), nil).is(200)
	}
	stored := w.owner.uploadAtOnce("audio", recording(t, 956)).is(201)
	w.owner.uploadAtOnce("audio", recording(t, 956)).fails(413, "media_quota_exceeded")
	w.owner.do(http.MethodDelete, "/v1/media/"+stored.text("media.id"), nil).is(200)
	assert.EqualValues(t, 2000, w.owner.get("/v1/settings/privacy").get("storage.usedBytes").Int())
}

func TestAFileTooLargeForLambdaGoesStraightToTheBlobStoreAndBack(t *testing.T) {
	w := newWorld(t)
	photo := fixture(t, "photo.jpg")
	photo += strings.Repeat("x", 10<<20-len(photo))
	opened := w.owner.openUpload("image", photo).is(201)
	assert.True(t, opened.get("session.upload.direct").Bool())
	w.owner.putBytes(opened, photo).is(200)
	stored := w.owner.finalize(opened).is(200)
	got := w.nobody.get(stored.text("media.url")).is(200)
	if !platformtest.OnAWS() { // moto ignores the type in a link; MinIO's test has it
		assert.Equal(t, "image/jpeg", got.header.Get("Content-Type"))
	}
	assert.True(t, photo == got.body, "the same bytes")
}

func TestALinkServesOneFileForAWhile(t *testing.T) {
	embeddedOnly(t)
	w := newWorld(t)
	wav := recording(t, 100)
	mine, other := w.owner.uploadAtOnce("audio", wav).is(201), w.owner.addPicture("photo.jpg")
	id, link := mine.text("media.id"), mine.text("media.url")
	part := w.nobody.with("Range", "bytes=0-3").get(link).is(206)
	assert.Equal(t, []string{"RIFF", "bytes 0-3/144"}, []string{part.body, part.header.Get("Content-Range")})
	w.nobody.get(strings.Replace(link, id, other, 1)).fails(403, "invalid_link")
	w.nobody.get(link+"A").fails(403, "invalid_link")
	w.clock.Advance(15 * time.Minute)
	w.nobody.get(link).fails(403, "invalid_link")
	assert.Equal(t, wav, w.nobody.get(w.owner.get("/v1/media/"+id+"/record").is(200).text("media.url")).is(200).body)
}
