package environment

import (
	"cmp"
	"crypto/hmac"
	"time"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/wire"
)

// rotationLife is how long both of a connector's secrets work.
const rotationLife = 10 * time.Minute

// Rotation is a connector's latest change of secret.
type Rotation struct {
	ID        string `json:"id"`
	SessionID string `json:"sessionId"`
	// Salt and the connector's resume key, which is not kept, make the new secret.
	Salt         string    `json:"salt"`
	SecretHash   string    `json:"secretHash"`
	SecretPrefix string    `json:"secretPrefix"`
	StartedAt    wire.Time `json:"startedAt"`
	ExpiresAt    wire.Time `json:"expiresAt"`
	CompletedAt  wire.Time `json:"completedAt"`
}

// Pending reports whether the new secret works, and has not yet replaced the old.
func (r Rotation) Pending(now wire.Time) bool {
	return r.ID != "" && r.CompletedAt.IsZero() && !r.ExpiresAt.Reached(now)
}

func (r Rotation) secret(resumeKey string) string { return ident.Derive(r.Salt, resumeKey) }

// Repeat returns the new secret again, to the request that began the rotation.
func (r Rotation) Repeat(sessionID, resumeKey string, now wire.Time) (secret string, same bool) {
	secret = r.secret(resumeKey)
	return secret, r.Pending(now) && r.SessionID == sessionID && ident.Matches(secret, r.SecretHash)
}

// Accepts reports whether the secret with this hash is the connector's, or is about to be.
func (c Connector) Accepts(hash string, now wire.Time) bool {
	current := hmac.Equal([]byte(hash), []byte(c.SecretHash))
	next := hmac.Equal([]byte(hash), []byte(c.Rotation.SecretHash))
	return current || (next && c.Rotation.Pending(now))
}

// BeginRotation adds a second secret, in place of any that was pending, and returns it.
func (c Connector) BeginRotation(sessionID, resumeKey string, now wire.Time) (Connector, string) {
	r := Rotation{ID: ident.New("crt"), SessionID: sessionID, Salt: ident.Secret(), StartedAt: now, ExpiresAt: now.Plus(rotationLife)}
	secret := r.secret(cmp.Or(resumeKey, ident.Secret()))
	r.SecretHash = ident.Hash(secret)
	r.SecretPrefix = secret[:secretPrefixLength]
	c.Rotation = r
	c.UpdatedAt = now
	return c, secret
}

// CompleteRotation drops the old secret. The link moves to a generation that no
// ticket has, so that no socket opened with the old secret is, or can become, the link.
func (c Connector) CompleteRotation(env Environment, now wire.Time) (Connector, Environment) {
	c.SecretHash = c.Rotation.SecretHash
	c.SecretPrefix = c.Rotation.SecretPrefix
	c.CredentialVersion++
	c.Rotation.CompletedAt = now
	c.UpdatedAt = now
	env.Link = c.link(env)
	if env.Link.ConnectionID != "" {
		env, _ = env.Disconnect(env.Link.ConnectionID, "credential_rotated", now)
	}
	env.LastGeneration++
	env.Link.Generation = env.LastGeneration
	env.FirstGeneration = env.LastGeneration
	return c, env
}
