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
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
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
	// warned is set once the user has been told that the gateway's disk is full.
	warned bool
}

func (c *client) addFlags(command *cobra.Command) {
	command.Flags().StringVar(&c.Server, "server", "", "the gateway's address (default AGENT_CONTROLLER_SERVER, that of agentctl login, or the one on this machine)")
	command.Flags().StringVar(&c.Token, "token", "", "an API token (default AGENT_CONTROLLER_TOKEN)")
	command.Flags().BoolVar(&c.allowHTTP, "allow-http", false, "permit plain HTTP to a private address")
}

// resolve fills in what the flags left out. A saved token goes only to its own gateway.
func (c *client) resolve() error {
	if err := c.findServer("--server"); err != nil {
		return err
	}
	c.scheme = "Bearer"
	c.Token = strings.TrimSpace(cmp.Or(c.Token, os.Getenv("AGENT_CONTROLLER_TOKEN")))
	for _, saved := range savedLogins() {
		if c.Token == "" && saved.Server == c.Server {
			c.Token = saved.Token
		}
	}
	if c.Token == "" {
		return misuse("%s needs --token, or first: agentctl login %[1]s", c.Server)
	}
	return nil
}

// findServer checks the address that was given under this name, or takes a saved one.
func (c *client) findServer(name string) (err error) {
	c.Server = cmp.Or(c.Server, os.Getenv("AGENT_CONTROLLER_SERVER"))
	if c.Server == "" {
		for _, saved := range savedLogins() {
			c.Server = saved.Server
			return nil
		}
		return errors.New("no gateway has run on this machine. Start one with agentctl up, or reach another with agentctl login URL")
	}
	c.Server, err = cleanURL(name, c.Server)
	if err == nil {
		c.Server, err = checkServer(c.Server, c.allowHTTP)
	}
	return err
}

// advise adds the way to a better token to a refusal of this one.
func (c *client) advise(refusal *fault.Error) {
	saved, _ := readLogin(userLoginPath()) // without one, the token is another's
	switch scope := fmt.Sprint(refusal.Details["requiredScope"]); {
	case refusal.Code == "insufficient_scope":
		wanted := "read,send"
		if !slices.Contains(account.CLIScopes(), account.Scope(scope)) {
			wanted += "," + scope
		}
		refusal.Message = fmt.Sprintf("this token lacks the %s scope. Get one that has it with: agentctl login --scopes %s", scope, wanted)
	case refusal.Code == "invalid_token" && c.Token == saved.Token:
		refusal.Message = fmt.Sprintf("%s no longer takes your login. Run agentctl login again, or agentctl logout", c.Server)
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
	if c.Token != "" {
		request.Header.Set("Authorization", c.scheme+" "+c.Token)
	}
	request.Header.Set("Prefer", "respond-async")
	response, err := (&http.Client{Timeout: 30 * time.Second}).Do(request)
	if err != nil {
		return time.Second, fmt.Errorf("cannot reach the gateway at %s; is it running? (%w)", c.Server, errors.Unwrap(err))
	}
	defer response.Body.Close()
	c.reached = true
	if response.Header.Get(httpapi.DiskFullHeader) != "" && !c.warned {
		c.warned = true
		note("The gateway's disk is full, so what it shows may be out of date. Free some space there.")
	}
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
	c.advise(envelope.Error)
	return pause, envelope.Error
}
