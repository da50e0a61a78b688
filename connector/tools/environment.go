package tools

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"strings"

	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/protocol/lazy"
)

const (
	masked = "[masked]"
	// Masking a shorter value would hide ordinary words.
	shortestSecret  = 6
	maxMessageUnits = 1000
)

var (
	// ordinary is what any program needs. The rest of our environment may hold the gateway's own secrets.
	ordinary = lazy.Regexp(`(?i)^(PATH|HOME|USER|LOGNAME|LANG|LC_\w+|TZ|TMPDIR|XDG_\w+|DBUS_SESSION_BUS_ADDRESS|(HTTPS?|NO|ALL)_PROXY|SSL_CERT_(FILE|DIR)|` +
		`PATHEXT|COMSPEC|SYSTEM(ROOT|DRIVE)|USER(PROFILE|NAME)|HOME(DRIVE|PATH)|(LOCAL)?APPDATA|PROGRAM(FILES|DATA)|TE?MP)$`)
	secretName = lazy.Regexp(`(?i)token|key|secret|pass|credential|auth|cookie`)
	urlSecret  = lazy.Regexp(`://[^\s/:@]*:([^\s/@]+)@`)
	// knownSecret finds, by its shape or its label, a credential that a program has read from somewhere else.
	knownSecret = lazy.Regexp(
		`(?i)(\b(?:bearer|authorization: \w+)\s+|(?:token|secret|password|key)"?(?:=|:\s*"))[^\s"&@]+|\b(?:gh[pousr]_|github_pat_|sk-|xox[a-z]-)[\w-]{8,}`,
	)
	// urlPassword passes over a port, even with an @ later in the path.
	urlPassword = lazy.Regexp(`(://[^\s/:@]*:)\d*(?:[^\s"@\d/?#][^\s"@]*)?@`)
)

func (s Source) environment() (variables []string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); ordinary().MatchString(name) || slices.Contains(s.PassEnv, name) {
			variables = append(variables, variable)
		}
	}
	for name, value := range s.Env {
		variables = append(variables, name+"="+value)
	}
	return append(variables, "NO_COLOR=1")
}

// Environment is the ordinary variables, and those named.
func Environment(names ...string) []string { return Source{PassEnv: names}.environment() }

// secrets lists what the source is given that looks like a credential, or with all, whatever could be one. The longest comes first.
func (s Source) secrets(all bool) (values []string) {
	for _, variable := range s.environment() {
		name, value, _ := strings.Cut(variable, "=")
		if password := urlSecret().FindStringSubmatch(value); password != nil {
			values = append(values, password[1])
		}
		if !ordinary().MatchString(name) && (all || secretName().MatchString(name)) {
			values = append(values, value)
		}
	}
	for i, arg := range s.Args {
		if password := urlSecret().FindStringSubmatch(arg); password != nil {
			values = append(values, password[1])
		}
		flag, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(s.Args) {
			value = s.Args[i+1]
		}
		if strings.HasPrefix(flag, "-") && secretName().MatchString(flag) {
			values = append(values, value)
		} else if all {
			values = append(values, arg)
		}
	}
	slices.SortFunc(values, func(x, y string) int { return cmp.Compare(len(y), len(x)) })
	return slices.DeleteFunc(values, func(value string) bool { return len(value) < shortestSecret })
}

func replacer(secrets []string) *strings.Replacer {
	var pairs []string
	for _, secret := range secrets {
		// A result often has JSON inside its text.
		quoted, _ := json.Marshal(secret)
		pairs = append(pairs, secret, masked, string(quoted[1:len(quoted)-1]), masked)
	}
	return strings.NewReplacer(pairs...)
}

// maskError hides all that could be a credential.
func (s Source) maskError(text string) string {
	return MaskKnown(replacer(s.secrets(true)).Replace(text))
}

// MaskKnown hides what has the shape or the label of a credential.
func MaskKnown(text string) string {
	return knownSecret().ReplaceAllString(urlPassword().ReplaceAllString(text, "${1}"+masked+"@"), "${1}"+masked)
}

func (s Source) errorLine(text string) string {
	text, _ = clip.Line(s.maskError(text), maxMessageUnits)
	return text
}

// maskJSON applies a mask to every text in a document, and leaves one that needs none as it is.
func maskJSON(document json.RawMessage, mask func(string) string) json.RawMessage {
	var root any
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	if decoder.Decode(&root) != nil {
		return nil
	}
	changed := false
	var walk func(value any) any
	walk = func(value any) any {
		switch value := value.(type) {
		case string:
			hidden := mask(value)
			changed = changed || hidden != value
			return hidden
		case []any:
			for i := range value {
				value[i] = walk(value[i])
			}
		case map[string]any:
			for key := range value {
				value[key] = walk(value[key])
			}
		}
		return value
	}
	root = walk(root)
	if changed {
		document, _ = json.Marshal(root) // it came from JSON
	}
	return document
}
