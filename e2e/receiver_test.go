package e2e

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"io"
	"math/big"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

const allowLoopback = "ALLOW_PRIVATE_URLS=1"

// receiver stands in for a push service or a webhook's server.
type receiver struct {
	t   *testing.T
	url string

	mu       sync.Mutex
	statuses []int
	posts    []post
}

type post struct {
	header http.Header
	body   []byte
}

// newReceiver answers with these statuses in turn, and then with 201. A 503 asks for 100 s of peace.
func newReceiver(t *testing.T, statuses ...int) *receiver {
	r := &receiver{t: t, statuses: statuses}
	server := newServer(t, r)
	r.url = server.URL
	return r
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	r.mu.Lock()
	defer r.mu.Unlock()
	status := http.StatusCreated
	if len(r.posts) < len(r.statuses) {
		status = r.statuses[len(r.posts)]
	}
	if r.posts = append(r.posts, post{request.Header, body}); status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "100")
	}
	w.WriteHeader(status)
}

func (r *receiver) received() []post {
	settle(r.t)
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.posts)
}

func (r *receiver) await(count int) []post {
	r.t.Helper()
	until(r.t, "the receiver has its posts", func() bool { return len(r.received()) >= count })
	return r.received()
}

// browser holds a subscription's keys.
type browser struct {
	*receiver
	id   string
	key  *ecdh.PrivateKey
	auth []byte
}

var base64url = base64.RawURLEncoding

func newBrowser(t *testing.T) *browser {
	key, err := ecdh.P256().GenerateKey(rand.Reader)
	require.NoError(t, err)
	return &browser{key: key, auth: []byte(rand.Text()[:16])}
}

func (b *browser) subscription(endpoint string) object {
	keys := object{"p256dh": base64url.EncodeToString(b.key.PublicKey().Bytes()), "auth": base64url.EncodeToString(b.auth)}
	return object{"subscription": object{"endpoint": endpoint, "keys": keys}}
}

// addBrowser subscribes one whose push service answers with these statuses first.
func (c caller) addBrowser(statuses ...int) *browser {
	b := newBrowser(c.t)
	b.receiver = newReceiver(c.t, statuses...)
	b.id = c.post("/v1/push/subscriptions", b.subscription(b.url+"/send/secret-path")).is(201).text("subscription.id")
	return b
}

// addEndedTargets returns the ids of a subscription and a webhook. Both are ended at once, so that nothing is ever sent to them.
func (c caller) addEndedTargets() (subscriptionID, webhookID string) {
	subscriptionID = c.post("/v1/push/subscriptions", newBrowser(c.t).subscription("https://fcm.googleapis.com/unused")).is(201).text("subscription.id")
	c.do(http.MethodDelete, "/v1/push/subscriptions/"+subscriptionID, nil).is(200)
	webhookID = c.post("/v1/webhooks", object{"url": "https://unused.invalid"}).is(201).text("webhook.id")
	c.do(http.MethodDelete, "/v1/webhooks/"+webhookID, nil).is(200)
	return subscriptionID, webhookID
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// decrypt follows RFC 8291, with none of the sender's code.
func (b *browser) decrypt(message post) gjson.Result {
	require.Equal(b.t, "aes128gcm", message.header.Get("Content-Encoding"))
	require.LessOrEqual(b.t, len(message.body), 4096)
	salt, senderKey, sealed := message.body[:16], message.body[21:86], message.body[86:]
	shared := must(b.key.ECDH(must(ecdh.P256().NewPublicKey(senderKey))))
	material := must(hkdf.Key(sha256.New, shared, b.auth, "WebPush: info\x00"+string(b.key.PublicKey().Bytes())+string(senderKey), 32))
	key := must(hkdf.Key(sha256.New, material, salt, "Content-Encoding: aes128gcm\x00", 16))
	nonce := must(hkdf.Key(sha256.New, material, salt, "Content-Encoding: nonce\x00", 12))
	padded, err := must(cipher.NewGCM(must(aes.NewCipher(key)))).Open(nil, nonce, sealed, nil)
	require.NoError(b.t, err)
	plain, last := bytes.CutSuffix(bytes.TrimRight(padded, "\x00"), []byte{2})
	require.True(b.t, last)
	return gjson.ParseBytes(plain)
}

func (b *browser) titles() (titles []string) {
	for _, message := range b.received() {
		titles = append(titles, b.decrypt(message).Get("title").String())
	}
	return titles
}

// claims checks a post's VAPID token against a public key (RFC 8292).
func (b *browser) claims(message post, publicKey string) gjson.Result {
	token, named, _ := strings.Cut(strings.TrimPrefix(message.header.Get("Authorization"), "vapid t="), ", k=")
	require.Equal(b.t, publicKey, named)
	parts := strings.Split(token, ".")
	digest, signature := sha256.Sum256([]byte(parts[0]+"."+parts[1])), must(base64url.DecodeString(parts[2]))
	key := must(ecdsa.ParseUncompressedPublicKey(elliptic.P256(), must(base64url.DecodeString(publicKey))))
	require.True(b.t, ecdsa.Verify(key, digest[:], new(big.Int).SetBytes(signature[:32]), new(big.Int).SetBytes(signature[32:])))
	return gjson.ParseBytes(must(base64url.DecodeString(parts[1])))
}

// outcomes sums up the deliveries at a path, oldest first, each as its status and reason.
func (c caller) outcomes(path string) (outcomes []string) {
	for _, delivery := range c.get(path).is(200).get("deliveries").Array() {
		outcomes = append(outcomes, strings.TrimSpace(delivery.Get("status").String()+" "+delivery.Get("reason").String()))
	}
	return outcomes
}

func (c caller) awaitOutcomes(path string, want ...string) {
	c.t.Helper()
	var got []string
	defer func() { require.Equal(c.t, want, got) }()
	until(c.t, "the deliveries are made", func() bool {
		got = c.outcomes(path)
		return slices.Equal(got, want)
	})
}

func (c caller) awaitPushes(want ...string) {
	c.t.Helper()
	c.awaitOutcomes("/v1/push/deliveries", want...)
}
