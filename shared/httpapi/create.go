package httpapi

import (
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/wire"
)

// Repeatable is what the body of a create has besides its own fields.
type Repeatable struct {
	ClientRequestID wire.String `json:"clientRequestId,omitempty" doc:"For 24 hours, the same request with the same credential makes nothing more, and gets the first reply with any secret in it."`
}

// Create is Handle for a route that makes something, and whose use case heeds app.WithCreation.
func Create[In, Out any](handle func(context.Context, *Call, In) (Out, error)) Handler {
	handler := Handle(func(ctx context.Context, call *Call, in In) (none Out, err error) {
		if ctx, err = call.asCreation(ctx); err != nil {
			return none, err
		}
		return handle(ctx, call, in)
	})
	handler.Repeatable = true
	return handler
}

func (c *Call) asCreation(ctx context.Context) (context.Context, error) {
	var named Repeatable
	if err := decodeBody(c.body, &named); err != nil || named.ClientRequestID == "" {
		return ctx, err
	}
	id := string(named.ClientRequestID)
	if err := command.CheckRequestID(id); err != nil {
		return ctx, err
	}
	// Decoded, so that the order of its fields and its spacing do not count.
	var body any
	if err := decodeBody(c.body, &body); err != nil {
		return ctx, err
	}
	credential := c.Request.Header.Get("Authorization")
	if c.route.Caller == Device {
		credential = c.Request.Header.Get("x-device-secret")
	}
	return core.WithCreation(ctx, core.Creation{
		Route:           c.route.Pattern,
		ClientRequestID: id,
		Fingerprint:     command.Fingerprint([]any{c.Request.URL.Path, body}),
		Credential:      credential,
	}), nil
}
