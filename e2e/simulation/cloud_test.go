package simulation

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/functions/push"
	"agentcontroller/functions/relay"
	"agentcontroller/functions/retention"
	"agentcontroller/functions/tick"
	"agentcontroller/functions/tools"
	"agentcontroller/functions/transcribe"
	"agentcontroller/functions/work"
	"agentcontroller/infra/catalog"
	"agentcontroller/shared/app"
	"agentcontroller/shared/clients/mcpclient"
	"agentcontroller/shared/core"
	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/firmware"
	"agentcontroller/shared/platform/queue"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/ratelimit"
	"agentcontroller/shared/seal"
	"agentcontroller/shared/settings"
)

// The timeouts of template.yaml.
const usualTimeout, slowTimeout = 29 * time.Second, 170 * time.Second

var routes = sync.OnceValue(func() httpapi.Router[httpapi.Route] {
	router := httpapi.NewRouter[httpapi.Route]()
	for _, function := range catalog.HTTP() {
		for _, route := range function.Routes {
			router.Add(route.Pattern, route)
		}
	}
	return router
})

// instance is a warm Lambda, with its own clock and caches.
type instance struct {
	*app.App
	clock    *skewedClock
	handlers sync.Map
}

func (on *instance) answer(ctx context.Context, route httpapi.Route, event events.APIGatewayV2HTTPRequest) events.APIGatewayV2HTTPResponse {
	handler, warm := on.handlers.Load(route.Pattern)
	if !warm {
		handler, _ = on.handlers.LoadOrStore(route.Pattern, httpapi.Serve([]httpapi.Route{route})(on.appFor(route)))
	}
	event.RequestContext.TimeEpoch = time.Now().UnixMilli()
	reply, _ := handler.(httpapi.Function)(ctx, event) // it answers every error
	return reply
}

// appFor has an image sent as on Lambda, by the function itself. Elsewhere that setting would ask for a real address and TLS.
func (on *instance) appFor(route httpapi.Route) *app.App {
	if !strings.Contains(route.Pattern, firmware.ArtifactPath) {
		return on.App
	}
	onLambda := *on.Core
	onLambda.Settings.Lambda = true
	return app.New(onLambda)
}

type queueFunction = func(context.Context, events.SQSEvent) (events.SQSEventResponse, error)

// newApp lacks blobs, queues, sockets and a way out.
func newApp(t testing.TB, store table.Table, clock clockwork.Clock, log *slog.Logger) *app.App {
	loaded, err := settings.Load(
		[]string{
			"ENABLE_DEV_TOKENS=1",
			"TRANSCRIPTION_URL=https://" + speechHost + "/v1",
			"USER_READ_RATE_LIMIT=0",
			"USER_WRITE_RATE_LIMIT=1000",
			"RELAY_WINDOW=2",
			"FACTORY_TOKEN=" + factoryToken,
		},
	)
	require.NoError(t, err)
	return app.New(core.Core{
		OpenToolServer: mcpclient.Open,
		Table:          store, Seal: seal.New(func(context.Context) (string, error) { return "the key of the simulation", nil }),
		Limiter: ratelimit.New(store, loaded), Clock: clock, Log: log, Settings: loaded,
	})
}

func (h *history) addInstance() {
	clock := newClock()
	a := newApp(h.t, faultyTable{h}, clock, h.log("gateway"))
	a.Blobs, a.Sockets, a.Outbound = h.blobs, faultySockets{h}, &http.Client{Transport: h.internet}
	a.Notify.Pusher.HTTP, a.Settings.AllowPrivateURLs = a.Outbound, true // its push services are not the browsers' own
	a.Queues.Work = faultyQueue{history: h, timeout: usualTimeout, handler: func(a *app.App) queueFunction { return work.Handler(a) }}
	a.Queues.Push = faultyQueue{history: h, timeout: usualTimeout, handler: func(a *app.App) queueFunction { return push.Handler(a) }}
	a.Queues.Retention = faultyQueue{history: h, timeout: usualTimeout, handler: func(a *app.App) queueFunction { return retention.Handler(a) }}
	a.Queues.Tools = faultyQueue{history: h, timeout: slowTimeout, handler: func(a *app.App) queueFunction { return tools.Handler(a) }}
	a.Queues.Transcription = faultyQueue{history: h, timeout: slowTimeout, handler: func(a *app.App) queueFunction { return transcribe.Handler(a) }}
	h.instances = append(h.instances, &instance{clock: clock, App: a})
}

func (h *history) throttles() bool { return time.Now().UnixNano() < h.throttledUntil.Load() }

// invoke runs a function on any instance, and reports whether it began and lived to its end.
func (h *history) invoke(name string, timeout time.Duration, function func(context.Context, *instance)) bool {
	in := &invocation{dice: h.dice("run " + name)}
	if h.throttles() && in.strikes(noFunction) {
		return false
	}
	ctx, cancel := context.WithTimeout(context.WithValue(h.life, invocationKey{}, in), timeout)
	defer cancel()
	defer time.AfterFunc(timeout, func() { in.dead.Store(true) }).Stop()
	function(ctx, pick(in.dice, h.instances...))
	return !in.dead.Load()
}

