package updates_test

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/model/firmware"
	"agentcontroller/shared/platform/blob"
)

func TestAnImageGoesFromTheFactoryThroughARolloutToADevice(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		seed := strings.Repeat("07", ed25519.SeedSize)
		w := rig.NewWorld(t, "OTA_ED25519_KEY="+seed)
		image := strings.Repeat("0123456789abcde\xff", 1<<20)
		opened := w.Factory.Post(rig.ImageUploadsPath, rig.ImageDraft("1.1.0", image)).Is(201)
		w.Factory.Post(opened.Text("upload.finalizeUrl"), nil).Fails(409, "upload_incomplete")
		rig.SendImage(opened, image).Is(200)
		id := w.Factory.Post(opened.Text("upload.finalizeUrl"), nil).Is(201).Text("release.id")
		assert.Equal(t, id, w.Factory.Post(opened.Text("upload.finalizeUrl"), nil).Is(201).Text("release.id"))

		desk := w.Owner.AddBoard("Desk", "1.0.0")
		spring := w.Owner.DraftRollout(id, "1.1.0", nil)
		spring.Act("start").Is(200)
		manifest := desk.Get("/v1/device/firmware").Is(200).Get("manifest")
		key, _ := hex.DecodeString(seed)
		signature, _ := hex.DecodeString(manifest.Get("ed25519Signature").String())
		statement := fmt.Sprintf("agent-controller-firmware-ed25519-v1\n%s\n1.1.0\n16777216\n%x", rig.UpdatedBoard, sha256.Sum256([]byte(image)))
		assert.True(t, ed25519.Verify(ed25519.NewKeyFromSeed(key).Public().(ed25519.PublicKey), []byte(statement), signature))
		assert.False(t, manifest.Get("signature").Exists(), "there is no shared key")
		desk.Get("/v1/device/firmware?nonce=a%0Ab").Fails(400, "invalid_request")
		nonce := strings.Repeat("5a", 16)
		offer := desk.Get("/v1/device/firmware?version=1.0.0%0Aconfirm&nonce=" + nonce).Is(200)
		statement = fmt.Sprintf(
			"agent-controller-firmware-offer-v1\n%s\n%s\n1.0.0 confirm\nautomatic\n%s\n1.1.0\n16777216\n%x",
			desk.ID,
			nonce,
			rig.UpdatedBoard,
			sha256.Sum256([]byte(image)),
		)
		assert.Equal(t, hex.EncodeToString(ed25519.Sign(ed25519.NewKeyFromSeed(key), []byte(statement))), offer.Text("offerSignature"))

		link := manifest.Get("url").String()
		require.Regexp(t, `^`+w.URL+`/v1/device/firmware/artifacts/\w{64}\?hardware=`+rig.UpdatedBoard+`&expires=\d+&token=[\w-]{43}$`, link)
		whole := rig.CallerAt(t, link).Get("").Is(200)
		assert.True(t, whole.Body == image, "the whole image in one GET")
		assert.Equal(t, []string{"16777216", ""}, []string{whole.Header.Get("Content-Length"), whole.Header.Get("X-Object-Key")})
		part := rig.CallerAt(t, link).With("Range", "bytes=16777202-16777204").Get("").Is(206)
		assert.Equal(t, []string{"234", "bytes 16777202-16777204/16777216"}, []string{part.Body, part.Header.Get("Content-Range")})
		rig.CallerAt(t, link).With("Range", "bytes=16777216-").Get("").Is(416)
		rig.CallerAt(t, strings.Replace(link, "expires=", "expires=1", 1)).Get("").Fails(403, "invalid_link")

		desk.ReportUpdate("verified", "1.1.0", "1.1.0")
		assert.Equal(t, "completed", spring.Act("complete").Is(200).Text("rollout.state"))
		w.Clock.Advance(10 * time.Minute)
		rig.CallerAt(t, link).Get("").Fails(403, "invalid_link")
		path, _, _ := strings.Cut(strings.TrimPrefix(link, w.URL), "?")
		assert.Equal(t, "0123", desk.With("Range", "bytes=0-3").Get(path).Is(206).Body)
	})
}

