package apiclient

import (
	"net/http"
	"time"
)

const longestTransfer = 6 * time.Hour

// Fetch is for a reply that is large, and may take long once it has begun. It follows no redirect, which could lead to plain HTTP.
func Fetch(request *http.Request) (*http.Response, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSHandshakeTimeout: retryFor, ResponseHeaderTimeout: retryFor}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return (&http.Client{Transport: transport, Timeout: longestTransfer, CheckRedirect: stay}).Do(request)
}
