package main

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"agentcontroller/infra/catalog"
	"agentcontroller/shared/httpapi"
)

const (
	fewCommands, fewThreads, fewAccounts = 10_000, 100, 100
	growthCalls, growthTarget            = 201, 1.5
)

// grown is a gateway with one busy account among others.
type grown struct {
	callers map[httpapi.Caller]*bench
	// ids fills a route's parameters.
	ids *strings.Replacer
	// completed has each command whose outcome is stored.
	completed sync.Map // command id → chan struct{}
}

type growthRoute struct {
	pattern string
	caller  httpapi.Caller
	body    string
}

// growthRoutes is every read that the busy account's ids can address, and the writes of daily use.
func growthRoutes(g *grown) (routes []growthRoute) {
	for _, function := range catalog.HTTP() {
		for _, route := range function.Routes {
			// A stream does not end, and messages are the laptop's to give.
			endless := slices.Contains([]string{"GET /v1/events", "GET /v1/device/events"}, route.Pattern) || strings.HasSuffix(route.Pattern, "/messages")
			if strings.HasPrefix(route.Pattern, "GET ") && g.callers[route.Caller] != nil && !endless && !strings.Contains(g.ids.Replace(route.Pattern), "{") {
				routes = append(routes, growthRoute{pattern: route.Pattern, caller: route.Caller})
			}
		}
	}
	const prompt = `"intent":{"type":"agent_prompt","text":"run the tests"}}`
	return append(routes,
		growthRoute{"POST /v1/intents", httpapi.Owner, `{"environmentId":"{environmentId}","threadId":"{threadId}",` + prompt},
		growthRoute{"POST /v1/device/intents", httpapi.Device, `{` + prompt},
		growthRoute{"POST /v1/device/heartbeat", httpapi.Device, `{}`},
		growthRoute{"POST /v1/device/config/thread", httpapi.Device, `{"threadId":"{threadId}"}`},
		growthRoute{"POST /v1/events/ticket", httpapi.Owner, ""})
}

// measureGrowth calls the two gateways in turn, so that the machine's own load falls on both alike.
func (b *bench) measureGrowth() {
	large := b.grow(10)
	small := b.grow(1)
	time.Sleep(time.Minute) // counts take in no row that is younger
	large.rest()
	small.rest()
	type result struct {
		pattern      string
		small, large float64
	}
	var results []result
	for _, route := range growthRoutes(small) {
		if _, status := small.time(route); status >= http.StatusMultipleChoices {
			fmt.Printf("%s is left out: it answers %d here\n", route.pattern, status)
			continue
		}
		var times [2][]time.Duration
		for range growthCalls {
			for i, g := range []*grown{small, large} {
				took, status := g.time(route)
				times[i] = append(times[i], took)
				if status >= http.StatusMultipleChoices {
					panic(fmt.Sprint(route.pattern, " answered ", status))
				}
			}
		}
		results = append(results, result{route.pattern, milliseconds(median(times[0])), milliseconds(median(times[1]))})
	}
	slices.SortFunc(results, func(a, b result) int { return cmp.Compare(b.large/b.small, a.large/a.small) })
	fmt.Printf(
		"\n%-72s %9s %9s %6s (target %.1f)\n",
		fmt.Sprintf("p50 of %d routes, with ten times the commands, threads and accounts", len(results)),
		"before",
		"after",
		"ratio",
		growthTarget,
	)
	for _, r := range results {
		fmt.Printf("%-72s %6.2f ms %6.2f ms %6.2f\n", r.pattern, r.small, r.large, r.large/r.small)
	}
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func (b *bench) grow(times int) *grown {
	b.startGateway("serve", fmt.Sprint("growth-", times))
	g := &grown{}
	threads := fewThreads * times
	inParallel(fewAccounts*times-1, func(i int) {
		other := b.signUp(fmt.Sprint("other-", i))
		laptop := b.dial(other.enrol(1), g.complete)
		other.addDevice(laptop.EnvironmentID, laptop.ThreadID)
		g.await(other.prompt(laptop.EnvironmentID, laptop.ThreadID))
		must(0, laptop.conn.CloseNow())
	})
	owner := b.signUp("busy")
	laptop := b.dial(owner.enrol(threads), g.complete)
	// A tenth of the history is on the thread that is measured, so that its own grows too.
	inParallel(fewCommands*times, func(i int) {
		g.await(owner.prompt(laptop.EnvironmentID, threadID(min(i%10, 1)*(i%threads))))
	})
	device := owner.addDevice(laptop.EnvironmentID, laptop.ThreadID)
	body := fmt.Sprintf(
		`{"clientRequestId":"bench-0001","environmentId":%q,"threadId":%q,"intent":{"type":"agent_prompt","text":"run the tests"}}`,
		laptop.EnvironmentID,
		laptop.ThreadID,
	)
	owner.call(http.MethodPost, "/v1/intents", body)
	command := device.call(http.MethodPost, "/v1/device/intents", body).Get("command.id").String()
	g.await(command)
	g.callers = map[httpapi.Caller]*bench{httpapi.Owner: owner, httpapi.Device: device, httpapi.Public: b.as(nil)}
	g.ids = strings.NewReplacer(
		"{environmentId}", laptop.EnvironmentID, "{threadId}", laptop.ThreadID, "{deviceId}", device.headers["x-device-id"],
		"{commandId}", command, "{outcomeId}", command, "{clientRequestId}", "bench-0001",
		"{notificationId}", owner.call(http.MethodGet, "/v1/notifications", "").Get("notifications.0.id").String())
	return g
}

func (g *grown) signal(commandID string) chan struct{} {
	signal, _ := g.completed.LoadOrStore(commandID, make(chan struct{}, 1))
	return signal.(chan struct{})
}

func (g *grown) complete(commandID string) {
	select {
	case g.signal(commandID) <- struct{}{}:
	default: // it was posted twice
	}
}

func (g *grown) await(commandID string) {
	await(g.signal(commandID), "command "+commandID)
	g.completed.Delete(commandID)
}

// rest waits until the history has been counted, which happens once.
func (g *grown) rest() {
	for !g.callers[httpapi.Owner].call(http.MethodGet, "/v1/observability/summary", "").Get("summary.complete").Bool() {
		time.Sleep(time.Second)
	}
	for counted, before := int64(0), int64(-1); counted != before; {
		before = counted
		counted = g.callers[httpapi.Owner].call(http.MethodGet, "/v1/display", "").Get("display.counts.audit").Int()
	}
}

// time leaves the gateway idle again before it returns.
func (g *grown) time(route growthRoute) (time.Duration, int) {
	method, path, _ := strings.Cut(g.ids.Replace(route.pattern), " ")
	began := time.Now()
	status, reply := g.callers[route.caller].try(method, path, g.ids.Replace(route.body))
	took := time.Since(began)
	if status == http.StatusAccepted {
		g.await(gjson.GetBytes(reply, "command.id").String())
	}
	return took, status
}
