package app

import (
	"cmp"
	"context"
	"slices"

	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/policy"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
)

const (
	// One poll looks at no more rows than these.
	maxPolledBlockers = 1000
	maxPolledHolds    = 50
	// maxHoldCards is twice what firmware keeps.
	maxHoldCards = 8
	// cardBudget leaves room in a device's reply for the other fields.
	cardBudget = device.MaxReplyBytes - 400
)

// DeviceApprovals is all that waits on a device's owner, as far as it fits.
type DeviceApprovals struct {
	Commands           []command.HoldCard    `json:"commands"`
	ProviderApprovals  []thread.ApprovalCard `json:"providerApprovals"`
	UserInputRequests  []thread.QuestionCard `json:"userInputRequests"`
	Handovers          []HandoverCard        `json:"handovers" doc:"What is answered on a phone."`
	AllowedDecisions   []string              `json:"allowedDecisions"`
	CanAnswerUserInput bool                  `json:"canAnswerUserInput"`
	Waiting            int                   `json:"waiting" doc:"How many wait, shown or not."`
	Truncated          bool                  `json:"truncated,omitempty" doc:"More wait than are shown."`
	thread.Freshness
}

// DeviceApprovals answers a device's poll from the table alone. It covers
// every thread of the account, the device's own first.
func (a *App) DeviceApprovals(ctx context.Context, caller Caller, baseURL string) (DeviceApprovals, error) {
	// A controller whose poll fails says that agents may be waiting.
	if err := a.CheckDisk(); err != nil {
		return DeviceApprovals{}, err
	}
	profile, err := a.profile(ctx, caller)
	if err != nil {
		return DeviceApprovals{}, err
	}
	holds, held, err := a.holdCards(ctx, caller.UserID)
	if err != nil {
		return DeviceApprovals{}, err
	}
	environmentOf := a.environmentReader(ctx)
	found, err := a.poll(ctx, *caller.Device, environmentOf)
	if err != nil {
		return DeviceApprovals{}, err
	}
	blockers := found.blockers
	cards := found.cards
	config := caller.Device.Config
	own := func(row thread.Row) bool {
		return row.EnvironmentID == string(config.EnvironmentID) && row.Record.Blocker.ThreadID == string(config.ThreadID)
	}
	blockers = slices.Concat(
		slices.DeleteFunc(slices.Clone(blockers), func(row thread.Row) bool { return !own(row) }),
		slices.DeleteFunc(blockers, own))

	freshness := func(id, host string) (thread.Freshness, error) {
		env, err := environmentOf(id)
		env = env.On(host)
		return thread.Freshness{Stale: id != "" && !env.Current(a.Now()), ObservedAt: env.ObservedAt}, err
	}
	out := DeviceApprovals{
		Commands: []command.HoldCard{}, ProviderApprovals: []thread.ApprovalCard{}, UserInputRequests: []thread.QuestionCard{},
		AllowedDecisions: command.Decisions(profile), CanAnswerUserInput: profile.Can(policy.UserInputResponse),
		Handovers: []HandoverCard{}, Waiting: held + len(blockers) + len(cards),
	}
	if out.Freshness, err = freshness(string(config.EnvironmentID), ""); err != nil {
		return out, err
	}
	// The kinds take turns, so that none crowds another out.
	budget := cardBudget
	for i := 0; i < max(len(blockers), len(holds), len(cards)) && budget > 0; i++ {
		if i < len(blockers) {
			fresh, err := freshness(blockers[i].EnvironmentID, blockers[i].Record.Host())
			if err != nil {
				return out, err
			}
			if blockers[i].Record.Blocker.Kind == protocol.BlockerQuestion {
				addCard(&out.UserInputRequests, blockers[i].QuestionCard(fresh.Stale), &budget)
			} else {
				addCard(&out.ProviderApprovals, blockers[i].ApprovalCard(fresh.Stale), &budget)
			}
		}
		if i < len(holds) {
			addCard(&out.Commands, holds[i], &budget)
		}
		if i < len(cards) {
			addCard(&out.Handovers, handoverCard(cards[i], baseURL), &budget)
		}
	}
	out.Truncated = found.more || len(out.Handovers)+len(out.Commands)+len(out.ProviderApprovals)+len(out.UserInputRequests) < out.Waiting
	return out, nil
}

func addCard[T any](cards *[]T, card T, budget *int) {
	*budget -= protocol.Size(card) + 1
	if *budget >= 0 {
		*cards = append(*cards, card)
	}
}

type environmentReader func(id string) (environment.Environment, error)

// environmentReader reads each environment at most once.
func (a *App) environmentReader(ctx context.Context) environmentReader {
	known := map[string]environment.Environment{}
	return func(id string) (env environment.Environment, err error) {
		if _, read := known[id]; !read {
			known[id], _, err = a.findEnvironment(ctx, id)
		}
		return known[id], err
	}
}

// holdCards returns the oldest holds, and how many there are.
func (a *App) holdCards(ctx context.Context, userID string) (cards []command.HoldCard, held int, err error) {
	commands, held, err := a.heldCommands(ctx, userID, maxPolledHolds, maxHoldCards)
	for _, c := range commands {
		cards = append(cards, c.HoldCard())
	}
	return cards, held, err
}

// heldCommands counts holds up to one limit, and reads the oldest up to another.
func (a *App) heldCommands(ctx context.Context, userID string, counted, read int) (oldest []command.Command, held int, err error) {
	query := command.Holds(userID)
	query.Limit = counted
	page, err := a.Table.Query(ctx, query)
	if err != nil {
		return nil, 0, err
	}
	for _, item := range page.Items {
		hold, err := table.Decode[command.Hold](item)
		if err != nil {
			return nil, 0, err
		}
		if hold.ExpiresAt.Reached(a.Now()) {
			continue
		}
		held++
		if len(oldest) == read {
			continue
		}
		c, _, err := commands.find(ctx, a.Table, hold.CommandID)
		if err != nil {
			return nil, 0, err
		}
		if c.Status == command.Held {
			oldest = append(oldest, c)
		}
	}
	return oldest, held, nil
}

// openBlockers returns the unanswered blockers in a range, oldest first, and whether the range has more.
func (a *App) openBlockers(ctx context.Context, query table.Query, environmentOf environmentReader) (open []thread.Row, more bool, err error) {
	query.Limit = maxPolledBlockers
	page, err := a.Table.Query(ctx, query)
	if err == nil {
		open, err = a.openAmong(page.Items, environmentOf)
	}
	return open, page.Next != "", err
}

func (a *App) openAmong(blockers []table.Item, environmentOf environmentReader) (open []thread.Row, _ error) {
	for _, item := range blockers {
		row, err := table.Decode[thread.Row](item)
		if err != nil {
			return nil, err
		}
		env, err := environmentOf(row.EnvironmentID)
		if err != nil {
			return nil, err
		}
		if row.Open() && !env.GivenUpAt().Reached(a.Now()) {
			open = append(open, row)
		}
	}
	slices.SortStableFunc(open, func(x, y thread.Row) int {
		return cmp.Compare(x.Record.Blocker.RequestedAt, y.Record.Blocker.RequestedAt)
	})
	return open, nil
}
