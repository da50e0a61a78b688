// Package engine turns speech and pictures into text, through whatever the operator has set up.
package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentcontroller/shared/clients/outbound"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/settings"
)

const (
	openAI        = "https://api.openai.com/v1"
	maxReplyBytes = 1 << 20
	maxQuoted     = 300
)

// client may reach private addresses, since these URLs are the operator's. A redirect would take the file elsewhere.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// endpoint is a URL that answers a post with JSON. Its settings start with prefix.
type endpoint struct{ url, key, prefix string }

// openAIEndpoint takes a base URL too, since that is what compatible servers tell people to set.
func openAIEndpoint(address settings.URL, path, key, prefix string) endpoint {
	e := endpoint{url: cmp.Or(string(address), openAI), key: key, prefix: prefix}
	if strings.HasSuffix(e.url, "/v1") {
		e.url += path
	}
	return e
}

func (e endpoint) isOpenAI() bool { return strings.HasPrefix(e.url, openAI) }

func (e endpoint) missingKey() string {
	if e.key != "" || !e.isOpenAI() {
		return ""
	}
	return fmt.Sprintf("OpenAI needs a key. Set %[1]sAPI_KEY on the gateway, or point %[1]sURL at another server.", e.prefix)
}

func fail(cause string, retry bool, format string, args ...any) *media.Failure {
	return &media.Failure{Reason: fmt.Sprintf(format, args...), Cause: cause, Retry: retry}
}

func quote(text string) string {
	line, _ := clip.Line(strings.ToValidUTF8(text, ""), maxQuoted)
	return line
}

// post returns a *media.Failure for whatever goes wrong on the other side.
func (e endpoint) post(ctx context.Context, contentType string, body []byte, now time.Time) (gjson.Result, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return gjson.Result{}, err
	}
	request.Header.Set("Content-Type", contentType)
	if e.key != "" {
		request.Header.Set("Authorization", "Bearer "+e.key)
	}
	response, err := client.Do(request) //nolint:bodyclose // AnswerOf closes it
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		// The inner error leaves out the URL, which may hold a key.
		return gjson.Result{}, fail(media.Configuration, true, "The provider cannot be reached (%v). Check that it runs, and %sURL.", wrapped.Err, e.prefix)
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	answer := outbound.AnswerOf(response, now)
	reply := gjson.ParseBytes(text)
	switch {
	case answer.Status/100 != 2:
		return reply, e.refusal(answer, string(text))
	case err != nil || !gjson.ValidBytes(text) || !reply.IsObject():
		return reply, fail(media.Provider, true, "The provider's answer is not whole JSON. Check %sURL.", e.prefix)
	case reply.Get("error").String() != "": // whisper.cpp fails with 200
		return reply, fail(media.Provider, false, "The provider says: %s", e.complaint(string(text)))
	}
	return reply, nil
}

func (e endpoint) refusal(answer outbound.Answer, body string) *media.Failure {
	failure := fail(media.Provider, false, "The provider answered %d: %s", answer.Status, cmp.Or(e.complaint(body), http.StatusText(answer.Status)))
	switch status := answer.Status; {
	case status == http.StatusUnauthorized, status == http.StatusForbidden, gjson.Get(body, "error.code").String() == "insufficient_quota":
		failure.Cause = media.Configuration
		failure.Reason = failure.Reason + " (Check " + e.prefix + "API_KEY.)"
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed, status/100 == 3:
		failure.Cause = media.Configuration
		failure.Reason = failure.Reason + " (Check " + e.prefix + "URL and " + e.prefix + "MODEL.)"
	case slices.Contains([]int{408, 425, 429, 500, 502, 503, 504, 522, 524}, status):
		failure.Retry = true
		failure.RetryAfter = answer.RetryAfter
	}
	return failure
}

// complaint finds the message in an error of OpenAI's, whisper.cpp's or a Python server's.
func (e endpoint) complaint(body string) string {
	for _, field := range gjson.GetMany(body, "error.message", "error", "detail") {
		if field.Type == gjson.String {
			body = field.String()
			break
		}
	}
	if e.key != "" {
		body = strings.ReplaceAll(body, e.key, "[key]")
	}
	return quote(body)
}

// within runs a call, and names the setting to raise when that is too slow.
func within[T any](ctx context.Context, limit time.Duration, setting string, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	result, err := call(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fail(media.Provider, true, "The provider did not answer within %s (%s).", limit, setting)
	}
	return result, err
}
