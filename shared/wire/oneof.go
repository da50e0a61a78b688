package wire

import (
	"slices"
	"strings"

	"agentcontroller/shared/fault"
)

// OneOf reads a field that takes one of some words, in any case. The first is its default.
func OneOf(field string, given String, allowed ...string) (string, error) {
	value := strings.ToLower(given.Or(allowed[0]))
	if !slices.Contains(allowed, value) {
		return "", fault.Field(field, "must be one of %s", strings.Join(allowed, ", "))
	}
	return value, nil
}
