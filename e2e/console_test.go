package e2e

import (
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/shared/platform/platformtest"
)

// The console itself is tested in a browser, from console/tests.
func TestABuildWithNoConsoleSaysHowToAddIt(t *testing.T) {
	w := newWorld(t)

	page := w.nobody.get("/").is(200)

	assert.Contains(t, page.body, "make build")
	assert.Contains(t, page.header.Get("Content-Type"), "text/html")
	assert.Contains(t, page.header.Get("Content-Security-Policy"), "default-src 'none'")
	store := map[bool]string{true: " " + os.Getenv("AWS_ENDPOINT_URL")}[platformtest.OnAWS()]
	assert.Contains(t, page.header.Get("Content-Security-Policy"), "connect-src 'self'"+store+";", "a large file goes straight to the store")
	w.nobody.get("/assets/gone.js").fails(404, "route_not_found")
	w.nobody.get("/../console.go").fails(404, "route_not_found")
	w.nobody.do(http.MethodPost, "/", nil).fails(404, "route_not_found")
	w.nobody.with("Host", "elsewhere.example").get("/").fails(403, "unknown_host")
}
