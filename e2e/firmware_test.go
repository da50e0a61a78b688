package e2e

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/model/firmware"
	"agentcontroller/shared/platform/blob"
)

const releasesPath, imageUploadsPath = "/v1/factory/firmware/releases", "/v1/factory/firmware/uploads"

// sendImage is the PUT of an upload that has been opened.
func sendImage(opened reply, image string) reply {
	store := at(opened.t, opened.text("upload.url"))
	for name, value := range opened.get("upload.headers").Map() {
		store = store.with(name, value.String())
	}
	return store.do(http.MethodPut, "", image)
}

func TestAnImageGoesFromTheFactoryThroughARolloutToADevice(t *testing.T) {
	seed := strings.Repeat("07", ed25519.SeedSize)
	w := newWorld(t, "OTA_ED25519_KEY="+seed)
	image := strings.Repeat("0123456789abcde\xff", 1<<20)
	opened := w.factory.post(imageUploadsPath, imageDraft("1.1.0", image)).is(201)
	w.factory.post(opened.text("upload.finalizeUrl"), nil).fails(409, "upload_incomplete")
	sendImage(opened, image).is(200)
	id := w.factory.post(opened.text("upload.finalizeUrl"), nil).is(201).text("release.id")
	assert.Equal(t, id, w.factory.post(opened.text("upload.finalizeUrl"), nil).is(201).text("release.id"))

	desk := w.owner.addBoard("Desk", "1.0.0")
	spring := w.owner.draftRollout(id, "1.1.0", nil)
	spring.act("start").is(200)
	manifest := desk.get("/v1/device/firmware").is(200).get("manifest")
	key, _ := hex.DecodeString(seed)
	signature, _ := hex.DecodeString(manifest.Get("ed25519Signature").String())
	statement := fmt.Sprintf("agent-controller-firmware-ed25519-v1\n%s\n1.1.0\n16777216\n%x", updatedBoard, sha256.Sum256([]byte(image)))
	assert.True(t, ed25519.Verify(ed25519.NewKeyFromSeed(key).Public().(ed25519.PublicKey), []byte(statement), signature))
	assert.False(t, manifest.Get("signature").Exists(), "there is no shared key")
	desk.get("/v1/device/firmware?nonce=a%0Ab").fails(400, "invalid_request")
	nonce := strings.Repeat("5a", 16)
	offer := desk.get("/v1/device/firmware?version=1.0.0%0Aconfirm&nonce=" + nonce).is(200)
	statement = fmt.Sprintf("agent-controller-firmware-offer-v1\n%s\n%s\n1.0.0 confirm\nautomatic\n%s\n1.1.0\n16777216\n%x", desk.id, nonce, updatedBoard, sha256.Sum256([]byte(image)))
	assert.Equal(t, hex.EncodeToString(ed25519.Sign(ed25519.NewKeyFromSeed(key), []byte(statement))), offer.text("offerSignature"))

	link := manifest.Get("url").String()
	require.Regexp(t, `^`+w.url+`/v1/device/firmware/artifacts/\w{64}\?hardware=`+updatedBoard+`&expires=\d+&token=[\w-]{43}$`, link)
	whole := at(t, link).get("").is(200)
	assert.True(t, whole.body == image, "the whole image in one GET")
	assert.Equal(t, []string{"16777216", ""}, []string{whole.header.Get("Content-Length"), whole.header.Get("X-Object-Key")})
	part := at(t, link).with("Range", "bytes=16777202-16777204").get("").is(206)
	assert.Equal(t, []string{"234", "bytes 16777202-16777204/16777216"}, []string{part.body, part.header.Get("Content-Range")})
	at(t, link).with("Range", "bytes=16777216-").get("").is(416)
	at(t, strings.Replace(link, "expires=", "expires=1", 1)).get("").fails(403, "invalid_link")

	desk.reportUpdate("verified", "1.1.0", "1.1.0")
	assert.Equal(t, "completed", spring.act("complete").is(200).text("rollout.state"))
	w.clock.Advance(10 * time.Minute)
	at(t, link).get("").fails(403, "invalid_link")
	path, _, _ := strings.Cut(strings.TrimPrefix(link, w.url), "?")
	assert.Equal(t, "0123", desk.with("Range", "bytes=0-3").get(path).is(206).body)
}

