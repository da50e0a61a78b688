package hosting

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/jonboulle/clockwork"

	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/shared/app"
	"agentcontroller/shared/app/wiring"
	"agentcontroller/shared/settings"
)

// Storage says where a gateway's data is.
type Storage struct{ DataDir, Platform string }

// NewBase reads the settings from the environment.
func NewBase() (wiring.Base, error) {
	loaded, err := settings.Load(os.Environ())
	return wiring.Base{Settings: loaded, Clock: clockwork.NewRealClock(), Log: cli.NewLog()}, err
}

// Open wires a gateway on the data. It serves nothing.
func (s *Storage) Open(ctx context.Context) (gateway *app.App, release func() error, err error) {
	base, err := NewBase()
	if err != nil {
		return nil, nil, err
	}
	switch strings.ToLower(strings.TrimSpace(s.Platform)) {
	case "embedded":
		return wiring.Embedded(ctx, base, s.DataDir)
	case "aws":
		gateway, err = wiring.AWS(ctx, base)
		return gateway, func() error { return nil }, err
	default:
		return nil, nil, cli.Misuse("--platform must be embedded or aws")
	}
}

// MustExist keeps a mistyped --data from making an empty gateway.
func (s *Storage) MustExist() error {
	if _, err := os.Stat(s.DataDir); err != nil && s.Platform == "embedded" {
		return fmt.Errorf("there is no data folder at %s. Name it with --data", s.DataDir)
	}
	return nil
}

// OpenIdle opens data for which no server has answered.
func (s *Storage) OpenIdle(ctx context.Context) (*app.App, func() error, error) {
	gateway, release, err := s.Open(ctx)
	if errors.Is(err, wiring.ErrInUse) {
		err = fmt.Errorf("a server has %s open, but does not answer. Try again in a moment", s.DataDir)
	}
	return gateway, release, err
}
