package identity

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"github.com/jonboulle/clockwork"
)

const (
	// keysFresh is how long a key that the provider has withdrawn still counts, and keysKept the same while it is down.
	keysFresh = 5 * time.Minute
	keysKept  = time.Hour
	// refetchPause follows a fetch that did not help, so that forged tokens cannot make us flood the provider.
	refetchPause = 3 * time.Second
)

// algorithms are those of public keys: neither none, nor one whose key is a shared secret.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

// keyRing caches a provider's keys. The library's own never forgets a key, and reports an outage as a bad signature.
type keyRing struct {
	fetch func(ctx context.Context, into any) error
	clock clockwork.Clock
	known atomic.Pointer[fetchedKeys]

	fetching    sync.Mutex
	pausedUntil time.Time
	lastError   error
}

type fetchedKeys struct {
	keys []jose.JSONWebKey
	// freshUntil also moves on after a failed fetch, so that an outage slows few requests.
	freshUntil, keptUntil time.Time
}

func (f *fetchedKeys) signed(token *jose.JSONWebSignature, now time.Time) bool {
	id := token.Signatures[0].Header.KeyID
	return f != nil && now.Before(f.keptUntil) && slices.ContainsFunc(f.keys, func(key jose.JSONWebKey) bool {
		if id != "" && key.KeyID != id {
			return false
		}
		_, err := token.Verify(key)
		return err == nil
	})
}

func (r *keyRing) check(ctx context.Context, token *jose.JSONWebSignature) error {
	seen := r.known.Load()
	if now := r.clock.Now(); seen.signed(token, now) && now.Before(seen.freshUntil) {
		return nil
	}
	r.fetching.Lock()
	defer r.fetching.Unlock()
	fetch := r.known.Load() == seen && !r.clock.Now().Before(r.pausedUntil)
	if fetch {
		r.lastError = r.refresh(ctx)
	}
	if r.known.Load().signed(token, r.clock.Now()) {
		return nil
	}
	if fetch {
		r.pausedUntil = r.clock.Now().Add(refetchPause)
	}
	if r.lastError != nil {
		return r.lastError
	}
	return refuse("none of the provider's keys signed it")
}

func (r *keyRing) refresh(ctx context.Context) error {
	var set struct{ Keys []json.RawMessage }
	err := r.fetch(ctx, &set)
	now := r.clock.Now()
	next := fetchedKeys{freshUntil: now.Add(keysFresh), keptUntil: now.Add(keysKept)}
	if last := r.known.Load(); err != nil && last != nil {
		next.keys = last.keys
		next.keptUntil = last.keptUntil
	}
	for _, text := range set.Keys {
		// A key of a kind that we do not know must not spoil the others.
		var key jose.JSONWebKey
		if key.UnmarshalJSON(text) == nil && key.IsPublic() && key.Use != "enc" {
			next.keys = append(next.keys, key)
		}
	}
	r.known.Store(&next)
	return err
}

// checked is the payload of a token whose signature is good.
type checked []byte

func (c checked) VerifySignature(context.Context, string) ([]byte, error) { return c, nil }

// verify checks a token's signature, times and subject. The caller checks who issued it, and for whom.
func (r *keyRing) verify(ctx context.Context, jwt string, claims any) (*oidc.IDToken, error) {
	signed, err := jose.ParseSignedCompact(jwt, algorithms)
	if err != nil {
		return nil, refuse("it is not a JWT that is signed with a private key")
	}
	if err := r.check(ctx, signed); err != nil {
		return nil, err
	}
	token, err := oidc.NewVerifier("", checked(signed.UnsafePayloadWithoutVerification()), &oidc.Config{
		SkipIssuerCheck: true, SkipClientIDCheck: true, Now: r.clock.Now, SupportedSigningAlgs: []string{signed.Signatures[0].Header.Algorithm},
	}).Verify(ctx, jwt)
	switch {
	case err != nil:
		return nil, refuse("it has expired, is not valid yet, or has malformed claims")
	case token.Subject == "" || token.Claims(claims) != nil:
		return nil, refuse("it names no subject, or has malformed claims")
	}
	return token, nil
}