func TestADeviceIsOfferedTheHighestVersionAsItsPolicySays(t *testing.T) {
	embeddedOnly(t)
	w := newWorld(t, "OTA_SIGNING_KEY=k", "PUBLIC_BASE_URL=https://desk.example")
	desk := w.owner.addBoard("Desk", "1.9.0")
	reason := func(query string) string { return desk.get("/v1/device/firmware" + query).is(200).text("reason") }
	assert.Equal(t, "no_release", reason(""))
	stream := desk.followSSE("/v1/device/events", "")
	// With Origin, the socket's address is on loopback and not the public one.
	stranger := w.nobody.signUp("second").addBoard("Theirs", "1.0.0").with("Origin", w.url).subscribe("/v1/device")
	w.releaseImage("v1.10", "ten", "&releaseNotes=One%0D%0ATwo"+strings.Repeat("%F0%9F%98%80", 700))
	stream.await("firmware.changed", "v1.10")
	stranger.await("firmware.changed", `"released"`)
	for _, version := range []string{"1.2.0", "1.10.0-rc.1", "1.9.0"} {
		w.releaseImage(version, "image "+version, "")
	}
	w.releaseImage("3.0.0", "beta", "&channel=BETA")
	w.releaseImage("4.0.0", "another board's", "&hardwareModel=vision-master-t190")
	w.releaseImage("5.0.0", "staged", "&rolloutOnly=true")
	assert.Equal(t, []string{"4.0.0"}, w.owner.get("/v1/firmware/releases?hardwareModel=Vision-Master-T190").texts("releases.#.version"))
	assert.Equal(t, []string{"3.0.0"}, w.factory.get(releasesPath+"?channel=beta").texts("releases.#.version"))
	desk.get(fmt.Sprintf("/v1/device/firmware/artifacts/%x", sha256.Sum256([]byte("beta")))).fails(403, "channel_not_allowed")

	assert.Equal(t, []string{"manual_or_notify", "current", "current"}, []string{reason(""), reason("?version=1.10.0"), reason("?version=2.0.0")})
	desk.post("/v1/device/heartbeat", object{"features": []string{"ota_confirm"}}).is(200)
	offer := desk.with("Host", "desk.example").get("/v1/device/firmware").is(200)
	assert.JSONEq(t, `[true,false,false,"confirm","v1.10"]`, offer.get("[updateAvailable,install,pinned,installation,manifest.version]").Raw)
	assert.Regexp(t, `^https://desk.example/v1/`, offer.text("manifest.url"))
	assert.Regexp(t, `^One Two😀{510}$`, offer.text("manifest.releaseNotes"))
	assert.Len(t, offer.text("manifest.signature"), 64)

	policy := w.owner.setUpdates(desk, object{"updateMode": " Automatic"}).is(200)
	assert.Equal(t, []string{"1.2.0", "1.9.0", "1.10.0-rc.1", "v1.10", "5.0.0"}, policy.texts("availableVersions"))
	assert.Equal(t, "v1.10", desk.toldToInstall())
	desk.reportUpdate("rebooting", "1.9.0", "v1.10")
	desk.reportUpdate("rolled_back", "1.9.0", "")
	desk.reportUpdate("available", "1.9.0", "")
	assert.Equal(t, "failed_before", reason(""))
	w.owner.setUpdates(desk, object{"retry": true}).is(200)
	assert.Equal(t, "v1.10", desk.toldToInstall())

	w.owner.setUpdates(desk, object{"desiredVersion": "3.0.0"}).fails(404, "release_not_found")
	w.owner.setUpdates(desk, object{"desiredVersion": "1.2"}).is(200)
	assert.JSONEq(t, `[true,true,"1.2.0"]`, desk.get("/v1/device/firmware").get("[install,pinned,manifest.version]").Raw)
	assert.Equal(t, "1.2.0", desk.reportUpdate("verified", "1.2.0", "1.2.0").text("policy.desiredVersion"), "without the pin it would go back up")
	w.owner.setUpdates(desk, object{"updateMode": "manual", "desiredVersion": "1.9.0"}).is(200)
	assert.Empty(t, desk.reportUpdate("verified", "1.9.0", "1.9.0").text("policy.desiredVersion"))
	w.releaseImage("1.11.0", "urgent", "&mandatory=1")
	assert.Equal(t, "1.11.0", desk.toldToInstall())
	desk.post("/v1/device/firmware/status", object{"state": "done"}).fails(400, "invalid_request")
}