// front plays API Gateway, and the network between it and a caller.
func (h *history) front(caller string, r *http.Request) (*http.Response, error) {
	route, found := routes().Find(r)
	if !found {
		return nil, fmt.Errorf("no route has %s %s", r.Method, r.URL.Path)
	}
	event := eventOf(r)
	d, replies := h.dice(caller+" "+route.Pattern), make(chan events.APIGatewayV2HTTPResponse, 2)
	d.carry(requests, func() { replies <- h.answerHTTP(d.name, route, event) })
	select {
	case reply := <-replies:
		if d.strikes(replyLost) {
			return nil, errNetwork
		}
		var body io.Reader = strings.NewReader(reply.Body)
		if reply.IsBase64Encoded {
			body = base64.NewDecoder(base64.StdEncoding, body)
		}
		return &http.Response{StatusCode: reply.StatusCode, Body: io.NopCloser(body), Request: r}, nil
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
}

func eventOf(r *http.Request) events.APIGatewayV2HTTPRequest {
	var body []byte
	if r.Body != nil {
		body, _ = io.ReadAll(r.Body) // it is in memory
	}
	event := events.APIGatewayV2HTTPRequest{
		RawPath:        r.URL.Path,
		RawQueryString: r.URL.RawQuery,
		Body:           string(body),
		Headers:        map[string]string{"host": "127.0.0.1"},
	}
	event.RequestContext.DomainName = "127.0.0.1"
	event.RequestContext.HTTP = events.APIGatewayV2HTTPRequestContextHTTPDescription{Method: r.Method, Path: r.URL.Path, SourceIP: "127.0.0.1"}
	for name := range r.Header {
		event.Headers[strings.ToLower(name)] = r.Header.Get(name)
	}
	return event
}

func (h *history) answerHTTP(name string, route httpapi.Route, event events.APIGatewayV2HTTPRequest) (reply events.APIGatewayV2HTTPResponse) {
	if !h.invoke(name, usualTimeout, func(ctx context.Context, on *instance) {
		reply = on.answer(ctx, route, event)
	}) {
		return events.APIGatewayV2HTTPResponse{StatusCode: http.StatusBadGateway}
	}
	return reply
}

func (h *history) relay(name, connectionID, eventType string, event events.APIGatewayWebsocketProxyRequest) (accepted bool) {
	event.RequestContext.ConnectionID, event.RequestContext.EventType = connectionID, eventType
	return h.invoke(name, usualTimeout, func(ctx context.Context, on *instance) {
		reply, _ := relay.Handler(on.App)(ctx, event) // it answers every error
		accepted = reply.StatusCode == http.StatusOK
	}) && accepted
}

// faultyQueue is SQS together with Lambda's poller.
type faultyQueue struct {
	queue.Queue
	*history
	timeout time.Duration
	handler func(*app.App) queueFunction
}

func (q faultyQueue) Send(ctx context.Context, body string, delay time.Duration) error {
	return call(ctx, queueCalls, writing, func() error {
		if err := queue.Validate(body, delay); err != nil {
			return err
		}
		kind, _, _ := strings.Cut(gjson.Get(body, "partition").Str, "#")
		d := q.dice("work on " + kind)
		delay = (delay + time.Second - 1).Truncate(time.Second) // SQS takes whole seconds
		q.after(delay, func() { d.carry(queued, func() { q.consume(d.name, body) }) })
		return nil
	})
}

func (q faultyQueue) consume(name, body string) {
	for range queue.MaxReceives {
		handled, visibleAt := false, time.Now().Add(queue.Visibility)
		lived := q.invoke(name, q.timeout, func(ctx context.Context, on *instance) {
			reply, err := q.handler(on.App)(ctx, events.SQSEvent{Records: []events.SQSMessage{{MessageId: rand.Text(), Body: body}}})
			handled = err == nil && len(reply.BatchItemFailures) == 0
		})
		if (lived && handled) || !q.sleep(time.Until(visibleAt)) {
			return
		}
	}
}

func (h *history) tickEachMinute() {
	h.sleep(h.dice("first tick").between(0, time.Second))
	for h.sleep(time.Minute) && !h.without.tick {
		h.dice("tick").carry(ticks, func() {
			h.invoke(
				"tick",
				usualTimeout,
				func(ctx context.Context, on *instance) { _ = tick.Handler(on.App)(ctx, events.EventBridgeEvent{}) },
			) // the next one retries
		})
	}
}

// troubleCloud brings the faults that last for a while.
func (h *history) troubleCloud() {
	for d := h.dice("cloud"); h.sleep(d.between(0, 30*time.Second)) && h.stormy.Load(); {
		if d.strikes(throttling) {
			h.throttledUntil.Store(time.Now().Add(d.between(0, 30*time.Second)).UnixNano())
		}
		if d.strikes(gatewayOff) {
			most := pick(d, time.Second, 2*time.Minute)
			pick(d, h.instances...).clock.lead.Store(int64(d.between(-most, most)))
		}
	}
	for _, on := range h.instances {
		on.clock.lead.Store(0)
	}
}
