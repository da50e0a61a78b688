package stacktest

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Call is what IAM is asked to allow.
type Call struct {
	Action, Resource string
	// Context has the values of condition keys.
	Context map[string]string
}

// Role is a function's.
type Role []statement

type statement struct {
	allows             bool
	actions, resources *regexp.Regexp
	condition          gjson.Result
}

// queuePolicy is AWS's own, which lets Lambda's poller read any queue.
const queuePolicy = "arn:aws:iam::aws:policy/service-role/AWSLambdaSQSQueueExecutionRole"

// Role gathers the policies of the function in a folder.
func (s Stack) Role(function string) (role Role) {
	id := LogicalID(function)
	properties := s.Resources[id+"Role"].Get("Properties")
	documents := properties.Get("Policies.#.PolicyDocument").Array()
	attached := texts(properties.Get("ManagedPolicyArns"))
	for policyID, policy := range s.Of("AWS::IAM::ManagedPolicy") {
		if slices.Contains(attached, Physical(policyID)) {
			documents = append(documents, policy.Get("PolicyDocument"))
		}
	}
	for _, document := range documents {
		for _, s := range document.Get("Statement").Array() {
			role = append(
				role,
				statement{s.Get("Effect").Str == "Allow", Wildcards(texts(s.Get("Action"))...), Wildcards(texts(s.Get("Resource"))...), s.Get("Condition")},
			)
		}
	}
	// Narrower than AWS's policy: a function is only ever given its own queue's messages.
	for _, source := range s.Of("AWS::Lambda::EventSourceMapping") {
		if source.Get("FunctionName").Str == Physical(id) && slices.Contains(attached, queuePolicy) {
			role = append(
				role,
				statement{allows: true, actions: Wildcards("sqs:ReceiveMessage", "sqs:DeleteMessage"), resources: Wildcards(source.Get("EventSourceArn").Str)},
			)
		}
	}
	return role
}

// texts reads one text, or a list of them.
func texts(value gjson.Result) (all []string) {
	for _, item := range value.Array() {
		all = append(all, item.Str)
	}
	return all
}

// Wildcards matches what any of the patterns does, in which * stands for any text.
func Wildcards(patterns ...string) *regexp.Regexp {
	quoted := make([]string, len(patterns))
	for i, pattern := range patterns {
		quoted[i] = strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")
	}
	return regexp.MustCompile("^(" + strings.Join(quoted, "|") + ")$")
}

// Allows decides as IAM does: some statement allows the call, and none denies it.
func (r Role) Allows(call Call) (allowed bool) {
	for _, s := range r {
		if s.actions.MatchString(call.Action) && s.resources.MatchString(call.Resource) && s.holds(call) {
			allowed = s.allows
			if !allowed {
				return false
			}
		}
	}
	return allowed
}

func (s statement) holds(call Call) bool {
	for operator, keys := range s.condition.Map() {
		if strings.TrimPrefix(operator, "ForAllValues:") != "StringEquals" {
			return !s.allows // an operator that we do not know counts against the call
		}
		for key, values := range keys.Map() {
			if !slices.Contains(texts(values), call.Context[key]) {
				return false
			}
		}
	}
	return true
}
