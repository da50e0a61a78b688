package simdevice

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"
)

// maxSamples bounds the latencies kept for a route. The newest stay.
const maxSamples = 100_000

// Report is what all the copies saw.
type Report struct {
	Copies   int       `json:"copies"`
	Seconds  float64   `json:"seconds"`
	Events   int       `json:"events"`
	Routes   []Route   `json:"routes"`
	Replies  []string  `json:"replies"`
	Troubles []Trouble `json:"troubles"`
}

// Route counts the calls of one route. A call that got no answer has the status 0, and no latency.
type Route struct {
	Route    string      `json:"route"`
	Calls    int         `json:"calls"`
	Statuses map[int]int `json:"statuses"`
	P50Ms    float64     `json:"p50Ms"`
	P95Ms    float64     `json:"p95Ms"`
	MaxMs    float64     `json:"maxMs"`
	samples  []float64
	answered int
}

// Trouble is something that the reference firmware would have choked on.
type Trouble struct {
	Kind  string `json:"kind"`
	Route string `json:"route"`
	Count int    `json:"count"`
	// Detail is that of the first time.
	Detail string `json:"detail"`
}

type recorder struct {
	mu       sync.Mutex
	events   int
	routes   map[string]*Route
	replies  []string
	troubles []Trouble
}

func (r *recorder) locked(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *recorder) called(name string, status int, took time.Duration) {
	r.locked(func() {
		route := cmp.Or(r.routes[name], &Route{Route: name, Statuses: map[int]int{}})
		r.routes[name] = route
		route.Calls++
		route.Statuses[status]++
		if status == 0 {
			return
		}
		if len(route.samples) < maxSamples {
			route.samples = append(route.samples, 0)
		}
		ms := float64(took.Microseconds()) / 1000
		route.samples[route.answered%maxSamples] = ms
		route.MaxMs = max(route.MaxMs, ms)
		route.answered++
	})
}

func (r *recorder) choked(kind, route, detail string) {
	r.locked(func() {
		if at := slices.IndexFunc(r.troubles, func(t Trouble) bool { return t.Kind == kind && t.Route == route }); at >= 0 {
			r.troubles[at].Count++
		} else {
			r.troubles = append(r.troubles, Trouble{Kind: kind, Route: route, Count: 1, Detail: detail})
		}
	})
}

// report is for when every copy has stopped.
func (r *recorder) report(copies int, took time.Duration) Report {
	out := Report{
		Copies: copies, Seconds: took.Round(time.Millisecond).Seconds(), Events: r.events,
		Routes: []Route{}, Replies: append([]string{}, r.replies...), Troubles: append([]Trouble{}, r.troubles...),
	}
	for _, name := range slices.Sorted(maps.Keys(r.routes)) {
		route := *r.routes[name]
		if sorted := slices.Sorted(slices.Values(route.samples)); len(sorted) > 0 {
			route.P50Ms = sorted[len(sorted)/2]
			route.P95Ms = sorted[len(sorted)*95/100]
		}
		out.Routes = append(out.Routes, route)
	}
	return out
}
