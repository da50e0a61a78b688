package httpapi

import (
	"net/http"
	"strings"
)

// maxDepth is the number of leading path segments that the router tells apart.
const maxDepth = 5

// Router finds the value that was added for a request's method and path. As at API Gateway,
// /a/b/{x} beats /a/{x}/c, a pair that one ServeMux refuses; so there is one for each depth of the first variable.
type Router[T any] struct{ muxes *[maxDepth]http.ServeMux }

// NewRouter starts with no routes.
func NewRouter[T any]() Router[T] {
	r := Router[T]{muxes: new([maxDepth]http.ServeMux)}
	for i := range r.muxes {
		r.muxes[i].HandleFunc("/", func(http.ResponseWriter, *http.Request) {}) // spares a miss the making of a refusal
	}
	return r
}

// Add takes a pattern of http.ServeMux.
func (r Router[T]) Add(pattern string, value T) {
	rank := 0
	if fixed, _, varies := strings.Cut(pattern, "{"); varies {
		rank = max(maxDepth-strings.Count(fixed, "/"), 0)
	}
	r.muxes[rank].HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) { w.(*match[T]).value = &value })
}

// Find also sets the request's path values.
func (r Router[T]) Find(request *http.Request) (value T, found bool) {
	var m match[T]
	for i := range r.muxes {
		r.muxes[i].ServeHTTP(&m, request)
		if m.value != nil {
			return *m.value, true
		}
	}
	return value, false
}

// match takes the place of a response, and discards the mux's own redirects and refusals.
type match[T any] struct{ value *T }

func (*match[T]) Header() http.Header         { return http.Header{} }
func (*match[T]) Write(p []byte) (int, error) { return len(p), nil }
func (*match[T]) WriteHeader(int)             {}
