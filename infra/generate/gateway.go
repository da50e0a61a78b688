package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"agentcontroller/infra/catalog"
	"agentcontroller/shared/httpapi"
)

const anyMethod = "x-amazon-apigateway-any-method"

// wire sends a method and path to a function.
type wire struct{ method, path, function string }

// wires lists the routes. The operator's need a data folder, so AWS has none.
func wires() (all []wire) {
	for _, function := range catalog.HTTP() {
		for _, route := range function.Routes {
			if method, path, _ := strings.Cut(route.Pattern, " "); route.Caller != httpapi.Operator {
				all = append(all, wire{strings.ToLower(method), path, function.Name})
			}
		}
	}
	return all
}

// widen gives a function a whole prefix or path that it shares with no other, since an API has only 300 routes.
func (w wire) widen(all []wire) wire {
	alone := func(overlaps func(path string) bool) bool {
		return !slices.ContainsFunc(all, func(other wire) bool { return other.function != w.function && overlaps(other.path) })
	}
	for end := 1; end < len(w.path) && w.path[end] != '{'; end++ {
		if prefix := w.path[:end+1]; w.path[end] == '/' && alone(func(path string) bool { return strings.HasPrefix(path, prefix) }) {
			return wire{anyMethod, prefix + "{proxy+}", w.function}
		}
	}
	if alone(func(path string) bool { return path == w.path }) {
		w.method = anyMethod
	}
	return w
}

// operation has the shape that SAM gives an event's route. sam local follows no $ref, so each is written out.
func (w wire) operation() string {
	var parameters []string
	for _, name := range regexp.MustCompile(`\{(.*?)\}`).FindAllStringSubmatch(w.path, -1) {
		parameters = append(parameters, fmt.Sprintf("{name: %s, in: path, required: true}", name[1]))
	}
	extra := ""
	if len(parameters) > 0 {
		extra = ", parameters: [" + strings.Join(parameters, ", ") + "]"
	} else if w.path == "$default" {
		extra = ", isDefaultRoute: true"
	}
	return fmt.Sprintf(`%s: {x-amazon-apigateway-integration: {type: aws_proxy, httpMethod: POST, payloadFormatVersion: "2.0", `+
		`uri: !Sub "arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${%sFunction.Arn}/invocations"}, responses: {}%s}`,
		w.method, capitalised(w.function), extra)
}

// gatewayPaths is API Gateway's definition. Each function routes again by itself.
func gatewayPaths() (out string) {
	all := wires()
	var wide []wire
	for _, route := range all {
		wide = append(wide, route.widen(all))
	}
	slices.SortFunc(wide, func(a, b wire) int { return strings.Compare(a.path+" "+a.method, b.path+" "+b.method) })
	// Any function answers an unknown route with our own envelope.
	wide = append(slices.Compact(wide), wire{anyMethod, "$default", "account"})
	for i, route := range wide {
		if i == 0 || wide[i-1].path != route.path {
			out += "          " + route.path + ":\n"
		}
		out += "            " + route.operation() + "\n"
	}
	return out
}
