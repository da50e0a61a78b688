package tool

import (
	"cmp"
	"fmt"
	"strconv"

	"agentcontroller/shared/protocol/lazy"
)

var plainRef = lazy.Regexp(`^[\w:.-]+/[\w./-]{1,64}$`)

// called names an approval's tool, unless its provider has made a sentence of that name.
func (c Card) called() string {
	if plainRef().MatchString(c.Approval.ToolRef) {
		return strconv.Quote(c.Approval.ToolRef)
	}
	return "a tool of " + c.ServiceName
}

// news is the prompt that tells an agent how its card was settled. The agent takes it as the owner's own words.
func (c Card) news() string {
	why := ""
	if c.Reason != "" {
		why = fmt.Sprintf(" My reason: %q.", c.Reason)
	}
	const goOn = " Then carry on with the task."
	switch {
	case c.Approval.Job != nil:
		return c.Approval.Job.rejection(why)
	case c.Status == Approved:
		return fmt.Sprintf("I have approved your call of %s. Within ten minutes, call tool_execute again with the same arguments and approvalId %q.%s",
			c.called(), c.ID, goOn)
	case c.Kind == ApprovalCard:
		return fmt.Sprintf("I have rejected your call of %s, and it did not run.%s Do not try it again, or another way to the same effect.", c.called(), why)
	case c.Status == Rejected:
		return fmt.Sprintf("I have declined to connect %s.%s Do not ask again. Carry on without it, or tell me what you cannot do.", c.ServiceName, why)
	case c.Intent.Purpose == ForModel:
		return "Your last turn failed because your sign-in had expired, and I have renewed it. Try my last request again, from where it stopped."
	case c.Intent.App != "":
		return fmt.Sprintf(
			"I have connected the aggregator %s, but it may not be signed in to %s yet. Find its tools with tool_search and source %q, and check that first.%s",
			c.Intent.Provider,
			c.Intent.App,
			c.Intent.Provider,
			goOn,
		)
	default:
		return fmt.Sprintf("I have connected %s. Find its tools with tool_search and source %q.%s", c.ServiceName, cmp.Or(c.Intent.Provider, c.Service), goOn)
	}
}
