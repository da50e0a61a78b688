package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"agentcontroller/connector/t3"
)

// renewWithin is how long before its end a token is replaced. A laptop may be shut for days.
const renewWithin = 7 * 24 * time.Hour

// ErrNeedsPairing means that a person must supply a pairing token.
var ErrNeedsPairing = errors.New("the connector is not paired with T3 Code")

// Access is a T3 that answers, and a token that it accepts.
type Access struct {
	Server     t3.Server
	Descriptor t3.Descriptor
	Grant      t3.Grant
	// Warning says that the token will soon expire and cannot be renewed.
	Warning string
}

// FindT3 locates T3 and asks who it is, sending no secret.
func FindT3(ctx context.Context, settings T3Settings) (Access, error) {
	return Options{}.findT3(ctx, settings)
}

func (o Options) findT3(ctx context.Context, settings T3Settings) (access Access, err error) {
	access.Server, err = t3.Locate(settings.BaseDir)
	if settings.URL != "" && access.Server.URL != settings.URL {
		access.Server, err = t3.Server{URL: settings.URL}, nil
	}
	if access.Server.Transport = o.T3Transport; err == nil {
		access.Descriptor, err = access.Server.Describe(ctx)
	}
	return access, err
}

// Reach finds T3 and makes sure of a token, pairing where it must and can. It updates the state, but does not save it.
func Reach(ctx context.Context, state *State, options Options) (Access, error) {
	access, err := options.findT3(ctx, state.T3Settings)
	if err != nil {
		return access, err
	}
	// Only T3's own state file, or a person's new credential, vouches for a T3 that we do not know.
	stranger := state.T3EnvironmentID != "" && state.T3EnvironmentID != access.Descriptor.EnvironmentID
	if stranger && access.Server.StartedAt.IsZero() && options.PairingToken == "" && !options.TrustT3 {
		return access, fmt.Errorf("%w at %s, which is not the one that it knew. If that is right, run agentctl connect --t3-url %[2]s", ErrNeedsPairing, access.Server.URL)
	}
	supplied, err := suppliedToken(state.T3Settings, options)
	if err != nil {
		return access, err
	}
	if stranger {
		state.T3AccessToken, state.T3TokenExpiresAt = "", time.Time{}
	}
	err = ErrNeedsPairing
	if token := cmp.Or(supplied, state.T3AccessToken); token != "" {
		if access.Grant, err = access.Server.Check(ctx, token); err != nil && !errors.Is(err, t3.ErrUnauthorized) {
			return access, err
		}
	}
	if supplied == "" && (err != nil || options.PairingToken != "" || access.expiresSoon(options.Clock.Now())) {
		err = access.pair(ctx, state, options, err == nil)
	} else if err == nil && access.expiresSoon(options.Clock.Now()) {
		access.warn("Supply a new token")
	}
	if err == nil {
		state.T3EnvironmentID, state.T3TokenExpiresAt = access.Descriptor.EnvironmentID, access.Grant.ExpiresAt
	}
	return access, err
}

func (a *Access) expiresSoon(now time.Time) bool {
	return !a.Grant.ExpiresAt.IsZero() && a.Grant.ExpiresAt.Sub(now) < renewWithin
}

func (a *Access) warn(remedy string) {
	a.Warning = fmt.Sprintf("The connector's access to T3 Code ends on %s. %s before then.", a.Grant.ExpiresAt.Format(time.DateOnly), remedy)
}

const pairingRemedy = "Make a pairing token in T3 Code, and run agentctl connect --t3-pairing-token TOKEN, or name T3's command with --t3-bin"

// pair gets a new token. While the old one works, a failure is only a warning.
func (a *Access) pair(ctx context.Context, state *State, options Options, oldWorks bool) (err error) {
	credential := options.PairingToken
	if credential == "" {
		credential, err = options.pairingCredential(ctx, state.T3Settings)
	}
	var token string
	if err == nil {
		token, err = a.Server.Exchange(ctx, credential)
	}
	var grant t3.Grant
	if err == nil {
		grant, err = a.Server.Check(ctx, token)
	}
	switch {
	case err == nil:
		a.Grant, state.T3AccessToken = grant, token
	case options.PairingToken != "":
		return fmt.Errorf("the pairing token did not work; each works once, for five minutes: %w", err)
	case oldWorks:
		a.warn(pairingRemedy + ",")
	default:
		return fmt.Errorf("%w: %w. %s", ErrNeedsPairing, err, pairingRemedy)
	}
	return nil
}

func suppliedToken(settings T3Settings, options Options) (string, error) {
	if settings.TokenFile == "" {
		return options.T3Token, nil
	}
	data, err := os.ReadFile(settings.TokenFile)
	token := strings.TrimSpace(strings.TrimPrefix(string(data), byteOrderMark))
	if err == nil && len(strings.Fields(token)) != 1 {
		err = fmt.Errorf("%s must hold one token and nothing else", settings.TokenFile)
	}
	if err != nil {
		return "", fmt.Errorf("cannot read T3's token: %w", err)
	}
	return token, nil
}
