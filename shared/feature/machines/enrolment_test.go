package machines_test

import (
	"crypto/rand"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector"
	"agentcontroller/e2e/rig"
	"agentcontroller/shared/platform/platformtest"
)

func TestAnEnrolmentWhoseReplyIsLostCanBeRepeated(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		pass := platformtest.Steady(httputil.NewSingleHostReverseProxy(rig.Must(url.Parse(w.URL))))
		var requests atomic.Int32
		front := rig.NewServer(t, http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			if requests.Add(1) == 1 {
				rig.CutOff(out, r, pass)
			}
			pass.ServeHTTP(out, r)
		}))
		code, folder := w.Owner.ConnectCode(""), connector.Folder(t.TempDir())
		enrol := func(folder connector.Folder) error {
			return connector.Enrol(t.Context(), new(rig.Must(folder.Load())), front.URL, code, "Laptop", connector.Options{Folder: folder})
		}

		require.ErrorContains(t, enrol(folder), "Run the same command again")
		require.ErrorContains(t, enrol(connector.Folder(t.TempDir())), "has been used", "the code alone gets nothing")
		require.NoError(t, enrol(folder))
		saved := rig.Must(folder.Load())
		require.NoError(t, saved.CheckCredential(t.Context()))
		assert.Equal(t, []string{saved.EnvironmentID}, w.Owner.Get("/v1/t3/environments").Texts("environments.#.id"))
		assert.Empty(t, saved.ResumeKey, "with the code, it would stand for the secret")
	})
}

func TestAnEnrolmentIsRepeatedOnlyWhileItIsFresh(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		enroller := func(resumeKey string) func() rig.Reply {
			body := object{"code": w.Owner.ConnectCode(""), "protocolVersion": 2, "resumeKey": resumeKey}
			return func() rig.Reply { return w.Nobody.Post("/v1/connectors/enroll", body) }
		}
		enroller("guessable")().Fails(400, "invalid_request")
		keyless := enroller("")
		revoked := enroller(rand.Text())
		late := enroller(rand.Text())
		keyless().Is(201)
		keyless().Fails(404, "connect_code_invalid")
		w.Owner.Remove("/v1/connectors/" + revoked().Is(201).Text("connector.id")).Is(200)
		revoked().Fails(404, "connect_code_invalid")

		w.Clock.Advance(14 * time.Minute)
		copies := rig.Together(2, func(int) rig.Reply { return late().Is(201) })
		assert.Equal(t, copies[0].Get("[secret,connector.id]").Raw, copies[1].Get("[secret,connector.id]").Raw)
		w.Clock.Advance(14 * time.Minute)
		late().Is(201)
		w.Clock.Advance(time.Minute)
		late().Fails(404, "connect_code_invalid")
	})
}
