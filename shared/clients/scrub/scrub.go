// Package scrub takes credentials out of what a provider says, since some echo their requests.
package scrub

import (
	"bytes"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"agentcontroller/shared/protocol/lazy"
)

const (
	mask = "[credential]"
	// Anything shorter guards nothing, and would match ordinary words.
	shortest = 4
	// A query's value that is this long is taken for a key, whatever its name.
	keyLength = 20
)

var secretName = lazy.Regexp(`(?i)key|token|secret|auth|sig|pass`)

// Secrets are the texts to hide, longest first.
type Secrets []string

// Of gathers credentials, and those in an address's query. Values such as features=docs stay, or tools would lose their names.
func Of(address string, credentials ...string) (secrets Secrets) {
	for _, credential := range credentials {
		_, afterScheme, _ := strings.Cut(credential, " ")
		secrets = append(secrets, credential, afterScheme, url.QueryEscape(credential))
	}
	if parsed, err := url.Parse(address); err == nil {
		secrets = append(secrets, parsed.RawQuery)
		for name, values := range parsed.Query() {
			for _, value := range values {
				if secretName().MatchString(name) || len(value) >= keyLength {
					secrets = append(secrets, value, url.QueryEscape(value))
				}
			}
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return slices.DeleteFunc(slices.Compact(secrets), func(secret string) bool { return len(secret) < shortest })
}

// Text hides the secrets in plain text.
func (s Secrets) Text(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, mask)
	}
	return text
}

// JSON hides them in the keys and values of valid JSON.
func (s Secrets) JSON(encoded json.RawMessage) json.RawMessage {
	escaped := bytes.ContainsRune(encoded, '\\')
	if !slices.ContainsFunc(s, func(secret string) bool { return escaped || bytes.Contains(encoded, []byte(secret)) }) {
		return encoded
	}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return nil
	}
	encoded, _ = json.Marshal(s.value(value)) // it came from JSON
	return encoded
}

func (s Secrets) value(value any) any {
	switch value := value.(type) {
	case string:
		return s.Text(value)
	case json.Number:
		if slices.Contains(s, value.String()) {
			return mask
		}
	case []any:
		for i := range value {
			value[i] = s.value(value[i])
		}
	case map[string]any:
		clean := make(map[string]any, len(value))
		for key, member := range value {
			clean[s.Text(key)] = s.value(member)
		}
		return clean
	}
	return value
}
