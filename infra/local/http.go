package local

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-lambda-go/events"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/httpapi"
)

// The limits of API Gateway and Lambda.
const (
	maxHeadBytes    = 10_240
	maxPayloadBytes = 6 << 20
)

// target is a route and the function that has it.
type target struct {
	function httpapi.Function
	route    httpapi.Route
}

func (s *Server) serveFunction(w http.ResponseWriter, r *http.Request) {
	to, found := s.functions.Find(r)
	if !found {
		write(w, httpapi.Refuse(httpapi.ErrNoRoute))
		return
	}
	event, err := httpEvent(r, to.route)
	if err != nil {
		write(w, httpapi.Refuse(err))
		return
	}
	if response := s.invokeInSlot(r.Context(), to.function, event); response.Headers["content-type"] == httpapi.StreamType {
		s.keepStreaming(w, r, to.function, event, response)
	} else if response.Headers[httpapi.ObjectKeyHeader] != "" {
		s.serveObject(w, r, response)
	} else {
		write(w, response)
	}
}

// keepStreaming holds an event stream open by calling its handler again and again. On Lambda the client does that.
func (s *Server) keepStreaming(w http.ResponseWriter, r *http.Request, function httpapi.Function, event events.APIGatewayV2HTTPRequest, response events.APIGatewayV2HTTPResponse) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(s.serving, cancel)() // a stream has no end to wait for
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Time{}) // if these fail, the stream ends and its client reconnects
	for name, value := range response.Headers {
		w.Header().Set(name, value)
	}
	for response.StatusCode == http.StatusOK && ctx.Err() == nil {
		_ = control.SetWriteDeadline(time.Now().Add(clientTimeout))
		if _, err := io.WriteString(w, response.Body); err != nil || control.Flush() != nil {
			return
		}
		event.Headers["last-event-id"] = response.Headers[httpapi.LastEventIDHeader]
		response = s.invokeHTTP(httpapi.Continue(ctx), function, event)
	}
}

func (s *Server) invokeInSlot(ctx context.Context, function httpapi.Function, event events.APIGatewayV2HTTPRequest) events.APIGatewayV2HTTPResponse {
	if err := s.requestSlots.take(ctx); err != nil {
		return httpapi.Refuse(err)
	}
	defer s.requestSlots.free()
	// As on Lambda, it outlives a client that hangs up. It sets its own deadline.
	return s.invokeHTTP(context.WithoutCancel(ctx), function, event)
}

func (s *Server) invokeHTTP(ctx context.Context, function httpapi.Function, event events.APIGatewayV2HTTPRequest) events.APIGatewayV2HTTPResponse {
	response, err := function(ctx, event)
	if err == nil && len(response.Body) > maxPayloadBytes {
		err = fmt.Errorf("a reply of %d bytes is more than Lambda carries", len(response.Body))
	}
	if err != nil {
		s.gateway.Log.ErrorContext(ctx, "function failed", "route", event.RouteKey, "error", err)
		return httpapi.Refuse(err)
	}
	return response
}

// httpEvent builds API Gateway's payload, version 2.0, whose rawPath is percent-decoded despite its name.
func httpEvent(r *http.Request, route httpapi.Route) (event events.APIGatewayV2HTTPRequest, err error) {
	sourceIP, _, _ := net.SplitHostPort(r.RemoteAddr)
	event = events.APIGatewayV2HTTPRequest{
		Version: "2.0", RouteKey: r.Pattern, RawPath: r.URL.Path, RawQueryString: r.URL.RawQuery,
		Headers: map[string]string{"host": r.Host},
		RequestContext: events.APIGatewayV2HTTPRequestContext{
			RouteKey: r.Pattern, Stage: "$default", DomainName: r.Host, TimeEpoch: time.Now().UnixMilli(),
			HTTP: events.APIGatewayV2HTTPRequestContextHTTPDescription{Method: r.Method, Path: r.URL.Path, Protocol: r.Proto, SourceIP: sourceIP},
		},
	}
	headBytes := len(r.Method) + len(r.RequestURI)
	for name, values := range r.Header {
		value := strings.Join(values, ",")
		if headBytes += len(name) + len(value); name == "Cookie" {
			event.Cookies = strings.Split(strings.Join(values, "; "), "; ")
		} else {
			event.Headers[strings.ToLower(name)] = value
		}
	}
	if headBytes > maxHeadBytes {
		return event, fault.New(fault.TooLarge, "headers_too_large", "The address and headers are over the limit of %d bytes.", maxHeadBytes)
	}
	body, err := readBody(r, route)
	if event.Body, event.IsBase64Encoded = string(body), !utf8.Valid(body); event.IsBase64Encoded {
		event.Body = base64.StdEncoding.EncodeToString(body)
	}
	return event, err
}

// readBody refuses a body that the route would not take, without holding it in memory.
func readBody(r *http.Request, route httpapi.Route) ([]byte, error) {
	if err := route.CheckBody(r.ContentLength); err != nil || r.ContentLength == 0 {
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, route.BodyLimit()+1))
	if err != nil {
		return nil, fault.New(fault.Invalid, "incomplete_body", "The body did not arrive whole. Send it again.")
	}
	return body, route.CheckBody(int64(len(body)))
}

func write(w http.ResponseWriter, response events.APIGatewayV2HTTPResponse) {
	for name, value := range response.Headers {
		w.Header().Set(name, value)
	}
	if response.IsBase64Encoded {
		body, _ := base64.StdEncoding.DecodeString(response.Body) // our own handler encoded it
		response.Body = string(body)
	}
	// Firmware cannot read a chunked body.
	w.Header().Set("Content-Length", strconv.Itoa(len(response.Body)))
	w.WriteHeader(response.StatusCode)
	_, _ = io.WriteString(w, response.Body) // the client may have gone
}
