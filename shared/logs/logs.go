// Package logs writes the gateway's log as JSON. Each line names its request and
// function, and on Lambda carries its metrics in CloudWatch's embedded format.
package logs

import (
	"context"
	"io"
	"log/slog"
)

// RequestKey is the field that the lines of one request share, on the gateway and on the machine.
const RequestKey = "requestId"

type (
	requestKey  struct{}
	functionKey struct{}
)

// WithRequest names the request that ctx serves.
func WithRequest(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, requestKey{}, id)
}

// Request is empty outside a request.
func Request(ctx context.Context) string {
	id, _ := ctx.Value(requestKey{}).(string)
	return id
}

// WithFunction names the function that runs, where one process holds them all.
func WithFunction(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, functionKey{}, name)
}

// Function is empty outside a function.
func Function(ctx context.Context) string {
	name, _ := ctx.Value(functionKey{}).(string)
	return name
}

// JSON writes a line for each record. With a namespace, CloudWatch files the line's metrics there.
func JSON(out io.Writer, namespace string) *slog.Logger {
	return slog.New(handler{slog.NewJSONHandler(out, nil), namespace})
}

type handler struct {
	slog.Handler
	namespace string
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(attrs), h.namespace}
}

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	record = record.Clone()
	if id := Request(ctx); id != "" {
		record.AddAttrs(slog.String(RequestKey, id))
	}
	if name := Function(ctx); name != "" {
		record.AddAttrs(slog.String("function", name))
	}
	if h.namespace != "" {
		embedMetrics(&record, h.namespace)
	}
	return h.Handler.Handle(ctx, record)
}