func TestADeviceIsOfferedTheHighestVersionAsItsPolicySays(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.NewWorld(t, "OTA_SIGNING_KEY=k", "PUBLIC_BASE_URL=https://desk.example")
		desk := w.Owner.AddBoard("Desk", "1.9.0")
		reason := func(query string) string { return desk.Get("/v1/device/firmware" + query).Is(200).Text("reason") }
		assert.Equal(t, "no_release", reason(""))
		stream := desk.FollowSSE("/v1/device/events", "")
		// With Origin, the socket's address is on loopback and not the public one.
		stranger := w.Nobody.SignUp("second").AddBoard("Theirs", "1.0.0").With("Origin", w.URL).Subscribe("/v1/device")
		w.ReleaseImage("v1.10", "ten", "&releaseNotes=One%0D%0ATwo"+strings.Repeat("%F0%9F%98%80", 700))
		stream.Await("firmware.changed", "v1.10")
		stranger.Await("firmware.changed", `"released"`)
		for _, version := range []string{"1.2.0", "1.10.0-rc.1", "1.9.0"} {
			w.ReleaseImage(version, "image "+version, "")
		}
		w.ReleaseImage("3.0.0", "beta", "&channel=BETA")
		w.ReleaseImage("4.0.0", "another board's", "&hardwareModel=vision-master-t190")
		w.ReleaseImage("5.0.0", "staged", "&rolloutOnly=true")
		assert.Equal(t, []string{"4.0.0"}, w.Owner.Get("/v1/firmware/releases?hardwareModel=Vision-Master-T190").Texts("releases.#.version"))
		assert.Equal(t, []string{"3.0.0"}, w.Factory.Get(rig.ReleasesPath+"?channel=beta").Texts("releases.#.version"))
		desk.Get(fmt.Sprintf("/v1/device/firmware/artifacts/%x", sha256.Sum256([]byte("beta")))).Fails(403, "channel_not_allowed")

		assert.Equal(t, []string{"manual_or_notify", "current", "current"}, []string{reason(""), reason("?version=1.10.0"), reason("?version=2.0.0")})
		desk.Post("/v1/device/heartbeat", object{"features": []string{"ota_confirm"}}).Is(200)
		offer := desk.With("Host", "desk.example").Get("/v1/device/firmware").Is(200)
		assert.JSONEq(t, `[true,false,false,"confirm","v1.10"]`, offer.Get("[updateAvailable,install,pinned,installation,manifest.version]").Raw)
		assert.Regexp(t, `^https://desk.example/v1/`, offer.Text("manifest.url"))
		assert.Regexp(t, `^One Two😀{510}$`, offer.Text("manifest.releaseNotes"))
		assert.Len(t, offer.Text("manifest.signature"), 64)

		policy := w.Owner.SetUpdates(desk, object{"updateMode": " Automatic"}).Is(200)
		assert.Equal(t, []string{"1.2.0", "1.9.0", "1.10.0-rc.1", "v1.10", "5.0.0"}, policy.Texts("availableVersions"))
		assert.Equal(t, "v1.10", desk.ToldToInstall())
		desk.ReportUpdate("rebooting", "1.9.0", "v1.10")
		desk.ReportUpdate("rolled_back", "1.9.0", "")
		desk.ReportUpdate("available", "1.9.0", "")
		assert.Equal(t, "failed_before", reason(""))
		w.Owner.SetUpdates(desk, object{"retry": true}).Is(200)
		assert.Equal(t, "v1.10", desk.ToldToInstall())

		w.Owner.SetUpdates(desk, object{"desiredVersion": "3.0.0"}).Fails(404, "release_not_found")
		w.Owner.SetUpdates(desk, object{"desiredVersion": "1.2"}).Is(200)
		assert.JSONEq(t, `[true,true,"1.2.0"]`, desk.Get("/v1/device/firmware").Get("[install,pinned,manifest.version]").Raw)
		assert.Equal(t, "1.2.0", desk.ReportUpdate("verified", "1.2.0", "1.2.0").Text("policy.desiredVersion"), "without the pin it would go back up")
		w.Owner.SetUpdates(desk, object{"updateMode": "manual", "desiredVersion": "1.9.0"}).Is(200)
		assert.Empty(t, desk.ReportUpdate("verified", "1.9.0", "1.9.0").Text("policy.desiredVersion"))
		w.ReleaseImage("1.11.0", "urgent", "&mandatory=1")
		assert.Equal(t, "1.11.0", desk.ToldToInstall())
		desk.Post("/v1/device/firmware/status", object{"state": "done"}).Fails(400, "invalid_request")
	})
}

