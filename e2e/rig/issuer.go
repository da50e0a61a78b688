package rig

import (
	"maps"
	"net/http"
	"sync"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"
	"github.com/stretchr/testify/require"
)

// Issuer is oauth2-proxy's OpenID Connect provider.
type Issuer struct {
	*mockoidc.MockOIDC
	// mu covers the provider, which has no lock of its own.
	mu      sync.Mutex
	Down    bool
	Fetches int
	// ProfileStatus, if set, is all that its userinfo answers.
	ProfileStatus int
}

func NewIssuer(t *testing.T) *Issuer {
	i := &Issuer{MockOIDC: Must(mockoidc.NewServer(nil))}
	require.NoError(t, i.AddMiddleware(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			i.mu.Lock()
			defer i.mu.Unlock()
			if i.Down {
				panic(http.ErrAbortHandler)
			}
			if r.URL.Path == mockoidc.UserinfoEndpoint && i.ProfileStatus != 0 {
				w.WriteHeader(i.ProfileStatus)
				return
			}
			if r.URL.Path == mockoidc.JWKSEndpoint {
				i.Fetches++
			}
			next.ServeHTTP(w, r)
		})
	}))
	require.NoError(t, i.Start(Listen(t), nil))
	t.Cleanup(func() { _ = i.Server.Close() })
	return i
}

func (i *Issuer) Change(do func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	do()
}

func (i *Issuer) Settings(more ...string) []string {
	return append([]string{"OIDC_ISSUER=" + i.Issuer() + "/", "OIDC_CLIENT_ID=" + i.ClientID, "OIDC_CLIENT_SECRET=" + i.ClientSecret}, more...)
}

func (i *Issuer) Claims(w *World, subject string, rest ...Object) jwt.MapClaims {
	now := w.Clock.Now().Unix()
	claims := jwt.MapClaims{
		"iss":            i.Issuer(),
		"aud":            i.ClientID,
		"sub":            subject,
		"iat":            now,
		"exp":            now + 7200,
		"email":          subject + "@example.com",
		"email_verified": true,
	}
	for _, fields := range rest {
		maps.Copy(claims, fields)
	}
	return claims
}

// Holder has a JWT that the issuer's present key has signed.
func (i *Issuer) Holder(w *World, subject string, rest ...Object) (c Caller) {
	i.Change(func() { c = w.Nobody.Bearer(Must(i.Keypair.SignJWT(i.Claims(w, subject, rest...)))) })
	return c
}

func (c Caller) AccountID() string { return c.Get("/v1/session").Is(200).Text("user.id") }
