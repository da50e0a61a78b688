package thread

import (
	"cmp"
	"slices"
	"strings"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

const maxFreeText = 4000

// Shapes of question.
const (
	FreeText     = "free-text"
	SingleChoice = "single-choice"
	MultiChoice  = "multi-choice"
)

// Shape says how a question is answered.
func Shape(q protocol.Question) string {
	switch {
	case len(q.Options) == 0:
		return FreeText
	case q.MultiSelect:
		return MultiChoice
	default:
		return SingleChoice
	}
}

// CheckDecision refuses a decision that the approval does not offer, which T3 would pass on unchecked.
func CheckDecision(blocker protocol.Blocker, decision string) error {
	if len(blocker.Decisions) > 0 && !slices.Contains(blocker.Decisions, decision) {
		return fault.Field("decision", "must be one that this request offers: %s", strings.Join(blocker.Decisions, ", "))
	}
	return nil
}

// ResolveAnswers checks that answers fit the questions, and returns them as T3 wants them.
func ResolveAnswers(questions []protocol.Question, answers map[string][]string) (map[string]any, error) {
	resolved := make(map[string]any, len(questions))
	for _, question := range questions {
		value, problem := resolve(question, answers[question.ID])
		if problem != "" {
			return nil, fault.Field("answers", "for %.80q %s", question.ID, problem).With("questionId", question.ID)
		}
		resolved[question.ID] = value
	}
	for id := range answers {
		if _, asked := resolved[id]; !asked {
			return nil, fault.Field("answers", "has %.80q, which the agent did not ask", id)
		}
	}
	return resolved, nil
}

func resolve(question protocol.Question, given []string) (value any, problem string) {
	shape := Shape(question)
	switch {
	case len(given) == 0 || slices.Contains(given, ""):
		return nil, "is missing"
	case shape != MultiChoice && len(given) > 1:
		return nil, "must be a single value"
	case shape == FreeText && wire.Length(given[0]) > maxFreeText:
		return nil, "is over the limit of 4000 characters"
	case shape == FreeText:
		return given[0], ""
	}
	var chosen []string
	onScreen := screenLabels(question)
	for i, option := range question.Options {
		if len(chosen) < len(given) && (slices.Contains(given, strings.TrimSpace(option.Label)) || slices.Contains(given, onScreen[i])) {
			chosen = append(chosen, cmp.Or(option.Value, option.Label))
		}
	}
	switch {
	case len(chosen) != len(given):
		return nil, "must use the offered labels, each at most once"
	case shape == SingleChoice:
		return chosen[0], ""
	default:
		return chosen, ""
	}
}
