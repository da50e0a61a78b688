package e2e

import (
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/platform/platformtest"
)

// The console itself is tested in a browser, from console/tests.
func TestABuildWithNoConsoleSaysHowToAddIt(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)

		page := w.Nobody.Get("/").Is(200)

		assert.Contains(t, page.Body, "make build")
		assert.Contains(t, page.Header.Get("Content-Type"), "text/html")
		assert.Contains(t, page.Header.Get("Content-Security-Policy"), "default-src 'none'")
		store := map[bool]string{true: " " + os.Getenv("AWS_ENDPOINT_URL")}[platformtest.OnAWS()]
		assert.Contains(t, page.Header.Get("Content-Security-Policy"), "connect-src 'self'"+store+";", "a large file goes straight to the store")
		w.Nobody.Get("/assets/gone.js").Fails(404, "route_not_found")
		w.Nobody.Get("/../console.go").Fails(404, "route_not_found")
		w.Nobody.Do(http.MethodPost, "/", nil).Fails(404, "route_not_found")
		w.Nobody.With("Host", "elsewhere.example").Get("/").Fails(403, "unknown_host")
	})
}
