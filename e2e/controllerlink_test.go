package e2e

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/rig"
)

func unplugged(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// rewriting changes the bodies of the replies under a path.
func rewriting(prefix string, change func(body []byte) []byte) meddler {
	return func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if !strings.HasPrefix(r.URL.Path, prefix) || r.Header.Get("Upgrade") != "" {
			pass.ServeHTTP(w, r)
			return
		}
		genuine := httptest.NewRecorder()
		pass.ServeHTTP(genuine, r)
		maps.Copy(w.Header(), genuine.Header())
		w.Header().Del("Content-Length")
		w.WriteHeader(genuine.Code)
		_, _ = w.Write(change(genuine.Body.Bytes()))
	}
}

// replacing lets the gateway act, and then answers in its place.
func replacing(answer http.HandlerFunc) meddler {
	return func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		pass.ServeHTTP(httptest.NewRecorder(), r)
		answer(w, r)
	}
}

// fromTheSend begins to meddle at a send, lest a read in the background take the screen before the press.
func fromTheSend(meddle meddler) meddler {
	var begun atomic.Bool
	return func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if r.URL.Path == "/v1/device/intents" {
			begun.Store(true)
		}
		if begun.Load() {
			meddle(w, r, pass)
		} else {
			pass.ServeHTTP(w, r)
		}
	}
}

// answeringAt answers in the gateway's place under a path.
func answeringAt(prefix string, answer http.Handler) meddler {
	return func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if strings.HasPrefix(r.URL.Path, prefix) {
			pass = answer
		}
		pass.ServeHTTP(w, r)
	}
}

func TestABadReplyDoesAControllerNoHarm(t *testing.T) {
	r := newWorkbench(t)
	c := r.addController(paperBoard)
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	var want []string
	for name, spoil := range map[string]meddler{
		"oversized":   rewriting("/", func(body []byte) []byte { return append(body, bytes.Repeat([]byte(" "), 100_000)...) }),
		"cut off":     rig.CutOff,
		"half":        rewriting("/", func(body []byte) []byte { return body[:len(body)/2] }),
		"nested":      replacing(rig.Answering(200, strings.Repeat(`{"a":`, 1000)+"1"+strings.Repeat("}", 1000))),
		"crowded":     replacing(rig.Answering(200, `{"a":[`+strings.Repeat("0,", 4000)+`0]}`)),
		"binary":      replacing(rig.Answering(200, "{\x00\xff\xfe}")),
		"wrong types": rewriting("/", func(body []byte) []byte { return regexp.MustCompile(`:"[^"\\]*"`).ReplaceAll(body, []byte(`:[-1e99]`)) }),
		"portal":      replacing(rig.Answering(401, "<html>Sign in to the Wi-Fi</html>")),
		"redirect":    replacing(rig.Answering(307, "", "Location", elsewhere.URL)),
	} {
		want = append(want, "ECHO "+name)
		c.configure(object{"defaultPrompt": "ECHO " + name})
		c.does("choose Actions", "choose Carry on", "expect ECHO "+name)
		r.interfere(fromTheSend(spoil))
		c.does("choose Send", "expect One send is not confirmed", "sleep 20")
		r.interfere(nil)
		c.does("sleep 80", "expect Completed ECHO "+name)
		c.runsUntil("the send is confirmed", func() bool { return c.stored("journal") == "" })
		assert.Equal(t, want, r.prompts())
	}
	assert.Len(t, r.owner.Get("/v1/commands").Texts("commands"), len(want))
}

func TestAPressThatCouldNotBeSentDoesNotActLater(t *testing.T) {
	r := newWorkbench(t)
	c := r.addController(paperBoard)
	c.does("choose Actions", "choose Carry on")
	r.interfere(fromTheSend(unplugged))
	c.does("choose Send", "expect No gateway", "sleep 301")
	r.heard()
	c.does("choose Try again", "expect No gateway")
	assert.Contains(t, r.heard(), "POST /v1/device/heartbeat")
	r.interfere(nil)
	c.does("sleep 80", "expect may or may not")
	assert.Empty(t, r.owner.Get("/v1/commands").Is(200).Texts("commands"), "a prompt is stored before it is sent")
	assert.Empty(t, r.prompts())
}

func TestAnIdleControllerIsQuiet(t *testing.T) {
	t.Parallel()
	for _, socket := range []bool{true, false} {
		t.Run(fmt.Sprint("socket ", socket), func(t *testing.T) {
			r := newWorkbench(t)
			r.interfere(func(w http.ResponseWriter, request *http.Request, pass http.Handler) {
				if !socket && request.Header.Get("Upgrade") != "" {
					panic(http.ErrAbortHandler)
				}
				pass.ServeHTTP(w, request)
			})
			c := r.addController(paperBoard)
			c.does("sleep 120")
			before, _ := c.command("redraws")
			r.heard()
			c.does("sleep 3600")
			after, _ := c.command("redraws")
			requests := r.heard()
			t.Logf("%d requests in an hour", len(requests))
			assert.LessOrEqual(t, len(requests), 120)
			assert.GreaterOrEqual(t, strings.Count(strings.Join(requests, "\n"), "heartbeat"), 3600/90, "it stays present")
			assert.GreaterOrEqual(t, strings.Count(strings.Join(requests, "\n"), "thread-output"), 3600/300-1, "its thread stays true")
			assert.Equal(t, before, after, "redraws")

			r.ask("APPROVE")
			rig.Until(t, "the agent is blocked", func() bool { return c.asItself().Get("/v1/device/approvals").Get("waiting").Int() == 1 })
			if !socket {
				c.does("sleep 150")
			}
			c.does("expect npm test")
		})
	}
}

func TestAControllerSwitchesOnlyToAGatewayThatAnswers(t *testing.T) {
	r := newWorkbench(t)
	c := r.addController(paperBoard)
	var calls atomic.Int32
	front := r.front()
	second := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		calls.Add(1)
		front.ServeHTTP(w, request)
	}))
	defer second.Close()
	stranger := httptest.NewServer(rig.Answering(200, `{"deviceId":"dev_another"}`))
	defer stranger.Close()

	r.owner.MoveDevice(c.asItself(), r.owner.SaveGateway("Wrong", "lan", stranger.URL).Is(201).Text("profile.id")).Is(200)
	c.does("expect Not switched", "choose Close")
	assert.Empty(t, c.stored("gw_active"))

	id := r.owner.SaveGateway("Study", "lan", second.URL).Is(201).Text("profile.id")
	c.does("choose Menu", "choose Gateways", "expect Study", "choose Study", "choose Switch")
	c.runsUntil("the switch is reported", func() bool { return c.known("gatewaySelection.activeProfileId") == id })
	calls.Store(0)
	c.switchOn()
	c.does("expect " + homeTitle)
	assert.Positive(t, calls.Load())
}

func TestAControllerTrustsThePrivateRootInItsSeed(t *testing.T) {
	r := newWorkbench(t)
	secure := httptest.NewTLSServer(r.front())
	defer secure.Close()
	root := t.TempDir() + "/root.pem"
	require.NoError(t, os.WriteFile(root, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600))

	doubter := r.provision(paperBoard, "--gateway-url", secure.URL)
	doubter.switchOn()
	doubter.does("expect No gateway")
	assert.Empty(t, r.heard())
	r.addController(paperBoard, "--gateway-url", secure.URL, "--root-ca", root)
}
