package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/commands"
	"agentcontroller/shared/feature/inbox"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/protocol"
)

// shortID is what people type. It is hexadecimal, so that it never looks like a flag.
func shortID(item core.InboxItem) string { return ident.Hash(item.EnvironmentID + item.Key)[:8] }

func (c *client) inbox(ctx context.Context) (inbox inbox.Inbox, err error) {
	err = c.resolve()
	if err == nil {
		err = c.call(ctx, http.MethodGet, "/v1/inbox", nil, &inbox)
	}
	return inbox, err
}

func inboxCommand() *cobra.Command {
	var gateway client
	var asJSON bool
	command := &cobra.Command{Use: "inbox", Short: "Show all that waits for you, on all machines", Args: cobra.NoArgs}
	command.RunE = action(func(ctx context.Context, _ []string) error {
		inbox, err := gateway.inbox(ctx)
		switch {
		case err != nil:
			return err
		case asJSON:
			return printJSON(inbox)
		case len(inbox.Items) == 0 && inbox.Stale:
			say("Agents may be waiting unseen.")
		case len(inbox.Items) == 0:
			say("Nothing is waiting.")
		case inbox.Truncated:
			note("More is waiting than is shown.")
		}
		for _, item := range inbox.Items {
			say("%s", describeItem(item))
		}
		return nil
	})
	gateway.addFlags(command)
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

// describeItem indents all of an agent's text, so that none of it can pass for another item.
func describeItem(item core.InboxItem) string {
	body := []string{item.Detail, item.Diff}
	if item.Kind == protocol.BlockerQuestion {
		body = nil
	}
	if item.DeviceLabel != "" {
		body = append(body, "Sent by "+oneLine(item.DeviceLabel))
	}
	if item.Approval != nil {
		body = append(body, "Tool: "+item.Approval.ToolRef, "Account: "+item.Approval.Account.Or(item.Approval.ConnectionName))
	}
	for _, question := range item.Questions {
		body = append(body, question.Question.Question)
		for i, option := range question.Options {
			body = append(body, fmt.Sprintf("  %d. %s  %s", i+1, option.Label, option.Description))
		}
	}
	body = append(body, item.RiskReason,
		map[bool]string{true: "Only the start is shown."}[item.Truncated], map[bool]string{true: "Its machine, or what runs its agent, is away."}[item.Stale])
	text := strings.Join(slices.DeleteFunc(body, func(part string) bool { return part == "" }), "\n")
	heading := fmt.Sprintf("%s  %s [%s risk] in %q on %s", shortID(item), item.Title, item.Level, cmp.Or(item.ThreadTitle, item.ThreadID), item.EnvironmentLabel)
	return oneLine(heading) + "\n    " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n    ")
}

type approveFlags struct {
	client
	decline, forSession, asJSON bool
	answers                     []string
	message                     string
}

func approveCommand() *cobra.Command {
	var f approveFlags
	command := &cobra.Command{
		Use: "approve [ID]", Short: "Approve, decline or answer something in the inbox", Args: cobra.MaximumNArgs(1),
		Long: "Approve, decline or answer something in the inbox. With no ID, it shows the oldest and asks.\n" +
			"It needs a token with the read and approve scopes, which agentctl login gets.",
		RunE: action(f.run),
	}
	f.addFlags(command)
	command.Flags().BoolVar(&f.decline, "decline", false, "say no")
	command.Flags().BoolVar(&f.forSession, "for-session", false, "also allow it again, without asking, until the agent's session ends")
	command.Flags().StringArrayVar(&f.answers, "answer", nil, "an answer: text, an option or its number, or numbers such as 1,3. Give one for each question")
	command.Flags().StringVar(&f.message, "message", "", "say no, with this note for the agent. It sends a plan back")
	command.Flags().BoolVar(&f.asJSON, "json", false, "print the command as JSON")
	command.MarkFlagsMutuallyExclusive("decline", "for-session", "answer")
	command.MarkFlagsMutuallyExclusive("message", "for-session", "answer")
	return command
}

func (f *approveFlags) run(ctx context.Context, args []string) error {
	if len(args) == 0 && !term.IsTerminal(int(os.Stdin.Fd())) {
		return misuse("name what to approve by its ID, from agentctl inbox")
	}
	f.decline = f.decline || f.message != ""
	inbox, err := f.inbox(ctx)
	if err != nil {
		return err
	}
	id := strings.TrimSpace(strings.Join(args, ""))
	at := slices.IndexFunc(inbox.Items, func(item core.InboxItem) bool {
		return len(args) == 0 || strings.EqualFold(id, shortID(item)) || id == item.ID || id == item.Key
	})
	if at < 0 {
		return errors.New("nothing of that name is waiting. It may have been answered; see agentctl inbox")
	}
	item := inbox.Items[at]
	note("%s", describeItem(item))
	if item.Kind == protocol.BlockerQuestion && (f.decline || f.forSession) {
		return misuse("this is a question, which takes --answer")
	}
	if f.message != "" && !item.TakesMessage {
		return misuse("this takes no --message. Use --decline, and then agentctl send")
	}
	if len(args) == 0 && !f.confirm(ctx, item) {
		return errors.New("nothing was changed")
	}
	if item.Kind == tool.IntentCard || item.Kind == tool.ApprovalCard {
		return f.settleCard(ctx, item)
	}
	path, body, err := f.verdict(item)
	if err != nil {
		return err
	}
	var reply struct {
		Command command.View `json:"command"`
	}
	err = f.call(ctx, http.MethodPost, path, body, &reply)
	switch {
	case err != nil:
		return err
	case f.asJSON:
		return printJSON(reply)
	case reply.Command.Status == command.Held:
		say("Your answer is held. %s", reply.Command.Result.Reason)
	case item.Stale:
		say("Recorded. The agent gets it when it is back.")
	default:
		say("Recorded.")
	}
	return nil
}

func (f *approveFlags) confirm(ctx context.Context, item core.InboxItem) bool {
	for _, question := range item.Questions[min(len(f.answers), len(item.Questions)):] {
		f.answers = append(f.answers, ask(ctx, oneLine(question.Question.Question)+" "))
	}
	verb := map[bool]string{true: "Decline", false: "Approve"}[f.decline]
	if f.decline && item.RequestKind == protocol.RequestPlan {
		verb = "Send it back"
	}
	return item.Kind == protocol.BlockerQuestion || strings.HasPrefix(strings.ToLower(ask(ctx, verb+"? [y/N] ")), "y")
}

func (f *approveFlags) verdict(item core.InboxItem) (path string, body map[string]any, err error) {
	path = "/v1/t3/environments/" + item.EnvironmentID + "/threads/" + url.PathEscape(item.ThreadID)
	switch {
	case len(f.answers) != len(item.Questions):
		return "", nil, misuse("this takes --answer %d times", len(item.Questions))
	case item.Kind == commands.KindHold:
		return "/v1/commands/" + item.ID + map[bool]string{true: "/reject", false: "/approve"}[f.decline], nil, nil
	case item.Kind == protocol.BlockerApproval:
		decision := cmp.Or(map[bool]string{true: command.Decline}[f.decline], map[bool]string{true: command.AcceptForSession}[f.forSession], command.Accept)
		return path + "/approvals/" + item.Key, map[string]any{"decision": decision, "message": f.message}, nil
	case item.Kind == protocol.BlockerQuestion:
		answers := map[string]any{}
		for i, question := range item.Questions {
			answers[question.ID] = chosen(question, f.answers[i])
		}
		return path + "/user-input/" + item.Key, map[string]any{"answers": answers}, nil
	default:
		return "", nil, fmt.Errorf("this agentctl cannot answer a %q. Update it", item.Kind)
	}
}

// chosen turns what was typed into the question's own labels, where it names them in any case or by number.
func chosen(question core.QuestionView, typed string) (labels []string) {
	parts := []string{typed}
	if question.Shape == thread.MultiChoice && !slices.ContainsFunc(question.Options, func(o protocol.Option) bool { return o.Label == typed }) {
		parts = strings.Split(typed, ",")
	}
	for _, part := range parts {
		part = strings.TrimSpace(part)
		at := slices.IndexFunc(question.Options, func(o protocol.Option) bool { return strings.EqualFold(o.Label, part) })
		if number, err := strconv.Atoi(part); at < 0 && err == nil && number <= len(question.Options) {
			at = number - 1
		}
		if at >= 0 {
			part = question.Options[at].Label
		}
		labels = append(labels, part)
	}
	return labels
}
