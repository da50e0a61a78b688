// Package identity asks an identity provider who someone is: Clerk, or any OpenID Connect issuer.
package identity

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/jonboulle/clockwork"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/settings"
)

const (
	callTimeout   = 5 * time.Second
	maxReplyBytes = 1 << 20
)

// Provider vouches for people. Its errors are faults.
type Provider interface {
	// Issuer names it in the identities that are stored.
	Issuer() string
	// Verify checks a JWT. origins are the gateway's own addresses.
	Verify(ctx context.Context, jwt string, origins []string) (Person, error)
	// Describe fills in the address and name, which may take a call.
	Describe(ctx context.Context, person Person) (Person, error)
}

// Person is who a good token is about.
type Person struct {
	Subject  string
	IssuedAt time.Time
	// Email is in lower case, and empty unless the provider has verified it.
	Email, Name string
	// Unasked is the outage that kept Describe from learning the address. Someone who is known needs none.
	Unasked error

	// accessToken lets Describe ask an OIDC issuer for more.
	accessToken string
}

// New returns nil when the settings name no provider. It calls nobody yet.
func New(s settings.SignIn, clock clockwork.Clock) Provider {
	switch s.AuthProvider {
	case settings.Clerk:
		return newClerk(s, clock)
	case settings.OIDC:
		return newOIDC(s, clock)
	default:
		return nil
	}
}

// The operator chose these addresses, so they may be private.
var client = &http.Client{Timeout: callTimeout}

func refuse(cause string) error {
	return fault.New(fault.Unauthenticated, "invalid_token", "This token is not valid here: %s.", cause)
}

// outage is not a 401, which would make a client forget a good credential.
func outage(cause string) error {
	return fault.New(
		fault.Unavailable,
		"provider_unavailable",
		"The identity provider cannot be asked: %s. Try again in a moment; sessions and API tokens still work.",
		cause,
	)
}

// refusedCall is an outage that asking again will not end.
type refusedCall struct{ error }

func (r refusedCall) Unwrap() error { return r.error }

func getJSON(ctx context.Context, what, address, bearer string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return outage("it gives no usable address for " + what)
	}
	if bearer != "" {
		request.Header.Set("Authorization", "Bearer "+bearer)
	}
	response, err := client.Do(request)
	if err != nil {
		return outage("it did not answer when asked for " + what)
	}
	defer response.Body.Close()
	if status := response.StatusCode; status != http.StatusOK {
		err := outage(fmt.Sprintf("it answered %d when asked for %s", status, what))
		if status < http.StatusInternalServerError && status != http.StatusTooManyRequests {
			return refusedCall{err}
		}
		return err
	}
	if json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes)).Decode(into) != nil {
		return outage("it sent something else than " + what)
	}
	return nil
}

// cleanEmail lowers only A to Z: Unicode's rules would turn a stranger's Kelvin sign into someone else's k.
func cleanEmail(address string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, strings.TrimSpace(address))
}
