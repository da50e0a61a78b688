package dirblob

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"agentcontroller/shared/platform/blob"
	"agentcontroller/shared/platform/disk"
)

// URLPrefix is where the Store must be mounted to serve its signed URLs.
const URLPrefix = "/v1/blobs/"

// receiveTimeout lets 50 MiB arrive over a slow uplink.
const receiveTimeout = 45 * time.Minute

var errOtherBytes = errors.New("the body is not the one that was signed for")

// SignGet implements blob.Store.
func (s *Store) SignGet(_ context.Context, key, contentType string, life time.Duration) (string, error) {
	return s.link(http.MethodGet, key, url.Values{"type": {contentType}}, life), blob.ValidateKey(key)
}

// SignDownload implements blob.Store.
func (s *Store) SignDownload(_ context.Context, key, contentType, disposition string, life time.Duration) (string, error) {
	return s.link(http.MethodGet, key, url.Values{"type": {contentType}, "disposition": {disposition}}, life), blob.ValidateKey(key)
}

// SignPut implements blob.Store.
func (s *Store) SignPut(_ context.Context, key string, size int64, sha256 []byte, life time.Duration) (blob.Put, error) {
	terms := url.Values{"size": {strconv.FormatInt(size, 10)}, "sha256": {hex.EncodeToString(sha256)}}
	return blob.Put{URL: s.link(http.MethodPut, key, terms, life), Headers: map[string]string{}}, blob.ValidateKey(key)
}

func (s *Store) link(method, key string, terms url.Values, life time.Duration) string {
	terms.Set("expires", strconv.FormatInt(s.clock.Now().Add(life).Unix(), 10))
	return URLPrefix + key + "?" + terms.Encode() + "&signature=" + s.sign(method, key, terms)
}

func (s *Store) sign(method, key string, terms url.Values) string {
	mac := hmac.New(sha256.New, s.signingKey)
	_, _ = fmt.Fprintf(mac, "%s\n%s\n%s", method, key, terms.Encode())
	return hex.EncodeToString(mac.Sum(nil))
}

// ServeHTTP serves a signed URL, refusing a bad or expired one with 403 as S3 does.
func (s *Store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	key := strings.TrimPrefix(r.URL.Path, URLPrefix)
	terms := r.URL.Query()
	signature := terms.Get("signature")
	terms.Del("signature")
	path, keyErr := s.path(key)
	expires, timeErr := strconv.ParseInt(terms.Get("expires"), 10, 64)
	if keyErr != nil || timeErr != nil || s.clock.Now().Unix() > expires || !hmac.Equal([]byte(signature), []byte(s.sign(r.Method, key, terms))) {
		http.Error(w, "This link is not valid, or has expired.", http.StatusForbidden)
		return
	}
	if r.Method == http.MethodPut {
		s.receive(w, r, key, terms)
		return
	}
	w.Header().Set("Content-Type", terms.Get("type"))
	if disposition := terms.Get("disposition"); disposition != "" {
		w.Header().Set("Content-Disposition", disposition)
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	http.ServeFile(w, r, path)
}

func (s *Store) receive(w http.ResponseWriter, r *http.Request, key string, terms url.Values) {
	if strconv.FormatInt(r.ContentLength, 10) != terms.Get("size") {
		http.Error(w, "This link takes a Content-Length of "+terms.Get("size")+".", http.StatusForbidden)
		return
	}
	// If these fail, the server's own deadlines hold.
	control := http.NewResponseController(w)
	deadline := time.Now().Add(receiveTimeout)
	_ = control.SetReadDeadline(deadline)
	_ = control.SetWriteDeadline(deadline)
	sum := sha256.New()
	err := s.store(key, io.TeeReader(r.Body, sum), func() error {
		if hex.EncodeToString(sum.Sum(nil)) != terms.Get("sha256") {
			return errOtherBytes
		}
		return nil
	})
	if errors.Is(err, errOtherBytes) || errors.Is(err, io.ErrUnexpectedEOF) {
		http.Error(w, "The body does not have the SHA-256 that this link was made for.", http.StatusBadRequest)
	} else if disk.Full(err) {
		http.Error(w, "The gateway's disk is full. Free some space, and try again.", http.StatusInsufficientStorage)
	} else if err != nil {
		http.Error(w, "The gateway could not store the file.", http.StatusInternalServerError)
	}
}
