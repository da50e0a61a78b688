package environment

import (
	"cmp"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/wire"
)

// Enrolment lets a connector's first secret be given again, though only its hash is kept.
type Enrolment struct {
	SessionID string `json:"sessionId"`
	// Salt and the connector's resume key, which is not kept, make the secret.
	Salt string `json:"salt"`
}

// Enrol gives a new connector a secret that the same session and resume key make again.
func (c Connector) Enrol(sessionID, resumeKey string) (Connector, string) {
	c.Enrolment = Enrolment{SessionID: sessionID, Salt: ident.Secret()}
	secret := ident.Derive(c.Enrolment.Salt, cmp.Or(resumeKey, ident.Secret()))
	c.SecretHash = ident.Hash(secret)
	c.SecretPrefix = secret[:secretPrefixLength]
	return c, secret
}

// RepeatEnrolment returns the first secret again, to the request that enrolled, for as long as a code lasts.
func (c Connector) RepeatEnrolment(sessionID, resumeKey string, now wire.Time) (secret string, same bool) {
	if c.Enrolment.SessionID != sessionID || c.Revoked() || now.Since(c.CreatedAt) >= codeLife {
		return "", false
	}
	secret = ident.Derive(c.Enrolment.Salt, resumeKey)
	return secret, ident.Matches(secret, c.SecretHash)
}
