package simdevice

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"agentcontroller/shared/model/device"
)

// The reference firmware's limits.
const (
	timeout      = 1200 * time.Millisecond
	maxEventLine = 768
)

const eventsPath = "/v1/device/events"

// answer is a reply as firmware has it. With none the status is 0, and a body that was thrown away is nil.
type answer struct {
	status int
	body   []byte
}

func (a answer) read(into any) bool { return a.status/100 == 2 && json.Unmarshal(a.body, into) == nil }

func (a answer) String() string {
	var refusal struct{ Error struct{ Message string } }
	_ = json.Unmarshal(a.body, &refusal) // the status alone will do
	return strings.TrimSpace(fmt.Sprint(a.status, " ", refusal.Error.Message))
}

// open sends a request on a connection of its own, which follows no redirect. Connecting and reading have the timeout each.
func (u *unit) open(ctx context.Context, method, target, version string, body []byte) (*http.Response, net.Conn, error) {
	connecting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	dial := new(net.Dialer).DialContext
	port := "80"
	if u.Gateway.Scheme == "https" {
		dial = (&tls.Dialer{Config: &tls.Config{RootCAs: u.Roots}}).DialContext
		port = "443"
	}
	if u.Gateway.Port() != "" {
		port = u.Gateway.Port()
	}
	conn, err := dial(connecting, "tcp", net.JoinHostPort(u.Gateway.Hostname(), port))
	if err != nil {
		return nil, nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	// Written by hand, since net/http speaks no HTTP/1.0.
	request := bytes.NewBufferString(fmt.Sprintf("%s %s%s %s\r\nHost: %s\r\n", method, u.Gateway.EscapedPath(), target, version, u.Gateway.Host))
	header := http.Header{
		"x-device-id": {u.ID}, "x-device-secret": {u.Secret}, "Connection": {"close"},
		"Content-Type": {"application/json"}, "Content-Length": {strconv.Itoa(len(body))},
	}
	if err := errors.Join(header.Write(request), conn.SetDeadline(time.Now().Add(timeout))); err != nil {
		return nil, nil, err
	}
	if _, err := conn.Write(append(append(request.Bytes(), "\r\n"...), body...)); err != nil {
		return nil, nil, err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	return response, conn, err
}

// call makes one request, and notes how it went.
func (u *unit) call(run context.Context, method, path string, query url.Values, body any) answer {
	ctx, hangUp := context.WithCancel(run)
	defer hangUp()
	var sent []byte
	if body != nil {
		sent, _ = json.Marshal(body) // maps of text and numbers
	}
	began := time.Now()
	got := answer{}
	response, _, err := u.open(ctx, method, strings.TrimSuffix(path+"?"+query.Encode(), "?"), "HTTP/1.1", sent) //nolint:bodyclose // hangUp does
	if err == nil {
		got.body, err = io.ReadAll(io.LimitReader(response.Body, device.MaxReplyBytes+1))
	}
	route := method + " " + path
	got.status = u.note(run, route, response, err, began)
	if got.status == http.StatusTooManyRequests {
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // firmware waits a second at least
		u.pausedUntil = time.Now().Add(time.Duration(max(seconds, 1)) * time.Second)
	}
	switch {
	case len(got.body) > device.MaxReplyBytes:
		u.choked("reply_too_long", route, fmt.Sprintf("It has over %d bytes, and was thrown away.", device.MaxReplyBytes))
		got.body = nil
	case got.status/100 == 2 && !json.Valid(got.body):
		u.choked("not_json", route, "The reply cannot be read.")
	case got.status == http.StatusUnauthorized:
		u.choked("refused", route, got.String())
		u.revoked.Store(true)
	}
	return got
}

// note records an exchange, unless the end of the run cut it off, and returns its status.
func (u *unit) note(run context.Context, route string, response *http.Response, err error, began time.Time) (status int) {
	switch failure, _ := errors.AsType[net.Error](err); {
	case err != nil && run.Err() != nil:
		return 0
	case failure != nil && failure.Timeout():
		u.choked("timeout", route, fmt.Sprintf("No answer within %s.", timeout))
	case err != nil:
		u.choked("unreachable", route, err.Error())
	case response.StatusCode/100 == 3:
		u.choked("redirect", route, "It leads to "+response.Header.Get("Location"))
	case response.StatusCode/100 == 5:
		u.choked("server_error", route, response.Status)
	}
	if err == nil {
		status = response.StatusCode
	}
	u.called(route, status, time.Since(began))
	return status
}

// listen reads the event stream until it ends, and returns its status.
func (u *unit) listen(run context.Context) int {
	ctx, hangUp := context.WithCancel(run)
	defer hangUp()
	began := time.Now()
	route := "GET " + eventsPath
	response, conn, err := u.open(ctx, http.MethodGet, eventsPath, "HTTP/1.0", nil) //nolint:bodyclose // hangUp does
	if status := u.note(run, route, response, err, began); status != http.StatusOK || conn.SetDeadline(time.Time{}) != nil {
		return status
	}
	if len(response.TransferEncoding) > 0 {
		u.choked("chunked_events", route, "Firmware reads raw bytes, so chunk framing can corrupt an event.")
	}
	name := ""
	lines := bufio.NewReader(response.Body)
	for {
		line, _, err := lines.ReadLine()
		field, value, _ := strings.Cut(string(line), ":")
		switch {
		case err != nil:
			return http.StatusOK
		case len(line) > maxEventLine:
			u.choked("event_too_long", route, fmt.Sprintf("%s has a line of over %d bytes, and was ignored.", name, maxEventLine))
		case field == "event":
			name = strings.TrimSpace(value)
		case field == "data":
			u.hear(name, value)
		}
	}
}
