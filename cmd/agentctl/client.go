package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/wire"
)

const (
	// retryFor rides out a restart of the gateway, or a window of its rate limit.
	retryFor      = 70 * time.Second
	maxReplyBytes = 8 << 20
)

// client calls a gateway's API.
type client struct {
	login
	scheme    string
	allowHTTP bool
	// reached is set by the first answer. Until then, a dead address is reported at once.
	reached bool
}

func (c *client) addFlags(command *cobra.Command) {
	command.Flags().StringVar(&c.Server, "server", "", "the gateway's address (default AGENT_CONTROLLER_SERVER, or the one on this machine)")
	command.Flags().StringVar(&c.Token, "token", "", "an API token (default AGENT_CONTROLLER_TOKEN)")
	command.Flags().BoolVar(&c.allowHTTP, "allow-http", false, "permit plain HTTP to a private address")
}

// resolve fills in what the flags left out. The saved token goes only to the gateway that left it.
func (c *client) resolve() (err error) {
	saved, _ := readLogin(cliLoginPath()) // its absence is explained below
	c.scheme, c.Token = "Bearer", strings.TrimSpace(cmp.Or(c.Token, os.Getenv("AGENT_CONTROLLER_TOKEN")))
	if c.Server = cmp.Or(c.Server, os.Getenv("AGENT_CONTROLLER_SERVER")); c.Server == "" {
		c.Server = saved.Server
	} else if c.Server, err = checkServer(c.Server, c.allowHTTP); err != nil {
		return err
	}
	if c.Server == saved.Server {
		c.Token = cmp.Or(c.Token, saved.Token)
	}
	switch {
	case c.Server == "":
		return errors.New("no gateway has run on this machine. Start one with agentctl up, or pass --server and --token")
	case c.Token == "":
		return misuse("%s needs --token", c.Server)
	default:
		return nil
	}
}

// call makes a request that is safe to repeat, and repeats it while the trouble may pass.
func (c *client) call(ctx context.Context, method, path string, body, reply any) error {
	giveUpAt := time.Now().Add(retryFor)
	for told := false; ; told = true {
		pause, err := c.try(ctx, method, path, body, reply)
		if pause == 0 || !c.reached || time.Now().After(giveUpAt) || ctx.Err() != nil {
			return err
		}
		if !told {
			note("Trying again: %v", err)
		}
		select {
		case <-time.After(min(pause, retryFor)):
		case <-ctx.Done():
		}
	}
}

// try makes one attempt. A pause above zero says that another is worth making after it.
func (c *client) try(ctx context.Context, method, path string, body, reply any) (pause time.Duration, err error) {
	var encoded []byte
	if body != nil {
		if encoded, err = wire.Encode(body); err != nil {
			return 0, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.Server+path, bytes.NewReader(encoded))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Authorization", c.scheme+" "+c.Token)
	request.Header.Set("Prefer", "respond-async")
	response, err := (&http.Client{Timeout: 30 * time.Second}).Do(request)
	if err != nil {
		return time.Second, fmt.Errorf("cannot reach the gateway at %s; is it running? (%w)", c.Server, errors.Unwrap(err))
	}
	defer response.Body.Close()
	c.reached = true
	decoder := json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes))
	if response.StatusCode < http.StatusMultipleChoices {
		if err := decoder.Decode(reply); err != nil {
			return time.Second, fmt.Errorf("cannot read the gateway's answer: %w", err)
		}
		return 0, nil
	}
	envelope := httpapi.Envelope{Error: &fault.Error{Message: "the gateway answered " + response.Status}}
	_ = decoder.Decode(&envelope) // a proxy's page leaves only the status
	// An error that names a command is that command's final word.
	_, settled := envelope.Error.Details["command"]
	if !settled && (response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= http.StatusInternalServerError) {
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		pause = time.Duration(max(seconds, 1)) * time.Second
	}
	return pause, envelope.Error
}
