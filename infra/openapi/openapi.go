// Package openapi describes the declared routes as an OpenAPI 3.1 document.
package openapi

import (
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"agentcontroller/infra/catalog"
	"agentcontroller/shared/httpapi"
)

const mediaType = "application/json"

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// Document describes every route.
func Document() *huma.OpenAPI {
	registry := newRegistry()
	header := func(name, description string) *huma.SecurityScheme {
		return &huma.SecurityScheme{Type: "apiKey", In: "header", Name: name, Description: description}
	}
	doc := &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info:    &huma.Info{Title: "Agent Controller", Version: "1", Description: "Later releases add routes, fields and enum values, and remove none."},
		Components: &huma.Components{Schemas: registry, SecuritySchemes: map[string]*huma.SecurityScheme{
			"owner":        {Type: "http", Scheme: "bearer", Description: "An API token, a session, or the identity provider's JWT."},
			"device":       header("x-device-id", "With x-device-secret."),
			"deviceSecret": header("x-device-secret", "With x-device-id."),
			"connector":    header("Authorization", "Connector ID.SECRET"),
			"agent":        {Type: "http", Scheme: "bearer", Description: "A token for one thread."},
			"factory":      {Type: "http", Scheme: "bearer", Description: "FACTORY_TOKEN"},
			"signature":    header("x-billing-signature", "With x-billing-timestamp."),
			"operator":     header("Authorization", "Operator KEY"),
		}},
	}
	for _, function := range catalog.HTTP() {
		for _, route := range function.Routes {
			doc.AddOperation(operation(registry, function.Name, route))
		}
	}
	loosen(registry)
	return doc
}

func operation(registry huma.Registry, tag string, route httpapi.Route) *huma.Operation {
	method, path, _ := strings.Cut(route.Pattern, " ")
	content := func(t reflect.Type) map[string]*huma.MediaType {
		switch t {
		case reflect.TypeFor[httpapi.Stream]():
			return map[string]*huma.MediaType{httpapi.StreamType: {Schema: &huma.Schema{Type: huma.TypeString}}}
		case reflect.TypeFor[httpapi.Bytes](), reflect.TypeFor[httpapi.File](), reflect.TypeFor[httpapi.Object]():
			return map[string]*huma.MediaType{"*/*": {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}}
		}
		return map[string]*huma.MediaType{mediaType: {Schema: registry.Schema(t, true, t.Name())}}
	}
	op := &huma.Operation{
		Method: method, Path: path, Summary: route.Summary, Description: route.Details, Tags: []string{tag}, Security: security(route),
		OperationID: huma.GenerateOperationID(method, path, struct{}{}), Parameters: parameters(path, route),
		Responses: map[string]*huma.Response{"default": {Description: "An error", Content: content(reflect.TypeFor[httpapi.Envelope]())}},
	}
	if route.Rate != "" {
		op.Extensions = map[string]any{"x-rate-class": route.Rate}
	}
	if route.Handler.In != reflect.TypeFor[httpapi.NoBody]() {
		op.RequestBody = &huma.RequestBody{Content: content(route.Handler.In)}
	}
	if route.Handler.Repeatable {
		body := content(reflect.TypeFor[httpapi.Repeatable]())
		if op.RequestBody != nil {
			body[mediaType].Schema = &huma.Schema{AllOf: []*huma.Schema{op.RequestBody.Content[mediaType].Schema, body[mediaType].Schema}}
		}
		op.RequestBody = &huma.RequestBody{Content: body}
	}
	for _, status := range append(route.Statuses, route.Status()) {
		op.Responses[strconv.Itoa(status)] = &huma.Response{Description: http.StatusText(status), Content: content(route.Handler.Out)}
	}
	return op
}

func security(route httpapi.Route) (anyOf []map[string][]string) {
	switch route.Caller {
	case httpapi.Owner:
		for _, scope := range route.Scopes {
			anyOf = append(anyOf, map[string][]string{"owner": {string(scope)}})
		}
	case httpapi.Device:
		anyOf = append(anyOf, map[string][]string{"device": {}, "deviceSecret": {}})
	case httpapi.Connector, httpapi.Agent, httpapi.Factory, httpapi.Operator, httpapi.Signature:
		anyOf = append(anyOf, map[string][]string{string(route.Caller): {}})
	case httpapi.Public, httpapi.Code, httpapi.Link:
	}
	return anyOf
}

func parameters(path string, route httpapi.Route) (params []*huma.Param) {
	text := &huma.Schema{Type: huma.TypeString}
	for _, match := range pathParameter.FindAllStringSubmatch(path, -1) {
		params = append(params, &huma.Param{Name: match[1], In: "path", Required: true, Schema: text})
	}
	for _, name := range slices.Sorted(maps.Keys(route.Query)) {
		params = append(params, &huma.Param{Name: name, In: "query", Description: route.Query[name], Schema: text})
	}
	if route.Paged {
		params = append(params,
			&huma.Param{Name: "limit", In: "query", Description: "1 to 1000; 100 by default", Schema: &huma.Schema{Type: huma.TypeInteger}},
			&huma.Param{Name: "cursor", In: "query", Description: "The nextCursor of the previous page", Schema: text})
	}
	return params
}
