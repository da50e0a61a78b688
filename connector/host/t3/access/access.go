// Package access finds a T3 Code, starts one where asked, and pairs with it. It owns the
// settings and the token, and speaks only T3's HTTP routes.
package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/jonboulle/clockwork"
)

// renewWithin is how long before its end a token is replaced. A machine may be shut for days.
const renewWithin = 7 * 24 * time.Hour

// ErrNeedsPairing means that a person must supply a pairing token.
var ErrNeedsPairing = errors.New("the connector is not paired with T3 Code")

// Settings says where T3 is and how to pair with it. What is empty is found out.
type Settings struct {
	URL       string `json:"t3BaseUrl,omitempty"`
	BaseDir   string `json:"t3BaseDir,omitempty"`
	Bin       string `json:"t3Bin,omitempty"`
	TokenFile string `json:"t3TokenFile,omitempty"`
	Protocol  int    `json:"t3Protocol,omitempty"`
	// Off leaves T3 alone, even if it is running.
	Off bool `json:"t3Off,omitempty"`
	// Start has the connector start T3 when it is not running.
	Start          bool `json:"t3Start,omitempty"`
	StartTimeoutMS int  `json:"t3StartTimeoutMs,omitempty"`
}

// Pairing is what the connector has learned from T3, and must keep. It holds a secret.
type Pairing struct {
	// T3EnvironmentID names the only T3 that is shown the token.
	T3EnvironmentID  string    `json:"t3EnvironmentId,omitempty"`
	T3AccessToken    string    `json:"t3AccessToken,omitempty"`
	T3TokenExpiresAt time.Time `json:"t3TokenExpiresAt,omitzero"`
}

// Options is how this run reaches T3. Clock and Log are required.
type Options struct {
	Clock clockwork.Clock
	Log   *slog.Logger
	// Token is used instead of pairing, and is not saved.
	Token string
	// PairingToken is a credential from a person, for Reach to spend.
	PairingToken string
	// Trust lets Reach take up another T3 than the one it knew, because a person has just named it.
	Trust bool
	// Pair replaces T3's command as the source of pairing credentials.
	Pair func(context.Context) (string, error)
	// Transport replaces the network between the connector and T3.
	Transport http.RoundTripper
	// Simulated is what is reported until T3 has said so itself.
	Simulated bool
}

func (o Options) pairingCredential(ctx context.Context, settings Settings) (string, error) {
	if o.Pair != nil {
		return o.Pair(ctx)
	}
	return PairingCredential(ctx, settings.Bin, settings.BaseDir)
}

// Access is a T3 that answers, and a token that it accepts.
type Access struct {
	Server     Server
	Descriptor Descriptor
	Grant      Grant
	// Warning says that the token will soon expire and cannot be renewed.
	Warning string
}

// Find locates T3 and asks who it is, sending no secret.
func Find(ctx context.Context, settings Settings) (Access, error) {
	return Options{}.find(ctx, settings)
}

func (o Options) find(ctx context.Context, settings Settings) (found Access, err error) {
	found.Server, err = Locate(settings.BaseDir)
	if settings.URL != "" && found.Server.URL != settings.URL {
		found.Server = Server{URL: settings.URL}
		err = nil
	}
	found.Server.Transport = o.Transport
	if err == nil {
		found.Descriptor, err = found.Server.Describe(ctx)
	}
	return found, err
}

