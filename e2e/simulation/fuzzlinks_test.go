package simulation

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/model/firmware"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/model/part"
	"agentcontroller/shared/platform/blob/dirblob"
	"agentcontroller/shared/wire"
)

// signer makes one kind of link, in which text is signed, and checks it.
type signer struct {
	sign   func(text string) string
	admits func(link *url.URL, now time.Time) bool
}

func signers(f *testing.F, signedAt time.Time) []signer {
	const life = 15 * time.Minute
	key, dir := []byte("the key"), f.TempDir()
	blobs := dirblob.New(dir, key, clockwork.NewFakeClockAt(signedAt))
	require.NoError(f, blobs.Put(f.Context(), "a/b", []byte("secret")))
	return []signer{{
		func(text string) string {
			link, _ := blobs.SignDownload(context.Background(), "a/b", "text/plain", text, life) // the key is good
			return link
		},
		func(link *url.URL, now time.Time) bool {
			return serve(
				dirblob.New(dir, key, clockwork.NewFakeClockAt(now)),
				&http.Request{Method: http.MethodGet, URL: link},
			).StatusCode != http.StatusForbidden
		},
	}, {
		func(text string) string {
			var view media.View
			view.ID, view.UserID = "media_1", text
			view.Sign(key, life, wire.At(signedAt))
			return string(view.URL)
		},
		func(link *url.URL, now time.Time) bool {
			claim, valid := media.ReadLink(key, link.Query().Get("token"), wire.At(now))
			return valid && link.Path == "/v1/media/"+claim.MediaID+"/content"
		},
	}, {
		func(text string) string {
			link, _ := part.Part{
				ID:            "part_1",
				EnvironmentID: "env_1",
				ThreadID:      "t" + text,
				ExpiresAt:     wire.At(signedAt.Add(life)),
			}.Sign(
				key,
				wire.At(signedAt),
			)
			return string(link)
		},
		func(link *url.URL, now time.Time) (admitted bool) {
			mux := http.NewServeMux()
			mux.HandleFunc("/v1/t3/environments/{e}/threads/{t}/parts/{p}/content", func(_ http.ResponseWriter, r *http.Request) {
				read := part.Link{
					EnvironmentID: r.PathValue("e"),
					ThreadID:      r.PathValue("t"),
					PartID:        r.PathValue("p"),
					Expires:       link.Query().Get("expires"),
					Token:         link.Query().Get("token"),
				}
				admitted = read.Genuine(key) && !read.Expired(wire.At(now))
			})
			mux.ServeHTTP(httptest.NewRecorder(), &http.Request{Method: http.MethodGet, URL: link})
			return admitted
		},
	}, {
		func(text string) string {
			var release firmware.Release
			release.URL, release.SHA256, release.HardwareModel = "/artifacts/abc", "abc", text
			return firmware.Links{Key: string(key), Life: life, Now: signedAt}.Artifact(release)
		},
		func(link *url.URL, now time.Time) bool {
			folder, sha256 := path.Split(link.Path)
			query := link.Query()
			return folder == "/artifacts/" &&
				firmware.Links{Key: string(key), Now: now}.Admits(sha256, query.Get("hardware"), query.Get("expires"), query.Get("token"))
		},
	}}
}

// A link works whatever text it signs, until it expires. Once edited, it works only if it still says the same.
func FuzzSignedLinks(f *testing.F) {
	signedAt := time.Unix(1_800_000_000, 0)
	kinds := signers(f, signedAt)
	for kind := range kinds {
		for at := range uint16(16) {
			f.Add(uint8(kind), "a b/c?d&e=%\n", at*11, uint8(1), "9")
		}
	}
	f.Fuzz(func(t *testing.T, kind uint8, text string, at uint16, cut uint8, insert string) {
		s := kinds[int(kind)%len(kinds)]
		signed := s.sign(strings.ToValidUTF8(text, "?"))
		genuine, err := url.ParseRequestURI(signed)
		require.NoError(t, err)
		require.True(t, s.admits(genuine, signedAt), signed)
		require.False(t, s.admits(genuine, signedAt.Add(16*time.Minute)), signed)

		start := int(at) % (len(signed) + 1)
		edited, err := url.ParseRequestURI(signed[:start] + insert + signed[min(start+int(cut), len(signed)):])
		if err != nil || !s.admits(edited, signedAt) {
			return
		}
		require.Equal(t, genuine.Path, edited.Path)
		for name := range genuine.Query() {
			require.Equal(t, genuine.Query().Get(name), edited.Query().Get(name))
		}
		require.False(t, s.admits(edited, signedAt.Add(16*time.Minute)))
	})
}
