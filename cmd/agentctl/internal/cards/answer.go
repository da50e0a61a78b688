package cards

import (
	"context"
	"errors"
	"fmt"

	"agentcontroller/cmd/agentctl/internal/apiclient"
	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/commands"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/protocol"
)

// Answer is what the person says to an item. The zero value approves it.
type Answer struct {
	Decline, ForSession bool
	// Texts answer its questions, in order, as they were typed.
	Texts []string
	// Message is a note for the agent, with a decline.
	Message string
}

// Result is what the gateway made of an answer.
type Result struct {
	// Reply is for a program, and Outcome for a person.
	Reply   any
	Outcome string
}

// kinds says how each kind of item is answered.
var kinds = map[string]func(Answer, context.Context, *apiclient.Client, core.InboxItem) (Result, error){
	commands.KindHold:        Answer.settleHold,
	protocol.BlockerApproval: Answer.decideApproval,
	protocol.BlockerQuestion: Answer.answerQuestions,
	tool.ApprovalCard:        Answer.settleToolCall,
	tool.RequestCard:         Answer.settleConnectionRequest,
}

// Check refuses an answer that the item cannot take, before anyone is asked to confirm it.
func (a Answer) Check(item core.InboxItem) error {
	switch {
	case item.OnlyInTerminal:
		return errors.New("this can be answered only in its terminal")
	case kinds[item.Kind] == nil:
		return fmt.Errorf("this agentctl cannot answer a %q. Answer it in the console", item.Kind)
	case item.Kind == protocol.BlockerQuestion && (a.Decline || a.ForSession):
		return cli.Misuse("this is a question, which takes --answer")
	case a.Message != "" && !item.TakesMessage:
		return cli.Misuse("this takes no --message. Use --decline, and then agentctl send")
	default:
		return nil
	}
}

// Confirm asks the questions that have no answer yet, or else whether the answer is meant.
func (a *Answer) Confirm(ctx context.Context, item core.InboxItem) bool {
	for _, question := range item.Questions[min(len(a.Texts), len(item.Questions)):] {
		a.Texts = append(a.Texts, cli.Ask(ctx, cli.OneLine(question.Question.Question)+" "))
	}
	switch {
	case item.Kind == protocol.BlockerQuestion:
		return true
	case !a.Decline:
		return cli.Confirm(ctx, "Approve?")
	case item.RequestKind == protocol.RequestPlan:
		return cli.Confirm(ctx, "Send it back?")
	default:
		return cli.Confirm(ctx, "Decline?")
	}
}

// Send gives the gateway an answer that Check has passed. The same answer twice counts once.
func (a Answer) Send(ctx context.Context, gateway *apiclient.Client, item core.InboxItem) (Result, error) {
	return kinds[item.Kind](a, ctx, gateway, item)
}

// verb ends the route of a hold or a tool call.
func (a Answer) verb() string {
	if a.Decline {
		return "/reject"
	}
	return "/approve"
}
