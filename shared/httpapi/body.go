package httpapi

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"unicode/utf8"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/protocol/lazy"
)

// Limits on a JSON body.
const (
	MaxBodyBytes = 1 << 20
	maxNesting   = 64
)

// embeddedName finds the Go names of embedded structs, which the decoder puts in a field's path.
var embeddedName = lazy.Regexp(`\b[A-Z]\w*\.`)

func decodeBody(body string, into any) error {
	body = strings.TrimSpace(strings.TrimPrefix(body, "\uFEFF"))
	if body == "" {
		return nil
	}
	if !utf8.ValidString(body) {
		return fault.New(fault.Invalid, "invalid_json", "The body is not UTF-8. Save or send it as UTF-8.")
	}
	if nestsTooDeep(body) {
		return fault.New(fault.Invalid, "invalid_json", "The body is nested deeper than the limit of %d.", maxNesting).With("limit", maxNesting)
	}
	err := json.Unmarshal([]byte(body), into)
	mismatch, wrongType := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case wrongType && mismatch.Field != "":
		return fault.Field(embeddedName().ReplaceAllString(mismatch.Field, ""), "must be %s", typeInWords(mismatch.Type))
	case wrongType:
		return fault.New(fault.Invalid, "invalid_json", "The body must be a JSON object.")
	case err != nil:
		return fault.New(fault.Invalid, "invalid_json", "The body is not JSON: %v.", err)
	}
	return nil
}

func nestsTooDeep(text string) bool {
	depth := 0
	quoted := false
	for i := 0; i < len(text) && depth <= maxNesting; i++ {
		switch c := text[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > maxNesting
}

func typeInWords(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "text"
	case reflect.Bool:
		return "true or false"
	case reflect.Float64:
		return "a number"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "an object"
	default:
		return "a whole number"
	}
}
