package httpapi

import "net/http"

// Router finds the value that was added for a request's method and path.
type Router[T any] struct{ mux *http.ServeMux }

// NewRouter starts with no routes.
func NewRouter[T any]() Router[T] { return Router[T]{mux: http.NewServeMux()} }

// Add takes a pattern of http.ServeMux.
func (r Router[T]) Add(pattern string, value T) {
	r.mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) { w.(*match[T]).value = &value })
}

// Find also sets the request's path values.
func (r Router[T]) Find(request *http.Request) (value T, found bool) {
	var m match[T]
	if r.mux.ServeHTTP(&m, request); m.value == nil {
		return value, false
	}
	return *m.value, true
}

// match takes the place of a response, and discards the mux's own redirects and refusals.
type match[T any] struct{ value *T }

func (*match[T]) Header() http.Header         { return http.Header{} }
func (*match[T]) Write(p []byte) (int, error) { return len(p), nil }
func (*match[T]) WriteHeader(int)             {}