// Reach finds T3 and makes sure of a token, pairing where it must and can. It updates the pairing, but does not save it.
func Reach(ctx context.Context, settings Settings, pairing *Pairing, options Options) (Access, error) {
	found, err := options.find(ctx, settings)
	if err != nil {
		return found, err
	}
	// Only T3's own state file, or a person's new credential, vouches for a T3 that we do not know.
	stranger := pairing.T3EnvironmentID != "" && pairing.T3EnvironmentID != found.Descriptor.EnvironmentID
	if stranger && found.Server.StartedAt.IsZero() && options.PairingToken == "" && !options.Trust {
		return found, fmt.Errorf(
			"%w at %s, which is not the one that it knew. If that is right, run agentctl connect --t3-url %[2]s",
			ErrNeedsPairing,
			found.Server.URL,
		)
	}
	supplied, err := suppliedToken(settings, options)
	if err != nil {
		return found, err
	}
	if stranger {
		pairing.T3AccessToken = ""
		pairing.T3TokenExpiresAt = time.Time{}
	}
	err = ErrNeedsPairing
	if token := cmp.Or(supplied, pairing.T3AccessToken); token != "" {
		found.Grant, err = found.Server.Check(ctx, token)
		if err != nil && !errors.Is(err, ErrUnauthorized) {
			return found, err
		}
	}
	if supplied == "" && (err != nil || options.PairingToken != "" || found.expiresSoon(options.Clock.Now())) {
		err = found.pair(ctx, settings, pairing, options, err == nil)
	} else if err == nil && found.expiresSoon(options.Clock.Now()) {
		found.warn("Supply a new token")
	}
	if err == nil {
		pairing.T3EnvironmentID = found.Descriptor.EnvironmentID
		pairing.T3TokenExpiresAt = found.Grant.ExpiresAt
	}
	return found, err
}

func (a *Access) expiresSoon(now time.Time) bool {
	return !a.Grant.ExpiresAt.IsZero() && a.Grant.ExpiresAt.Sub(now) < renewWithin
}

func (a *Access) warn(remedy string) {
	a.Warning = fmt.Sprintf("The connector's access to T3 Code ends on %s. %s before then.", a.Grant.ExpiresAt.Format(time.DateOnly), remedy)
}

const pairingRemedy = "Make a pairing token in T3 Code, and run agentctl connect --t3-pairing-token TOKEN, or name T3's command with --t3-bin"

// pair gets a new token. While the old one works, a failure is only a warning.
func (a *Access) pair(ctx context.Context, settings Settings, pairing *Pairing, options Options, oldWorks bool) (err error) {
	credential := options.PairingToken
	if credential == "" {
		credential, err = options.pairingCredential(ctx, settings)
	}
	var token string
	if err == nil {
		token, err = a.Server.Exchange(ctx, credential)
	}
	var grant Grant
	if err == nil {
		grant, err = a.Server.Check(ctx, token)
	}
	switch {
	case err == nil:
		a.Grant = grant
		pairing.T3AccessToken = token
	case options.PairingToken != "":
		return fmt.Errorf("the pairing token did not work; each works once, for five minutes: %w", err)
	case oldWorks:
		a.warn(pairingRemedy + ",")
	default:
		return fmt.Errorf("%w: %w. %s", ErrNeedsPairing, err, pairingRemedy)
	}
	return nil
}

func suppliedToken(settings Settings, options Options) (string, error) {
	if settings.TokenFile == "" {
		return options.Token, nil
	}
	data, err := os.ReadFile(settings.TokenFile)
	token := strings.TrimSpace(strings.TrimPrefix(string(data), "\uFEFF"))
	if err == nil && len(strings.Fields(token)) != 1 {
		err = fmt.Errorf("%s must hold one token and nothing else", settings.TokenFile)
	}
	if err != nil {
		return "", fmt.Errorf("cannot read T3's token: %w", err)
	}
	return token, nil
}

// InUse reports whether a connector has paired with T3, or has been told where it is.
func InUse(settings Settings, pairing Pairing) bool {
	return !settings.Off && (settings != Settings{} || pairing.T3EnvironmentID != "")
}

// PastedCredential takes a token as people paste it, alone or inside T3's pairing link.
func PastedCredential(pasted string) string {
	pasted = strings.TrimSpace(pasted)
	if _, after, inLink := strings.Cut(pasted, "token="); inLink {
		pasted, _, _ = strings.Cut(after, "&")
	}
	return pasted
}
