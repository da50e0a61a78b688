package connector

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"time"

	"agentcontroller/connector/link"
)

const rotationRetry = 5 * time.Second

// ErrNoRotation means that there was nothing to resume.
var ErrNoRotation = errors.New("no rotation is under way")

// Rotation is a change of secret that has not finished. Each step is saved before the gateway hears of it.
type Rotation struct {
	Code string `json:"code"`
	// ResumeKey makes the gateway repeat an answer that was lost.
	ResumeKey string `json:"resumeKey"`
	// Secret is empty until the gateway has answered.
	Secret      string `json:"secret,omitempty"`
	SecretEntry string `json:"secretKeychainEntry,omitempty"`
}

// abandoned ends a rotation that can never finish. The old secret stays.
type abandoned struct{ error }

// Rotate replaces the connector's secret, or with no code finishes an attempt
// that was cut short. At every moment the folder holds a secret that works.
func (f Folder) Rotate(ctx context.Context, code string) error {
	return f.locked(ctx, func() error {
		state, err := f.Load()
		switch {
		case err != nil:
			return err
		case state.Secret == "":
			return ErrNotEnrolled
		case code == "" && state.Rotation == Rotation{}:
			return ErrNoRotation
		case code == "" || code == state.Rotation.Code:
			return f.advanceRotation(ctx, &state)
		case state.Rotation.Secret != "":
			// That secret may be the only one that works by now.
			if err := f.advanceRotation(ctx, &state); err != nil && !errors.As(err, new(abandoned)) {
				return err
			}
		}
		state.Rotation = Rotation{Code: code, ResumeKey: rand.Text()}
		if err := f.write(state); err != nil {
			return err
		}
		return f.advanceRotation(ctx, &state)
	})
}

func (f Folder) advanceRotation(ctx context.Context, state *State) error {
	err := f.switchSecret(ctx, state)
	switch {
	case errors.Is(err, link.ErrRevoked):
		return err
	case err != nil && !errors.As(err, new(abandoned)):
		return fmt.Errorf("the rotation is not finished: %w. Run agentctl rotate, with no code, to resume it", err)
	}
	state.Rotation = Rotation{}
	if err := f.write(*state); err != nil {
		return err
	}
	return err
}

func (f Folder) switchSecret(ctx context.Context, state *State) error {
	if state.Rotation.Secret == "" {
		secret, err := state.NextSecret(ctx, state.Rotation.Code, state.Rotation.ResumeKey)
		if refusedForGood(err) {
			return abandoned{fmt.Errorf("the secret was not changed: %w", err)}
		} else if err != nil {
			return err
		}
		state.Rotation.Secret = secret
		if err := f.write(*state); err != nil {
			return err
		}
	}
	err := state.nextClient().Prove(ctx)
	if err == nil {
		state.Secret = state.Rotation.Secret
	}
	// The new secret is given up only once the old one is seen to work.
	if errors.Is(err, link.ErrRevoked) {
		err = state.CheckCredential(ctx)
		if err == nil {
			return abandoned{errors.New("the rotation was not finished within 10 minutes, and the old secret stays. Start again with a new code")}
		}
	}
	return err
}

// refusedForGood goes by the code, which tells the gateway's own word from that of a proxy in between.
func refusedForGood(err error) bool {
	refusal, ok := errors.AsType[*link.GatewayError](err)
	return ok && refusal.Code != "" && refusal.Status < http.StatusInternalServerError && refusal.Status != http.StatusTooManyRequests
}

func (s State) nextClient() link.Client {
	s.Secret = s.Rotation.Secret
	return s.Client
}

// WithWorkingSecret calls the gateway with the secret, and during a rotation with the next one if that fails.
func (s State) WithWorkingSecret(ctx context.Context, call func(link.Client, context.Context) error) error {
	err := call(s.Client, ctx)
	if err != nil && s.Rotation.Secret != "" {
		return call(s.nextClient(), ctx)
	}
	return err
}

// runLink runs the link, and runs it again when it was a rotation that ended it.
func (o Options) runLink(ctx context.Context, relay *link.Link, client link.Client, handler link.Handler) error {
	for {
		ending := relay.Run(ctx, handler)
		if !errors.Is(ending, link.ErrRevoked) && !errors.Is(ending, link.ErrSuperseded) {
			return ending
		}
		saved, err := o.awaitSettledClient(ctx, handler)
		if err != nil {
			return err
		}
		if saved.ConnectorID != client.ConnectorID || saved.Secret == client.Secret {
			return ending
		}
		handler.LinkChanged(errors.New("its secret has been rotated"))
		client = saved
		relay.SetSecret(client.Secret)
	}
}

// awaitSettledClient returns the folder's credential, once any rotation that has a secret has ended.
func (o Options) awaitSettledClient(ctx context.Context, handler link.Handler) (link.Client, error) {
	for {
		state, err := o.Folder.Load()
		if err == nil && state.Rotation.Secret == "" {
			return state.Client, nil
		}
		if err == nil {
			err = o.Folder.Rotate(ctx, "")
		}
		switch {
		case err == nil, errors.Is(err, ErrNoRotation), errors.As(err, new(abandoned)):
			continue
		case errors.Is(err, link.ErrRevoked):
			return link.Client{}, err
		}
		handler.LinkChanged(err)
		select {
		case <-o.Clock.After(rotationRetry):
		case <-ctx.Done():
			return link.Client{}, ctx.Err()
		}
	}
}
