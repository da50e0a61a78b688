package simulation

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

type object = map[string]any

// client is someone with a credential, who acts for an account.
type client struct {
	account *account
	role    string
	headers map[string]string
}

type reply struct {
	status int
	body   string
	gjson.Result
}

func (r reply) ok() bool { return r.status >= 200 && r.status < 300 }

func (r reply) commandID() string {
	return cmp.Or(r.Get("command.id").Str, r.Get("error.details.command.id").Str)
}

// try sends a request once. Its status is 0 when no reply came.
func (c client) try(route string, body any) reply {
	a := c.account
	method, path, _ := strings.Cut(route, " ")
	encoded, _ := json.Marshal(body) // stories give plain values
	if body == nil {
		encoded = nil
	}
	ctx, cancel := context.WithTimeout(a.life, 30*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, "https://gateway.test"+path, bytes.NewReader(encoded))
	if err != nil {
		a.t.Error(err)
		return reply{}
	}
	for name, value := range c.headers {
		request.Header.Set(name, value)
	}
	response, err := a.front(a.name+"'s "+c.role, request)
	if err != nil {
		return reply{}
	}
	text, _ := io.ReadAll(response.Body) // it is in memory
	if a.receives(string(text)); method != http.MethodGet {
		a.trace("request", "%s's %s: %s %.150s => %d %s", a.name, c.role, route, encoded, response.StatusCode, text)
	}
	return reply{response.StatusCode, string(text), gjson.ParseBytes(text)}
}

// send repeats a request, as our clients do, until the gateway itself has answered it.
func (c client) send(route string, body any) reply {
	for {
		got := c.try(route, body)
		passing := got.status == 0 || got.status == http.StatusTooManyRequests || (got.status >= 500 && !got.Get("error.details.command").Exists())
		if !passing || !c.account.sleep(2*time.Second) {
			return got
		}
	}
}

// must is for when no fault strikes.
func (c client) must(route string, body any) reply {
	got := c.try(route, body)
	if !got.ok() {
		c.account.t.Errorf("%s: %d %s", route, got.status, got.Raw)
	}
	return got
}

func (c client) bearer(role, token string) client {
	return client{c.account, role, map[string]string{"Authorization": "Bearer " + token}}
}
