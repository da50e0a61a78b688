package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

const maxFoundServices = 40

// FoundService is how a thread stands with one service.
type FoundService struct {
	Service     string             `json:"service"`
	Name        string             `json:"name"`
	Description string             `json:"description,omitempty"`
	State       string             `json:"state" enum:"ready,available,needs_user_action,unavailable"`
	Reason      string             `json:"reason"`
	Accounts    []tool.AccountView `json:"accounts,omitempty" doc:"Those that the thread has a grant for."`
	NotGranted  []string           `json:"notGranted,omitempty" doc:"Up to 20 tools of those accounts that connection_request could add."`
	score       int
}

// FoundServices answers connections_search.
type FoundServices struct {
	Results     []FoundService `json:"results"`
	Instruction string         `json:"instruction"`
}

// servicesFor lists all that a thread could ask for by name: the catalogue, its machine's tools, and the owner's own servers.
func (f *Feature) servicesFor(ctx context.Context, held inventory, place tool.Place) ([]tool.Service, error) {
	env, _, err := f.machines.Find(ctx, place.EnvironmentID)
	services := slices.Concat(tool.Services(), machineServices(env))
	for _, c := range held.connections {
		i := slices.IndexFunc(services, func(s tool.Service) bool { return s.Service == c.Service })
		if i >= 0 {
			services[i].Aliases = append(slices.Clip(services[i].Aliases), c.Name)
		} else if c.Serves(place.EnvironmentID) {
			services = append(services, tool.Service{Service: c.Service, Name: c.Name, Kind: c.Kind})
		}
	}
	return services, err
}

// SearchConnections reads only what is stored, and contacts no provider.
func (f *Feature) SearchConnections(ctx context.Context, place tool.Place, text wire.String) (out FoundServices, err error) {
	if err := wire.Limit("query", string(text), tool.MaxQuery); err != nil {
		return out, err
	}
	query := tool.ParseQuery(string(text))
	err = f.Look(ctx, func(tx *table.Tx) error {
		held, err := readInventory(ctx, tx, place.UserID)
		if err != nil {
			return err
		}
		services, err := f.servicesFor(ctx, held, place)
		if err != nil {
			return err
		}
		asks, err := f.cards.ReadAsks(ctx, tx, place)
		if err != nil {
			return err
		}
		out.Results = []FoundService{}
		for _, service := range slices.Concat(services, tool.Detours(query, services)) {
			standing, err := f.standingWith(ctx, tx, held, asks, place, service)
			if err != nil {
				return err
			}
			if found := standing.found(query); found.score > 0 || query.Empty() || strings.EqualFold(string(text), service.Service) {
				out.Results = append(out.Results, found)
			}
		}
		return nil
	})
	rank := map[string]int{tool.Ready: 2, tool.NeedsOwner: 1}
	slices.SortStableFunc(out.Results, func(x, y FoundService) int { return cmp.Or(y.score-x.score, rank[y.State]-rank[x.State]) })
	out.Results = out.Results[:min(len(out.Results), maxFoundServices)]
	out.Instruction = "Pick the service that fits the task. If it is ready, find its tools with tool_search. If it is available or needs_user_action, " +
		"call connection_request with its service. If it is unavailable, say so, and do not go around that. Never ask for a key in chat."
	if len(out.Results) == 0 {
		out.Instruction = "No such service is known. Tell the owner, who can add its MCP server under Connections in the console. Do not invent a way to it."
	}
	return out, err
}

// standing is a thread's access to a service, with what it has asked about it.
type standing struct {
	tool.Service
	access tool.Access
	ask    tool.Ask
}

func (f *Feature) standingWith(
	ctx context.Context,
	tx *table.Tx,
	held inventory,
	asks tool.Asks,
	place tool.Place,
	service tool.Service,
) (s standing, err error) {
	s = standing{Service: service, ask: asks.Topics[service.Service]}
	// An app has no access until the owner has chosen its aggregator, whatever else that has been granted for.
	through := service.Service
	if len(service.Via) > 0 {
		through = s.ask.Provider
	}
	if slices.ContainsFunc(held.connections, func(c tool.Connection) bool { return c.Service == through }) {
		s.access, err = f.access(ctx, tx, held, place, through)
	}
	return s, err
}

func (s standing) state() (state, reason string) {
	state, reason = s.access.State()
	switch {
	case state == tool.Ready && len(s.Via) > 0:
		return state, fmt.Sprintf("The owner chose %s for it. Check with that service's tools that it is signed in to %s.", s.access.Service, s.Name)
	case state == tool.Ready || state == tool.Unavailable:
		return state, reason
	case s.ask.Status == tool.Rejected:
		return tool.Unavailable, "The owner declined it for this thread."
	case s.ask.Status == tool.Pending:
		return tool.NeedsOwner, "The owner has been asked, and has not answered yet."
	case len(s.Via) > 0 || s.Kind == tool.Aggregator:
		return state, "An aggregator would see every request. Only the owner can choose one, on the card."
	default:
		return state, reason
	}
}

func (s standing) found(query tool.Query) FoundService {
	found := FoundService{Service: s.Service.Service, Name: s.Name, Description: s.Description, Accounts: s.access.AccountViews()}
	found.State, found.Reason = s.state()
	found.score = query.Names(append([]string{s.Name}, s.Aliases...)...) + query.Mentions(s.Description)
	fits := 0
	for _, account := range s.access.Accounts {
		for i := range account.Catalog {
			entry := &account.Catalog[i]
			if account.May(*entry) {
				fits = max(fits, min(query.Fits(entry), 1))
			} else if account.Permissions.Of(*entry) != tool.Denied && len(found.NotGranted) < tool.MaxAskedTools && !slices.Contains(found.NotGranted, entry.Name) {
				found.NotGranted = append(found.NotGranted, entry.Name)
			}
		}
	}
	found.score += fits
	return found
}
