package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"agentcontroller/shared/protocol"
)

const (
	// DefaultStartTimeout is how long a T3 that we start has to answer.
	DefaultStartTimeout = time.Minute
	startPoll           = 250 * time.Millisecond
)

// StartPort returns the port for a T3 that we start, or an error if its address is not one that we could serve.
func (s Settings) StartPort() (string, error) {
	if s.URL == "" {
		return "", nil
	}
	address, err := url.Parse(s.URL)
	if err != nil || address.Scheme != "http" || address.Port() == "" || (address.Hostname() != "127.0.0.1" && address.Hostname() != "localhost") {
		return "", fmt.Errorf("--start-t3 starts T3 Code only at http://127.0.0.1:PORT, not at %s. Use --t3-port, or --no-start-t3", s.URL)
	}
	return address.Port(), nil
}

// Start starts T3, if the settings ask for that and none is running, and waits
// until it answers. The function that it returns stops only what this call started.
func Start(ctx context.Context, settings Settings, options Options) (stop func(), err error) {
	if !settings.Start || !absent(ctx, settings) {
		return nil, nil
	}
	port, err := settings.StartPort()
	var process *Process
	if err == nil {
		process, err = Launch(settings.Bin, settings.BaseDir, port)
	}
	if err == nil {
		err = awaitStart(ctx, settings, process, options)
	}
	if err != nil {
		return nil, fmt.Errorf("T3 Code is not running, and could not be started: %w", err)
	}
	options.Log.Info("Started T3 Code.")
	return func() { process.Stop() }, nil
}

// absent is false for a live T3 at another port too, since two must not share a base folder.
func absent(ctx context.Context, settings Settings) bool {
	if located, _ := Locate(settings.BaseDir); !located.StartedAt.IsZero() {
		return false
	}
	_, err := Find(ctx, settings)
	if err == nil {
		return false
	}
	health, _ := Diagnose(err)
	return health == protocol.HealthStopped
}

// awaitStart stops the process if it does not answer.
func awaitStart(ctx context.Context, settings Settings, process *Process, options Options) error {
	limit := cmp.Or(time.Duration(settings.StartTimeoutMS)*time.Millisecond, DefaultStartTimeout)
	deadline := options.Clock.NewTimer(limit)
	poll := options.Clock.NewTicker(startPoll)
	defer deadline.Stop()
	defer poll.Stop()
	for {
		select {
		case <-poll.Chan():
			if _, err := Find(ctx, settings); err == nil {
				return nil
			}
		case <-process.Exited():
			return fmt.Errorf("it ended with %s. To see why, run %s", process.Stop(), process.Command)
		case <-deadline.Chan():
			process.Stop()
			return fmt.Errorf("it did not answer within %s. Allow longer with --t3-start-timeout-ms", limit)
		case <-ctx.Done():
			process.Stop()
			return errors.New("the connector is stopping")
		}
	}
}
