// Package redact makes a record fit to hand to a stranger. Text stays only where both its
// field's name and its form are listed here, so a field that is added later gives nothing away.
package redact

import (
	"encoding/json"
	"net/netip"
	"slices"
	"strings"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/protocol/lazy"
	"agentcontroller/shared/wire"
)

var (
	ownID   = lazy.Regexp(`^([a-z]+_)?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	instant = lazy.Regexp(`^\d{4}-\d\d-\d\dT[\d:.]{8,18}Z$`)
	word    = lazy.Regexp(`^[a-z][a-z0-9]{0,19}([A-Z_./-][a-z0-9]{1,19}){0,6}$`)
	version = lazy.Regexp(`^v?\d{1,5}(\.\d{1,5}){1,3}(-[a-z]{1,8}[.\d]{0,12})?$`)
	// fieldName tells our own fields from the keys of a map that someone else filled.
	fieldName = lazy.Regexp(`^[a-z][a-zA-Z0-9]{0,39}$`)
)

// vocabulary lists the fields whose values the gateway chooses from words of its own.
var vocabulary = strings.Fields(`action actorType captureSource channel code contentType decision dimension dispatchStatus failureCause
	failureReason freshness intentType interactionMode kind lastUpdateStatus latestAction matchedRule mediaKind milestone
	previousRuntimeMode previousStatus risk role runtimeMode scopes stage state status switchStatus targetMode tier
	transcriptionStatus transportMode type updateMode visionStatus`)

// opaque lists the fields of which even a digest would say too much: what is typed there is often a password, and short enough to guess.
var opaque = []string{"answers", "data", "limits"}

// Record returns a value's JSON with all other text replaced by its length and digest.
// The top-level fields named in keep stay as they are.
func Record(value any, keep ...string) map[string]any {
	var fields map[string]any
	encoded, _ := wire.Encode(value) // our own records always encode, as objects
	_ = json.Unmarshal(encoded, &fields)
	for name, field := range fields {
		if !slices.Contains(keep, name) {
			fields[name] = clean(name, field)
		}
	}
	return fields
}

func clean(name string, value any) any {
	switch value := value.(type) {
	case string:
		return cleanText(name, value)
	case []any:
		for i, item := range value {
			value[i] = clean(name, item)
		}
	case map[string]any:
		for key, field := range value {
			if slices.Contains(opaque, name) || !fieldName().MatchString(key) {
				return map[string]any{"redacted": true, "count": len(value)}
			}
			value[key] = clean(key, field)
		}
	}
	return value
}

func cleanText(name, text string) any {
	named := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
	}
	address, _ := netip.ParseAddr(text)
	switch {
	case slices.Contains(opaque, name):
		return map[string]any{"redacted": true, "length": wire.Length(text)}
	case text == "",
		(name == "id" || named("Id", "Ids")) && ownID().MatchString(text),
		named("At", "By", "After") && instant().MatchString(text),
		(name == "version" || named("Version")) && Version(text) == text,
		name == "ipAddress" && address.IsValid() && address.Zone() == "",
		slices.Contains(vocabulary, name) && word().MatchString(text):
		return text
	default:
		return map[string]any{"redacted": true, "length": wire.Length(text), "sha256": ident.Hash(text)}
	}
}

// Version returns a version number as it is, and "unknown" for any other text.
func Version(text string) string {
	if version().MatchString(text) {
		return text
	}
	return "unknown"
}
