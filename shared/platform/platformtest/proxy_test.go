package platformtest_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/shared/platform/platformtest"
)

// closedOnceRead is a request's body as a server leaves it when the reply begins at once.
type closedOnceRead struct{ *strings.Reader }

func (b closedOnceRead) Read(into []byte) (int, error) {
	if b.Len() == 0 {
		return 0, http.ErrBodyReadAfterClose
	}
	return b.Reader.Read(into)
}

func TestAProxyDoesNotReadPastARequestsBody(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	defer echo.Close()
	request, reply := httptest.NewRequestWithContext(t.Context(), http.MethodPost, echo.URL, closedOnceRead{strings.NewReader("whole")}), httptest.NewRecorder()
	request.ContentLength = 5
	platformtest.Steady(&httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}}).ServeHTTP(reply, request)
	assert.Equal(t, "whole", reply.Body.String())
}
