package e2e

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

type object = map[string]any

// caller is someone with a credential. Every reply that it gets is checked against the OpenAPI document.
type caller struct {
	t       *testing.T
	url     string
	id      string
	headers map[string]string
}

type reply struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

func (r reply) get(path string) gjson.Result { return gjson.Get(r.body, path) }
func (r reply) text(path string) string      { return r.get(path).String() }

func (r reply) texts(path string) (texts []string) {
	for _, item := range r.get(path).Array() {
		texts = append(texts, item.String())
	}
	return texts
}

// is requires one of these statuses.
func (r reply) is(statuses ...int) reply {
	r.t.Helper()
	require.Contains(r.t, statuses, r.status, "%.2000s", r.body)
	return r
}

// fails requires an error with this status and code.
func (r reply) fails(status int, code string) reply {
	r.t.Helper()
	require.Equal(r.t, code, r.is(status).text("error.code"), "%.2000s", r.body)
	return r
}

func (c caller) with(name, value string) caller {
	headers := map[string]string{}
	maps.Copy(headers, c.headers)
	headers[name], c.headers = value, headers
	return c
}

func (c caller) bearer(token string) caller { return c.with("Authorization", "Bearer "+token) }

// try sends a body: text as it is, anything else as JSON.
func (c caller) try(method, path string, body any) (reply, error) {
	text, isText := body.(string)
	if !isText && body != nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			return reply{}, err
		}
		text = string(encoded)
	}
	request, err := http.NewRequest(method, c.url+path, strings.NewReader(text))
	if err != nil {
		return reply{}, err
	}
	for name, value := range c.headers {
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	response, err := httpClient.Do(request)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	var data []byte
	if response.Header.Get("Content-Type") != httpapi.StreamType { // which has no end
		data, err = io.ReadAll(response.Body)
	}
	got := reply{t: c.t, status: response.StatusCode, header: response.Header, body: string(data)}
	if err == nil && strings.HasPrefix(got.header.Get("Content-Type"), "application/json") {
		c.check(request, got)
	}
	return got, err
}

var httpClient = &http.Client{Timeout: patience, Transport: bothNetworks{&http.Transport{DisableKeepAlives: true}}}

func (c caller) do(method, path string, body any) reply {
	c.t.Helper()
	got, err := c.try(method, path, body)
	require.NoError(c.t, err)
	return got
}

func (c caller) get(path string) reply            { return c.do(http.MethodGet, path, nil) }
func (c caller) post(path string, body any) reply { return c.do(http.MethodPost, path, body) }

var documented = sync.OnceValues(func() (httpapi.Router[*huma.Operation], huma.Registry) {
	doc, router := openapi.Document(), httpapi.NewRouter[*huma.Operation]()
	for _, item := range doc.Paths {
		for _, op := range []*huma.Operation{item.Get, item.Post, item.Put, item.Patch, item.Delete} {
			if op != nil {
				router.Add(op.Method+" "+op.Path, op)
			}
		}
	}
	return router, doc.Components.Schemas
})

func (c caller) check(request *http.Request, got reply) {
	assert.True(c.t, utf8.ValidString(got.body))
	if strings.HasPrefix(request.URL.Path, "/v1/device/") {
		assert.LessOrEqual(c.t, len(got.body), device.MaxReplyBytes, "firmware drops a longer reply")
	}
	router, registry := documented()
	op, found := router.Find(request)
	if !found {
		return
	}
	response := op.Responses["default"]
	if got.status < http.StatusBadRequest {
		response = op.Responses[strconv.Itoa(got.status)]
	}
	var value any
	if assert.NotNil(c.t, response, "%s does not declare %d", op.OperationID, got.status) && assert.NoError(c.t, json.Unmarshal([]byte(got.body), &value)) {
		var result huma.ValidateResult
		huma.Validate(registry, response.Content["application/json"].Schema, huma.NewPathBuffer(nil, 0), huma.ModeReadFromServer, value, &result)
		assert.Empty(c.t, result.Errors, "%s differs from the OpenAPI document: %v", op.OperationID, result.Errors)
	}
}

// signUp makes an account, and returns its owner with every scope.
func (c caller) signUp(name string) caller {
	made := c.post("/v1/users/dev", object{"userId": name}).is(201)
	c.id = made.text("user.id")
	return c.bearer(made.text("apiToken.secret"))
}

// scoped returns the same owner with a weaker token.
func (c caller) scoped(scopes ...string) caller {
	made := c.post("/v1/tokens", object{"scopes": scopes}).is(201)
	c.id = made.text("token.id")
	return c.bearer(made.text("secret"))
}

// addDevice registers a device, whose config points at a thread if one is given.
func (c caller) addDevice(profile, environmentID, threadID string) caller {
	made := c.post("/v1/devices", object{"label": "Desk", "profile": profile}).is(201)
	id := made.text("device.id")
	c.do(http.MethodPut, "/v1/devices/"+id+"/config", object{"environmentId": environmentID, "threadId": threadID}).is(200)
	return caller{t: c.t, url: c.url, id: id}.with("x-device-id", id).with("x-device-secret", made.text("secret"))
}

func (c caller) connectCode(environmentID string) string {
	return c.post("/v1/t3/connect-sessions", object{"label": "Laptop", "environmentId": environmentID}).is(201).text("code")
}

func (c caller) command(id string) reply { return c.get("/v1/commands/" + id).is(200) }
func (c caller) status(id string) string { return c.command(id).text("command.status") }

// awaitStatus returns the command once it has this status, and fails if it ends with another.
func (c caller) awaitStatus(id, want string) (got reply) {
	c.t.Helper()
	until(c.t, "the command is "+want, func() bool {
		got = c.command(id)
		status := got.text("command.status")
		require.True(c.t, status == want || status == "queued" || status == "dispatched", "want %s: %.2000s", want, got.body)
		return status == want
	})
	return got
}

func (c caller) environment(id string) gjson.Result {
	return c.get("/v1/t3/environments").is(200).get(`environments.#(id=="` + id + `")`)
}

// intend posts an intent from a device, with a new clientRequestId unless the rest names one.
func (c caller) intend(intent object, rest ...object) reply {
	return c.post("/v1/device/intents", request(intent, rest...))
}

// submit is intend for an intent that must be accepted. It returns the command's id.
func (c caller) submit(intent object, rest ...object) string {
	c.t.Helper()
	return c.intend(intent, rest...).is(200, 202).text("command.id")
}

func request(intent object, rest ...object) object {
	body := object{"clientRequestId": rand.Text(), "intent": intent}
	for _, fields := range rest {
		maps.Copy(body, fields)
	}
	return body
}

func prompt(text string) object    { return object{"type": "agent_prompt", "text": text} }
func shell(command string) object  { return object{"type": "shell_input", "command": command} }
func control(action string) object { return object{"type": "session_control", "action": action} }

func decision(requestID, decision string) object {
	return object{"type": "approval_response", "requestId": requestID, "decision": decision}
}

// patiently lets a command wait for a laptop while a test moves the clock.
var patiently = object{"deliverWithinSeconds": 86400}

// together runs calls at the same moment.
func together(count int, call func(i int) reply) []reply {
	replies, start := make([]reply, count), make(chan struct{})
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
