package tool

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/protocol/lazy"
	"agentcontroller/shared/wire"
)

// MaxArgumentBytes is what a card can still show whole.
const MaxArgumentBytes = 64 << 10

// Numbers are compared exactly, and 1e999999 would be written out in full.
var vastExponent = lazy.Regexp(`[eE][+-]?0*[1-9]\d{3}`)

// Canonical gives arguments one spelling, with sorted keys and exact numbers. That is what is shown, approved and sent.
func Canonical(arguments json.RawMessage) (json.RawMessage, error) {
	var fields map[string]any
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber()
	if len(arguments) > 0 && decoder.Decode(&fields) != nil {
		return nil, fault.Field("arguments", "must be an object")
	}
	if fields == nil {
		fields = map[string]any{}
	}
	if hasVastNumber(fields) {
		return nil, fault.Field("arguments", "must have no number with an exponent over 999")
	}
	canonical, err := wire.Encode(fields)
	if len(canonical) > MaxArgumentBytes {
		return nil, fault.New(fault.TooLarge, "arguments_too_large", "The arguments are over the limit of %d bytes.", MaxArgumentBytes)
	}
	return bytes.TrimSpace(canonical), err
}

func hasVastNumber(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return hasVastNumber(slices.Collect(maps.Values(value)))
	case []any:
		return slices.ContainsFunc(value, hasVastNumber)
	case json.Number:
		return vastExponent().MatchString(string(value))
	default:
		return false
	}
}
