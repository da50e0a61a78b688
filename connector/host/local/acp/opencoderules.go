package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/pretty"
)

// What one of OpenCode's rules can do.
const (
	actionAllow = "allow"
	actionAsk   = "ask"
	actionDeny  = "deny"
)

// harmlessPermissions change nothing outside OpenCode, and stay as the user has them.
var harmlessPermissions = strings.Fields("read glob grep list lsp skill task todowrite question plan_enter plan_exit external_directory doom_loop invalid")

// openCodeAgent is one of OpenCode's own agents: a mode such as build, or a subagent.
type openCodeAgent struct {
	name, mode string
	// rules are in order. The last one that matches decides.
	rules []openCodeRule
}

type openCodeRule struct{ Permission, Pattern, Action string }

// rulesFor returns those that can decide on a permission.
func (a openCodeAgent) rulesFor(permission string) (rules []openCodeRule) {
	for _, rule := range a.rules {
		if matches, _ := path.Match(strings.TrimSuffix(rule.Permission, " *"), permission); !matches {
			continue
		}
		rules = slices.DeleteFunc(rules, func(earlier openCodeRule) bool { return rule.Pattern == "*" || rule.Pattern == earlier.Pattern })
		rules = append(rules, rule)
	}
	return rules
}

func (a openCodeAgent) actsUnasked() bool {
	rules := slices.Concat(a.rulesFor("bash"), a.rulesFor("edit"))
	return slices.ContainsFunc(rules, func(rule openCodeRule) bool { return rule.Action == actionAllow })
}

// permissions lists those that need rules of ours, with wider names before those that they cover.
func (a openCodeAgent) permissions() []string {
	names := slices.Clone(harmlessPermissions)
	for _, rule := range a.rules {
		names = append(names, rule.Permission)
	}
	literalBytes := func(name string) int { return len(name) - strings.Count(name, "*") }
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(literalBytes(a)-literalBytes(b), len(b)-len(a), strings.Compare(a, b))
	})
	return slices.Compact(names)
}

// actionFor changes what a rule does. A denial always stays.
func (a openCodeAgent) actionFor(permission, action string, fullAccess bool) string {
	staysAllowed := action == actionAllow && slices.Contains(harmlessPermissions, permission)
	switch {
	case action == actionDeny || staysAllowed:
		return action
	case fullAccess && a.mode != "primary":
		return actionAllow
	case a.mode == "subagent":
		// OpenCode passes no request of a subagent's to an ACP client, and waits for ever.
		return actionDeny
	default:
		return actionAsk
	}
}

// restate writes all of an agent's rules again with new actions, to go after the user's.
func (a openCodeAgent) restate(all []openCodeAgent, fullAccess bool) (restated orderedObject) {
	for _, permission := range a.permissions() {
		var patterns orderedObject
		for _, rule := range a.rulesFor(permission) {
			patterns = patterns.with(rule.Pattern, a.actionFor(permission, rule.Action, fullAccess))
		}
		for _, other := range all {
			// An agent that can also be a mode asks, so as a subagent it would wait for ever.
			if permission == "task" && other.mode == "all" && !fullAccess {
				patterns = patterns.with(other.name, actionDeny)
			}
		}
		// A key that the user has would be merged in their place. With " *" it means the same, and goes last.
		restated = restated.with(permission+" *", patterns)
	}
	return restated
}

// askingSettings adds our rules to what the user has in openCodeSettings.
func askingSettings(users string, agents []openCodeAgent, fullAccess bool) (string, error) {
	text := pretty.Spec([]byte(cmp.Or(strings.TrimSpace(users), "{}")))
	settings := map[string]json.RawMessage{}
	if err := json.Unmarshal(text, &settings); err != nil {
		return "", fmt.Errorf("%s is not a JSON object (%w). Correct it", openCodeSettings, err)
	}
	byName := map[string]map[string]any{}
	if theirs := settings["agent"]; theirs != nil {
		if err := json.Unmarshal(theirs, &byName); err != nil {
			return "", fmt.Errorf("the agents in %s are not JSON objects (%w). Correct it", openCodeSettings, err)
		}
	}
	for _, a := range agents {
		if byName[a.name] == nil {
			byName[a.name] = map[string]any{}
		}
		byName[a.name]["permission"] = a.restate(agents, fullAccess)
	}
	var err error
	if settings["agent"], err = json.Marshal(byName); err != nil {
		return "", err
	}
	text, err = json.Marshal(settings)
	return string(text), err
}

// orderedObject is a JSON object whose keys keep their order.
type orderedObject []member

type member struct {
	key   string
	value any
}

// with puts a key last.
func (o orderedObject) with(key string, value any) orderedObject {
	return append(slices.DeleteFunc(o, func(m member) bool { return m.key == key }), member{key, value})
}

func (o orderedObject) MarshalJSON() ([]byte, error) {
	var members []string
	for _, m := range o {
		alone, err := json.Marshal(map[string]any{m.key: m.value})
		if err != nil {
			return nil, err
		}
		members = append(members, string(alone[1:len(alone)-1]))
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}