func TestNoUploadOrDeletionTakesAnotherReleasesBytes(t *testing.T) {
	embeddedOnly(t)
	w := newWorld(t, "MAX_FIRMWARE_BYTES=100")
	const image = "the same bytes"
	stored := func(opened reply) bool {
		_, err := w.gateway.Blobs.Get(t.Context(), firmware.ImageKey(strings.Split(opened.text("upload.finalizeUrl"), "/")[5]))
		require.True(t, err == nil || assert.ErrorIs(t, err, blob.ErrNotFound))
		return err == nil
	}
	open := func(version string) reply {
		opened := w.factory.post(imageUploadsPath, imageDraft(version, image)).is(201)
		sendImage(opened, "another's bytes").is(403)
		sendImage(opened, image).is(200)
		return opened
	}
	twins, deleted, abandoned := []reply{open("1.0.0"), open("1.0.0")}, open("2.0.0"), open("3.0.0")
	published := together(2, func(i int) reply { return w.factory.post(twins[i].text("upload.finalizeUrl"), nil) })
	id := published[0].is(201).text("release.id")
	assert.Equal(t, id, published[1].is(201).text("release.id"))
	assert.Equal(t, id, w.factory.post(imageUploadsPath, imageDraft("v1.0", image)).is(200).text("release.id"))
	assert.Equal(t, id, w.releaseImage("1.0.0", image, "&releaseNotes=Better+words"))

	gone := releasesPath + "/" + w.factory.post(deleted.text("upload.finalizeUrl"), nil).is(201).text("release.id")
	w.factory.do(http.MethodDelete, gone, nil).is(200)
	w.factory.do(http.MethodDelete, gone, nil).fails(404, "not_found")
	assert.False(t, stored(deleted))
	sendImage(deleted, image).is(200)
	w.factory.post(deleted.text("upload.finalizeUrl"), nil).fails(410, "upload_expired")

	raw := w.factory.with("Content-Type", "application/octet-stream")
	raw.post(releasesPath+"/upload?version=1.0.0", "other bytes").fails(409, "version_taken")
	raw.post(releasesPath+"/upload?version=4%0A0", image).fails(400, "invalid_request")
	raw.post(releasesPath+"/upload?version=4", "").fails(400, "invalid_request")
	raw.post(releasesPath+"/upload?version=4", strings.Repeat("x", 101)).fails(413, "firmware_too_large")
	w.factory.post(releasesPath+"/upload?version=4", image).fails(415, "unsupported_media_type")
	hosted := imageDraft("0.9.0", image)
	hosted["url"] = "https://files.example/a.bin?x=1&y=2"
	assert.Equal(t, hosted["url"], w.factory.post(releasesPath, hosted).is(201).text("manifest.url"))

	w.clock.Advance(2 * time.Hour)
	until(t, "the spare bytes are swept", func() bool { return !stored(abandoned) && !stored(deleted) && stored(twins[0]) != stored(twins[1]) })
	w.factory.post(abandoned.text("upload.finalizeUrl"), nil).is(404, 410)
	listed := w.factory.get(releasesPath).is(200)
	assert.JSONEq(t, `[["1.0.0","Better words"],["0.9.0",""]]`, listed.get("releases.#.[version,releaseNotes]").Raw)
	assert.Equal(t, image, w.owner.addBoard("Desk", "0.1.0").get(listed.text("releases.0.url")).is(200).body)
}

func TestPublishWorksWithAndWithoutARunningGateway(t *testing.T) {
	embeddedOnly(t)
	m := newMachine(t)
	file := filepath.Join(m.home, "image.bin")
	require.NoError(t, os.WriteFile(file, []byte(strings.Repeat("\xe9firmware", 600_000)), 0o600))
	gateway, address := m.startGateway("serve")
	id := m.start("firmware", "publish", file, "--version", " 1.0.0").Exits(0).Prints(`Version 1.0.0 for e213-esp32-s3r8 is on the stable channel, as (\S+)\.`)
	m.start("firmware", "publish", file, "--version", "1.0.0", "--server", address, "--json").Exits(0).Prints(id)
	m.start("firmware", "publish", file, "--version", "1.0.1", "--channel", "nightly").Exits(2).Prints("stable or beta")
	m.start("firmware", "publish", file).Exits(2)
	gateway.Kill()
	m.start("firmware", "publish", file, "--version", "1.1.0").Exits(0)
	_, address = m.startGateway("serve")
	assert.JSONEq(t, `[["1.0.0",5400000],["1.1.0",5400000]]`, at(t, address).bearer(factoryToken).get(releasesPath).get("releases.#.[version,sizeBytes]").Raw)
}
