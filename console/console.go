// Package console serves the web app. A build has it only with the tag "console", which make build sets.
package console

import (
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
)

// policy lets a page load and reach nothing but the gateway and its store, whatever an agent has written on it.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self' blob:%[1]s; media-src 'self' blob:%[1]s; " +
	"connect-src 'self'%[1]s; manifest-src 'self'; worker-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

var files, _ = fs.Sub(embedded, folder) // the name is valid

// claimPath is printed on controllers' labels. It is the one route of the app's that does not follow a #.
const claimPath = "/claim"

// fileName is the file that a request asks for. The app's own routes follow a #, so they all ask for its page.
func fileName(r *http.Request) string {
	if r.URL.Path == "/" {
		return "index.html"
	}
	return strings.TrimPrefix(r.URL.Path, "/")
}

// Has reports whether a request is for one of the console's files.
func Has(r *http.Request) bool {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		return false
	}
	info, err := fs.Stat(files, fileName(r))
	return r.URL.Path == claimPath || (err == nil && !info.IsDir())
}

// Serve answers a request that Has has accepted. store is the origin of signed links to files, unless that is the gateway's own.
func Serve(w http.ResponseWriter, r *http.Request, store string) {
	if r.URL.Path == claimPath {
		// Not http.Redirect, which would tidy the fragment as if it were a path.
		w.Header().Set("Location", "/#"+claimPath+"?"+r.URL.Query().Encode())
		w.WriteHeader(http.StatusFound)
		return
	}
	name := fileName(r)
	header := w.Header()
	header.Set("Content-Security-Policy", fmt.Sprintf(policy, strings.TrimRight(" "+store, " ")))
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-Frame-Options", "DENY")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Permissions-Policy", "camera=(self), microphone=(self)")
	header.Set("Cache-Control", CacheControl(name))
	serveSmallest(w, r, files, name)
}

// CacheControl is a file's header, here and at CloudFront.
func CacheControl(name string) string {
	if path.Dir(name) == "assets" { // their names carry a hash
		return "public, max-age=31536000, immutable"
	}
	return "no-cache"
}
