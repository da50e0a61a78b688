package rig

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/infra/openapi"
	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/device"
)

// Object is a JSON body.
type Object = map[string]any

// Caller is someone with a credential. Every reply that it gets is checked against the OpenAPI document.
type Caller struct {
	T       *testing.T
	URL     string
	ID      string
	Headers map[string]string
}

type Reply struct {
	T      *testing.T
	Status int
	Header http.Header
	Body   string
}

func (r Reply) Get(path string) gjson.Result { return gjson.Get(r.Body, path) }
func (r Reply) Text(path string) string      { return r.Get(path).String() }

func (r Reply) Texts(path string) (texts []string) {
	for _, item := range r.Get(path).Array() {
		texts = append(texts, item.String())
	}
	return texts
}

// Is requires one of these statuses.
func (r Reply) Is(statuses ...int) Reply {
	r.T.Helper()
	require.Contains(r.T, statuses, r.Status, "%.2000s", r.Body)
	return r
}

// Fails requires an error with this status and code.
func (r Reply) Fails(status int, code string) Reply {
	r.T.Helper()
	require.Equal(r.T, code, r.Is(status).Text("error.code"), "%.2000s", r.Body)
	return r
}

func (c Caller) With(name, value string) Caller {
	headers := map[string]string{}
	maps.Copy(headers, c.Headers)
	c.Headers = headers
	headers[name] = value
	return c
}

func (c Caller) Bearer(token string) Caller { return c.With("Authorization", "Bearer "+token) }

// Try sends a body: text as it is, anything else as JSON.
func (c Caller) Try(method, path string, body any) (Reply, error) {
	text, isText := body.(string)
	if !isText && body != nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			return Reply{}, err
		}
		text = string(encoded)
	}
	request, err := http.NewRequest(method, c.URL+path, strings.NewReader(text))
	if err != nil {
		return Reply{}, err
	}
	for name, value := range c.Headers {
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	response, err := HTTPClient.Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	var data []byte
	if response.Header.Get("Content-Type") != httpapi.StreamType { // which has no end
		data, err = io.ReadAll(response.Body)
	}
	got := Reply{T: c.T, Status: response.StatusCode, Header: response.Header, Body: string(data)}
	if err == nil && strings.HasPrefix(got.Header.Get("Content-Type"), "application/json") {
		c.check(request, got)
	}
	return got, err
}

var HTTPClient = &http.Client{Timeout: Patience, Transport: bothNetworks{&http.Transport{DisableKeepAlives: true}}}

func (c Caller) Do(method, path string, body any) Reply {
	c.T.Helper()
	got, err := c.Try(method, path, body)
	require.NoError(c.T, err)
	return got
}

func (c Caller) Get(path string) Reply            { return c.Do(http.MethodGet, path, nil) }
func (c Caller) Post(path string, body any) Reply { return c.Do(http.MethodPost, path, body) }

var DocumentedRoutes = sync.OnceValues(func() (httpapi.Router[*huma.Operation], huma.Registry) {
	doc := openapi.Document()
	router := httpapi.NewRouter[*huma.Operation]()
	for _, item := range doc.Paths {
		for _, op := range []*huma.Operation{item.Get, item.Post, item.Put, item.Patch, item.Delete} {
			if op != nil {
				router.Add(op.Method+" "+op.Path, op)
			}
		}
	}
	return router, doc.Components.Schemas
})

func (c Caller) check(request *http.Request, got Reply) {
	assert.True(c.T, utf8.ValidString(got.Body))
	if strings.HasPrefix(request.URL.Path, "/v1/device/") {
		assert.LessOrEqual(c.T, len(got.Body), device.MaxReplyBytes, "firmware drops a longer reply")
	}
	router, registry := DocumentedRoutes()
	op, found := router.Find(request)
	if !found {
		return
	}
	response := op.Responses["default"]
	if got.Status < http.StatusBadRequest {
		response = op.Responses[strconv.Itoa(got.Status)]
	}
	var value any
	if assert.NotNil(c.T, response, "%s does not declare %d", op.OperationID, got.Status) && assert.NoError(c.T, json.Unmarshal([]byte(got.Body), &value)) {
		var result huma.ValidateResult
		huma.Validate(registry, response.Content["application/json"].Schema, huma.NewPathBuffer(nil, 0), huma.ModeReadFromServer, value, &result)
		assert.Empty(c.T, result.Errors, "%s differs from the OpenAPI document: %v", op.OperationID, result.Errors)
	}
}

