package settings

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// The values of AUTH_PROVIDER.
const (
	// NoProvider leaves only the tokens and links that the gateway issues.
	NoProvider = "dev"
	Clerk      = "clerk"
	OIDC       = "oidc"
)

// SignIn is the settings of the identity provider. Every HTTP function reads them.
type SignIn struct {
	AuthProvider  string `env:"AUTH_PROVIDER" doc:"clerk, oidc, or dev for none. By default it is the one whose settings are given."`
	AllowedEmails Emails `env:"ALLOWED_EMAILS" doc:"Who may sign up through the provider: addresses, @domains, or * for anyone. Nobody by default."`
	OperatorEmail string `env:"OPERATOR_EMAIL" doc:"The address that signs in to the operator's own account, user_dev."`

	ClerkSecretKey      string `env:"CLERK_SECRET_KEY" doc:"Clerk's secret key, for its signing keys and its users' addresses."`
	ClerkPublishableKey string `env:"CLERK_PUBLISHABLE_KEY" doc:"Clerk's publishable key, for the console's sign-in."`
	ClerkParties        List   `env:"CLERK_AUTHORIZED_PARTIES" doc:"The origins whose Clerk tokens are taken. The gateway's own by default."`
	ClerkAPIURL         URL    `env:"CLERK_API_URL" envDefault:"https://api.clerk.com" doc:"Clerk's backend API."`

	OIDCIssuer       string `env:"OIDC_ISSUER" doc:"The address of an OpenID Connect issuer."`
	OIDCClientID     string `env:"OIDC_CLIENT_ID" doc:"The gateway's client id there."`
	OIDCClientSecret string `env:"OIDC_CLIENT_SECRET" doc:"Its secret, unless it is a public client."`
	OIDCAudiences    List   `env:"OIDC_AUDIENCES" doc:"Audiences that a bearer JWT may have, besides the client id."`
	OIDCParties      List   `env:"OIDC_AUTHORIZED_PARTIES" doc:"Clients that a bearer JWT may name in azp, besides the gateway's."`
}

// Billing is the settings of plans. Every function that makes a record or a command reads BILLING_ENFORCED.
type Billing struct {
	BillingEnforced      Switch `env:"BILLING_ENFORCED" doc:"Holds each account to its plan."`
	BillingWebhookSecret string `env:"BILLING_WEBHOOK_SECRET" doc:"Signs calls of POST /v1/billing/webhook, which is off without it."`
	BillingCheckoutURL   Link   `env:"BILLING_CHECKOUT_URL" doc:"Where the plan page sends an owner to pay, with userId and tier added to its query."`
}

// Alerts is the thresholds of an account's alerts.
type Alerts struct {
	AlertFailureRatio     float64 `env:"ALERT_COMMAND_FAILURE_RATIO" envDefault:"0.1" doc:"Share of failed commands above which an alert is raised."`
	AlertMinCommands      uint    `env:"ALERT_MIN_COMMANDS" envDefault:"5" doc:"Settled commands needed before that share counts."`
	AlertAckMedianMS      uint    `env:"ALERT_ACK_MEDIAN_MS" envDefault:"2000" doc:"Median time to acknowledge a command above which an alert is raised."`
	AlertAckP95MS         uint    `env:"ALERT_ACK_P95_MS" envDefault:"5000" doc:"The same for the 95th percentile."`
	AlertDispatchMedianMS uint    `env:"ALERT_DISPATCH_MEDIAN_MS" envDefault:"10000" doc:"The same for the median time to dispatch."`
}

// settleSignIn names the provider, and refuses settings with which nobody could sign in.
func (s *SignIn) settleSignIn() error {
	s.AuthProvider = strings.ToLower(s.AuthProvider)
	s.OperatorEmail = strings.ToLower(s.OperatorEmail)
	switch {
	case s.AuthProvider != "":
	case s.ClerkSecretKey != "" && s.OIDCIssuer != "":
		return errors.New("both CLERK_SECRET_KEY and OIDC_ISSUER are set: choose one with AUTH_PROVIDER")
	case s.ClerkSecretKey != "":
		s.AuthProvider = Clerk
	case s.OIDCIssuer != "":
		s.AuthProvider = OIDC
	default:
		s.AuthProvider = NoProvider
	}
	switch s.AuthProvider {
	case NoProvider:
	case Clerk:
		if s.ClerkSecretKey == "" {
			return errors.New("AUTH_PROVIDER=clerk needs the setting CLERK_SECRET_KEY")
		}
		if s.ClerkPublishableKey != "" && s.ClerkHost() == "" {
			return errors.New("the setting CLERK_PUBLISHABLE_KEY is not one of Clerk's: copy the key that starts with pk_live_ or pk_test_")
		}
	case OIDC:
		if s.OIDCClientID == "" || !keptPrivate(s.OIDCIssuer) {
			return errors.New("signing in with OIDC needs the settings OIDC_CLIENT_ID, and OIDC_ISSUER as an https:// address")
		}
	default:
		return fmt.Errorf("the setting AUTH_PROVIDER is %q, and must be clerk, oidc or dev", s.AuthProvider)
	}
	return nil
}

// keptPrivate is true of an address whose answers nobody on the way can forge.
func keptPrivate(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return false
	}
	addr, _ := netip.ParseAddr(parsed.Hostname())
	return parsed.Scheme == "https" || (parsed.Scheme == "http" && (addr.IsLoopback() || parsed.Hostname() == "localhost"))
}

// ClerkHost is the host of Clerk's frontend API, which the publishable key encodes.
func (s SignIn) ClerkHost() string {
	parts := strings.SplitN(s.ClerkPublishableKey, "_", 3)
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(parts[len(parts)-1], "="))
	host, whole := strings.CutSuffix(string(decoded), "$")
	if err != nil || !whole || parts[0] != "pk" || strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789.:-") != "" {
		return ""
	}
	return host
}

// List is a setting whose items are parted by commas or spaces.
type List []string

// UnmarshalText splits the list.
func (l *List) UnmarshalText(text []byte) error {
	*l = strings.Fields(strings.ReplaceAll(string(text), ",", " "))
	return nil
}

// Emails lists addresses, domains as @example.com, or * for all.
type Emails []string

// UnmarshalText takes any case, and *@example.com for a domain.
func (e *Emails) UnmarshalText(text []byte) error {
	for item := range strings.FieldsSeq(strings.ReplaceAll(strings.ToLower(string(text)), ",", " ")) {
		if strings.HasPrefix(item, "*@") {
			item = item[1:]
		}
		if item != "*" && (strings.Count(item, "@") != 1 || strings.HasSuffix(item, "@") || strings.Contains(item, "*")) {
			return fmt.Errorf("%q is not an address, an @domain or *", item)
		}
		*e = append(*e, item)
	}
	return nil
}

// Admit reports whether the list covers an address in lower case.
func (e Emails) Admit(address string) bool {
	at := strings.LastIndex(address, "@")
	return at > 0 && (slices.Contains(e, "*") || slices.Contains(e, address) || slices.Contains(e, address[at:]))
}

// Link is an HTTP address that is kept as it was given.
type Link string

// UnmarshalText checks the address.
func (l *Link) UnmarshalText(text []byte) error {
	*l = Link(text)
	return new(URL).UnmarshalText(text)
}
