package identity

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/jonboulle/clockwork"

	"agentcontroller/shared/settings"
)

type clerk struct {
	settings settings.SignIn
	keys     keyRing
}

func newClerk(s settings.SignIn, clock clockwork.Clock) *clerk {
	c := &clerk{settings: s}
	c.keys.fetch = func(ctx context.Context, into any) error { return c.get(ctx, "its keys", "/v1/jwks", into) }
	c.keys.clock = clock
	return c
}

func (c *clerk) get(ctx context.Context, what, path string, into any) error {
	return getJSON(ctx, what, string(c.settings.ClerkAPIURL)+path, c.settings.ClerkSecretKey, into)
}

func (c *clerk) Issuer() string { return "clerk:" + c.settings.ClerkHost() }

// Verify needs no check of the issuer: the secret key fetches the keys of one instance alone.
func (c *clerk) Verify(ctx context.Context, jwt string, origins []string) (Person, error) {
	var claims struct {
		Party   string `json:"azp"`
		Session string `json:"sid"`
		Status  string `json:"sts"`
	}
	token, err := c.keys.verify(ctx, jwt, &claims)
	if len(c.settings.ClerkParties) > 0 {
		origins = c.settings.ClerkParties
	} else if claims.Party == "" {
		origins = []string{""} // only a browser's token names an origin
	}
	switch {
	case err != nil:
		return Person{}, err
	// The same keys sign the tokens that Clerk's templates make for other services.
	case claims.Session == "" || claims.Status == "pending":
		return Person{}, refuse("it is not of a finished Clerk sign-in")
	case !slices.ContainsFunc(origins, func(origin string) bool { return strings.EqualFold(strings.TrimRight(origin, "/"), claims.Party) }):
		return Person{}, refuse("it was issued to another party")
	}
	return Person{Subject: token.Subject, IssuedAt: token.IssuedAt}, nil
}

// Describe takes the primary address if that is verified, and else the first that is.
func (c *clerk) Describe(ctx context.Context, person Person) (Person, error) {
	var user struct {
		FirstName string `json:"first_name"`
		LastName  string `json:"last_name"`
		PrimaryID string `json:"primary_email_address_id"`
		Addresses []struct {
			ID           string
			Address      string `json:"email_address"`
			Verification struct{ Status string }
		} `json:"email_addresses"`
	}
	err := c.get(ctx, "a profile", "/v1/users/"+url.PathEscape(person.Subject), &user)
	for _, address := range user.Addresses {
		if address.Verification.Status == "verified" && (person.Email == "" || address.ID == user.PrimaryID) {
			person.Email = cleanEmail(address.Address)
		}
	}
	person.Name = strings.TrimSpace(user.FirstName + " " + user.LastName)
	return person, err
}