// SignUp makes an account, and returns its owner with every scope.
func (c Caller) SignUp(name string) Caller {
	made := c.Post("/v1/users/dev", Object{"userId": name}).Is(201)
	c.ID = made.Text("user.id")
	return c.Bearer(made.Text("apiToken.secret"))
}

// Scoped returns the same owner with a weaker token.
func (c Caller) Scoped(scopes ...string) Caller {
	made := c.Post("/v1/tokens", Object{"scopes": scopes}).Is(201)
	c.ID = made.Text("token.id")
	return c.Bearer(made.Text("secret"))
}

// AddDevice registers a device, whose config points at a thread if one is given.
func (c Caller) AddDevice(profile, environmentID, threadID string) Caller {
	made := c.Post("/v1/devices", Object{"label": "Desk", "profile": profile}).Is(201)
	id := made.Text("device.id")
	c.Do(http.MethodPut, "/v1/devices/"+id+"/config", Object{"environmentId": environmentID, "threadId": threadID}).Is(200)
	return Caller{T: c.T, URL: c.URL, ID: id}.With("x-device-id", id).With("x-device-secret", made.Text("secret"))
}

func (c Caller) ConnectCode(environmentID string) string {
	return c.Post("/v1/t3/connect-sessions", Object{"label": "Laptop", "environmentId": environmentID}).Is(201).Text("code")
}

func (c Caller) Command(id string) Reply { return c.Get("/v1/commands/" + id).Is(200) }
func (c Caller) Status(id string) string { return c.Command(id).Text("command.status") }

// AwaitStatus returns the command once it has this status, and fails if it ends with another.
func (c Caller) AwaitStatus(id, want string) (got Reply) {
	c.T.Helper()
	Until(c.T, "the command is "+want, func() bool {
		got = c.Command(id)
		status := got.Text("command.status")
		require.True(c.T, status == want || status == "queued" || status == "dispatched", "want %s: %.2000s", want, got.Body)
		return status == want
	})
	return got
}

func (c Caller) Environment(id string) gjson.Result {
	return c.Get("/v1/t3/environments").Is(200).Get(`environments.#(id=="` + id + `")`)
}

// Intend posts an intent from a device, with a new clientRequestId unless the rest names one.
func (c Caller) Intend(intent Object, rest ...Object) Reply {
	return c.Post("/v1/device/intents", IntentRequest(intent, rest...))
}

// Submit is Intend for an intent that must be accepted. It returns the command's id.
func (c Caller) Submit(intent Object, rest ...Object) string {
	c.T.Helper()
	return c.Intend(intent, rest...).Is(200, 202).Text("command.id")
}

func IntentRequest(intent Object, rest ...Object) Object {
	body := Object{"clientRequestId": rand.Text(), "intent": intent}
	for _, fields := range rest {
		maps.Copy(body, fields)
	}
	return body
}

func Prompt(text string) Object           { return Object{"type": "agent_prompt", "text": text} }
func Shell(command string) Object         { return Object{"type": "shell_input", "command": command} }
func SessionControl(action string) Object { return Object{"type": "session_control", "action": action} }

func Decision(requestID, decision string) Object {
	return Object{"type": "approval_response", "requestId": requestID, "decision": decision}
}

// Patiently lets a command wait for a laptop while a test moves the clock.
var Patiently = Object{"deliverWithinSeconds": 86400}

// Together runs calls at the same moment.
func Together(count int, call func(i int) Reply) []Reply {
	replies := make([]Reply, count)
	start := make(chan struct{})
	var calls sync.WaitGroup
	for i := range replies {
		calls.Go(func() {
			<-start
			replies[i] = call(i)
		})
	}
	close(start)
	calls.Wait()
	return replies
}

func (c Caller) Put(path string, body any) Reply { return c.Do(http.MethodPut, path, body) }

func (c Caller) Remove(path string) Reply { return c.Do(http.MethodDelete, path, nil) }

func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// CallerAt calls a whole address with no credential.
func CallerAt(t *testing.T, address string) Caller { return Caller{T: t, URL: address} }
