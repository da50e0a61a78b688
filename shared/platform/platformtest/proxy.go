package platformtest

import (
	"io"
	"net/http"
	"net/http/httputil"
)

// Steady keeps a proxy from cutting replies short on a busy machine. Its transport reads once past
// a body's length, and drops the connection if the server has closed that body to begin the reply.
func Steady(proxy *httputil.ReverseProxy) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength > 0 {
			r = r.Clone(r.Context())
			r.Body = io.NopCloser(io.LimitReader(r.Body, r.ContentLength))
		}
		proxy.ServeHTTP(w, r)
	})
}
