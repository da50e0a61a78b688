package e2e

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
	"agentcontroller/shared/platform/platformtest"
)

func TestAnEnrolmentWhoseReplyIsLostCanBeRepeated(t *testing.T) {
	w := newWorld(t)
	pass := platformtest.Steady(httputil.NewSingleHostReverseProxy(must(url.Parse(w.url))))
	var requests atomic.Int32
	front := newServer(t, http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 1 {
			cutOff(out, r, pass)
		}
		pass.ServeHTTP(out, r)
	}))
	code, folder := w.owner.connectCode(""), connector.Folder(t.TempDir())
	enrol := func(folder connector.Folder) error {
		return connector.Enrol(t.Context(), new(must(folder.Load())), front.URL, code, "Laptop", connector.Options{Folder: folder})
	}

	require.ErrorContains(t, enrol(folder), "Run the same command again")
	require.ErrorContains(t, enrol(connector.Folder(t.TempDir())), "has been used", "the code alone gets nothing")
	require.NoError(t, enrol(folder))
	saved := must(folder.Load())
	require.NoError(t, saved.CheckCredential(t.Context()))
	assert.Equal(t, []string{saved.EnvironmentID}, w.owner.get("/v1/t3/environments").texts("environments.#.id"))
	assert.Empty(t, saved.ResumeKey, "with the code, it would stand for the secret")
}

func TestAnEnrolmentIsRepeatedOnlyWhileItIsFresh(t *testing.T) {
	w := newWorld(t)
	enroller := func(resumeKey string) func() reply {
		body := object{"code": w.owner.connectCode(""), "protocolVersion": 2, "resumeKey": resumeKey}
		return func() reply { return w.nobody.post("/v1/connectors/enroll", body) }
	}
	enroller("guessable")().fails(400, "invalid_request")
	keyless := enroller("")
	revoked := enroller(rand.Text())
	late := enroller(rand.Text())
	keyless().is(201)
	keyless().fails(404, "connect_code_invalid")
	w.owner.remove("/v1/connectors/" + revoked().is(201).text("connector.id")).is(200)
	revoked().fails(404, "connect_code_invalid")

	w.clock.Advance(14 * time.Minute)
	copies := together(2, func(int) reply { return late().is(201) })
	assert.Equal(t, copies[0].get("[secret,connector.id]").Raw, copies[1].get("[secret,connector.id]").Raw)
	w.clock.Advance(14 * time.Minute)
	late().is(201)
	w.clock.Advance(time.Minute)
	late().fails(404, "connect_code_invalid")
}
