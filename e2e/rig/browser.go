package rig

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
	"math/big"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// Browser holds a subscription's keys.
type Browser struct {
	*Receiver
	t    *testing.T
	id   string
	key  *ecdh.PrivateKey
	auth []byte
}

var base64url = base64.RawURLEncoding

func NewBrowser(t *testing.T) *Browser {
	key, err := ecdh.P256().GenerateKey(rand.Reader)
	require.NoError(t, err)
	return &Browser{t: t, key: key, auth: []byte(rand.Text()[:16])}
}

func (b *Browser) Subscription(endpoint string) Object {
	keys := Object{"p256dh": base64url.EncodeToString(b.key.PublicKey().Bytes()), "auth": base64url.EncodeToString(b.auth)}
	return Object{"subscription": Object{"endpoint": endpoint, "keys": keys}}
}

// AddBrowser subscribes one whose push service answers with these statuses first.
func (c Caller) AddBrowser(statuses ...int) *Browser {
	b := NewBrowser(c.T)
	b.Receiver = NewReceiver(c.T, statuses...)
	b.id = c.Post("/v1/push/subscriptions", b.Subscription(b.URL+"/send/secret-path")).Is(201).Text("subscription.id")
	return b
}

// ShowText renews a browser's subscription with its owner's choice.
func (c Caller) ShowText(b *Browser, show bool) Reply {
	renewal := b.Subscription(b.URL + "/send/secret-path")
	renewal["showText"] = show
	return c.Post("/v1/push/subscriptions", renewal)
}

// Nth waits for a push, counting from 1, and decrypts it.
func (b *Browser) Nth(n int) gjson.Result { return b.Decrypt(b.Await(n)[n-1]) }

// Decrypt follows RFC 8291, with none of the sender's code.
func (b *Browser) Decrypt(message Post) gjson.Result {
	require.Equal(b.t, "aes128gcm", message.Header.Get("Content-Encoding"))
	require.LessOrEqual(b.t, len(message.Body), 4096)
	salt := message.Body[:16]
	senderKey := message.Body[21:86]
	sealed := message.Body[86:]
	shared := Must(b.key.ECDH(Must(ecdh.P256().NewPublicKey(senderKey))))
	material := Must(hkdf.Key(sha256.New, shared, b.auth, "WebPush: info\x00"+string(b.key.PublicKey().Bytes())+string(senderKey), 32))
	key := Must(hkdf.Key(sha256.New, material, salt, "Content-Encoding: aes128gcm\x00", 16))
	nonce := Must(hkdf.Key(sha256.New, material, salt, "Content-Encoding: nonce\x00", 12))
	padded, err := Must(cipher.NewGCM(Must(aes.NewCipher(key)))).Open(nil, nonce, sealed, nil)
	require.NoError(b.t, err)
	plain, last := bytes.CutSuffix(bytes.TrimRight(padded, "\x00"), []byte{2})
	require.True(b.t, last)
	return gjson.ParseBytes(plain)
}

func (b *Browser) Titles() (titles []string) {
	for _, message := range b.Received() {
		titles = append(titles, b.Decrypt(message).Get("title").String())
	}
	return titles
}

// Claims checks a post's VAPID token against a public key (RFC 8292).
func (b *Browser) Claims(message Post, publicKey string) gjson.Result {
	token, named, _ := strings.Cut(strings.TrimPrefix(message.Header.Get("Authorization"), "vapid t="), ", k=")
	require.Equal(b.t, publicKey, named)
	parts := strings.Split(token, ".")
	digest := sha256.Sum256([]byte(parts[0] + "." + parts[1]))
	signature := Must(base64url.DecodeString(parts[2]))
	key := Must(ecdsa.ParseUncompressedPublicKey(elliptic.P256(), Must(base64url.DecodeString(publicKey))))
	require.True(b.t, ecdsa.Verify(key, digest[:], new(big.Int).SetBytes(signature[:32]), new(big.Int).SetBytes(signature[32:])))
	return gjson.ParseBytes(Must(base64url.DecodeString(parts[1])))
}