func TestNoUploadOrDeletionTakesAnotherReleasesBytes(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.NewWorld(t, "MAX_FIRMWARE_BYTES=100")
		const image = "the same bytes"
		stored := func(opened rig.Reply) bool {
			_, err := w.Gateway.Blobs.Get(t.Context(), firmware.ImageKey(strings.Split(opened.Text("upload.finalizeUrl"), "/")[5]))
			require.True(t, err == nil || assert.ErrorIs(t, err, blob.ErrNotFound))
			return err == nil
		}
		open := func(version string) rig.Reply {
			opened := w.Factory.Post(rig.ImageUploadsPath, rig.ImageDraft(version, image)).Is(201)
			rig.SendImage(opened, "another's bytes").Is(403)
			rig.SendImage(opened, image).Is(200)
			return opened
		}
		twins, deleted, abandoned := []rig.Reply{open("1.0.0"), open("1.0.0")}, open("2.0.0"), open("3.0.0")
		published := rig.Together(2, func(i int) rig.Reply { return w.Factory.Post(twins[i].Text("upload.finalizeUrl"), nil) })
		id := published[0].Is(201).Text("release.id")
		assert.Equal(t, id, published[1].Is(201).Text("release.id"))
		assert.Equal(t, id, w.Factory.Post(rig.ImageUploadsPath, rig.ImageDraft("v1.0", image)).Is(200).Text("release.id"))
		assert.Equal(t, id, w.ReleaseImage("1.0.0", image, "&releaseNotes=Better+words"))

		gone := rig.ReleasesPath + "/" + w.Factory.Post(deleted.Text("upload.finalizeUrl"), nil).Is(201).Text("release.id")
		w.Factory.Do(http.MethodDelete, gone, nil).Is(200)
		w.Factory.Do(http.MethodDelete, gone, nil).Fails(404, "not_found")
		assert.False(t, stored(deleted))
		rig.SendImage(deleted, image).Is(200)
		w.Factory.Post(deleted.Text("upload.finalizeUrl"), nil).Fails(410, "upload_expired")

		raw := w.Factory.With("Content-Type", "application/octet-stream")
		raw.Post(rig.ReleasesPath+"/upload?version=1.0.0", "other bytes").Fails(409, "version_taken")
		raw.Post(rig.ReleasesPath+"/upload?version=4%0A0", image).Fails(400, "invalid_request")
		raw.Post(rig.ReleasesPath+"/upload?version=4", "").Fails(400, "invalid_request")
		raw.Post(rig.ReleasesPath+"/upload?version=4", strings.Repeat("x", 101)).Fails(413, "firmware_too_large")
		w.Factory.Post(rig.ReleasesPath+"/upload?version=4", image).Fails(415, "unsupported_media_type")
		hosted := rig.ImageDraft("0.9.0", image)
		hosted["url"] = "https://files.example/a.bin?x=1&y=2"
		assert.Equal(t, hosted["url"], w.Factory.Post(rig.ReleasesPath, hosted).Is(201).Text("manifest.url"))

		w.Clock.Advance(2 * time.Hour)
		rig.Until(t, "the spare bytes are swept", func() bool { return !stored(abandoned) && !stored(deleted) && stored(twins[0]) != stored(twins[1]) })
		w.Factory.Post(abandoned.Text("upload.finalizeUrl"), nil).Is(404, 410)
		listed := w.Factory.Get(rig.ReleasesPath).Is(200)
		assert.JSONEq(t, `[["1.0.0","Better words"],["0.9.0",""]]`, listed.Get("releases.#.[version,releaseNotes]").Raw)
		assert.Equal(t, image, w.Owner.AddBoard("Desk", "0.1.0").Get(listed.Text("releases.0.url")).Is(200).Body)
	})
}
