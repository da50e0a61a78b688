package httpapi

import (
	"maps"
	"net/http"

	"github.com/aws/aws-lambda-go/events"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/platform/disk"
	"agentcontroller/shared/wire"
)

// Envelope is the body of every error.
type Envelope struct {
	Error *fault.Error `json:"error"`
}

var errInternal = fault.New(0, "internal_error", "Something went wrong on the gateway. Try again; a retry with the same clientRequestId is safe.")

var errDiskFull = fault.New(0, "storage_full", "The gateway's disk is full. Free some space, and try again; a retry with the same clientRequestId is safe.")

var statuses = map[fault.Kind]int{
	0:                     http.StatusInternalServerError,
	fault.Invalid:         http.StatusBadRequest,
	fault.Unauthenticated: http.StatusUnauthorized,
	fault.PaymentRequired: http.StatusPaymentRequired,
	fault.Forbidden:       http.StatusForbidden,
	fault.NotFound:        http.StatusNotFound,
	fault.Conflict:        http.StatusConflict,
	fault.Gone:            http.StatusGone,
	fault.TooLarge:        http.StatusRequestEntityTooLarge,
	fault.UnsupportedType: http.StatusUnsupportedMediaType,
	fault.RateLimited:     http.StatusTooManyRequests,
	fault.Upstream:        http.StatusBadGateway,
	fault.Unprocessable:   http.StatusUnprocessableEntity,
	fault.Unavailable:     http.StatusServiceUnavailable,
}

var standardHeaders = map[string]string{
	"content-type":            "application/json; charset=utf-8",
	"cache-control":           "no-store",
	"x-content-type-options":  "nosniff",
	"x-frame-options":         "DENY",
	"referrer-policy":         "no-referrer",
	"content-security-policy": "default-src 'self'; frame-ancestors 'none'",
	"permissions-policy":      "camera=(self), microphone=(self)",
}

// Explain returns the status and body for an error. What is not a fault stays hidden.
func Explain(err error) (int, Envelope) {
	known, ok := fault.As(err)
	if !ok && disk.Full(err) {
		return http.StatusInsufficientStorage, Envelope{Error: errDiskFull}
	} else if !ok {
		known = errInternal
	}
	return statuses[known.Kind], Envelope{Error: known}
}

// Refuse is the response for an error that arises outside any route.
func Refuse(err error) events.APIGatewayV2HTTPResponse {
	status, envelope := Explain(err)
	body, _ := wire.Encode(envelope) // such a fault holds only text and numbers
	return events.APIGatewayV2HTTPResponse{StatusCode: status, Headers: maps.Clone(standardHeaders), Body: string(body)}
}
