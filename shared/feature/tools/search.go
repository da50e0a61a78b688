package tools

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/wire"
)

const (
	maxFoundTools = 20
	summaryLength = 200
)

// ToolQuery is tool_search.
type ToolQuery struct {
	Query  wire.String `json:"query,omitempty"`
	Source wire.String `json:"source,omitempty" doc:"Only this service, or this kind: remote, machine, aggregator or channel."`
}

// FoundTool is a tool that the thread may run.
type FoundTool struct {
	ToolRef string `json:"toolRef"`
	Title   string `json:"title"`
	Scope   string `json:"scope" enum:"read,write"`
	Source  string `json:"source" doc:"Its connection's name."`
	Summary string `json:"summary"`
}

// FoundTools answers a ToolQuery.
type FoundTools struct {
	Tools       []FoundTool `json:"tools" doc:"The best 20."`
	Total       int         `json:"total"`
	Instruction string      `json:"instruction"`
}

type toolMatch struct {
	account *tool.Account
	entry   *tool.Entry
	score   int
}

// SearchTools looks through what the thread has been granted.
func (f *Feature) SearchTools(ctx context.Context, place tool.Place, request ToolQuery) (FoundTools, error) {
	if err := wire.Limit("query", string(request.Query), tool.MaxQuery); err != nil {
		return FoundTools{}, err
	}
	var matches []toolMatch
	err := f.Look(ctx, func(tx *table.Tx) error {
		held, err := readInventory(ctx, tx, place.UserID)
		matches = nil
		for _, service := range held.services(place.EnvironmentID) {
			access, err := f.access(ctx, tx, held, place, service)
			if err != nil {
				return err
			}
			matches = append(matches, matchTools(access, request)...)
		}
		return err
	})
	// Of two that fit as well, the shorter name says less that was not asked for.
	slices.SortStableFunc(matches, func(x, y toolMatch) int { return cmp.Or(y.score-x.score, len(x.entry.Name)-len(y.entry.Name)) })
	out := FoundTools{
		Tools:       []FoundTool{},
		Total:       len(matches),
		Instruction: "Read a tool's schema with tool_describe, then run it with tool_execute. A write waits for the owner's approval.",
	}
	for _, m := range matches[:min(len(matches), maxFoundTools)] {
		summary, _ := clip.Line(m.entry.Description, summaryLength)
		out.Tools = append(out.Tools, FoundTool{tool.Ref(m.account.Service, m.entry.Name), m.entry.ShortLabel(), m.entry.Scope(), m.account.Name, summary})
	}
	if len(matches) == 0 && request.Source != "" {
		out.Instruction = "Nothing fits in that source. Search again without it before you conclude that there is no such tool."
	} else if len(matches) == 0 {
		out.Instruction = "No tool that this thread may use fits. Try other words, or look for the service with connections_search."
	}
	return out, err
}

func matchTools(access tool.Access, request ToolQuery) (matches []toolMatch) {
	query := tool.ParseQuery(string(request.Query))
	seen := map[string]bool{}
	for i := range access.Accounts {
		account := &access.Accounts[i]
		sources := []string{"", account.Service, account.Kind, account.Name, tool.OwnPrefix + account.ID}
		if !account.Enabled || !slices.ContainsFunc(sources, func(name string) bool { return strings.EqualFold(name, string(request.Source)) }) {
			continue
		}
		listed, _ := tool.FindService(account.Service)
		named := min(query.Names(account.Name, listed.Name), 2)
		for j := range account.Catalog {
			entry := &account.Catalog[j]
			if score := named + query.Fits(
				entry,
			); (score > 0 || query.Empty()) && !seen[entry.Name] && account.May(*entry) &&
				entry.VisibleTo(protocol.ForModel) {
				matches = append(matches, toolMatch{account, entry, score})
				seen[entry.Name] = true
			}
		}
	}
	return matches
}

// DescribedTool answers tool_describe.
type DescribedTool struct {
	ToolView
	Accounts    []tool.AccountView `json:"accounts"`
	Instruction string             `json:"instruction"`
}

// DescribeTool gives the definition of a tool that the thread may run.
func (f *Feature) DescribeTool(ctx context.Context, place tool.Place, ref wire.String) (out DescribedTool, err error) {
	if _, err := ref.Required("toolRef", maxToolRef); err != nil {
		return out, err
	}
	service, name := tool.ParseRef(string(ref))
	err = f.Look(ctx, func(tx *table.Tx) error {
		access, err := f.accessTo(ctx, tx, place, service)
		if err != nil {
			return err
		}
		_, err = access.Choose("")
		for _, account := range access.Accounts {
			var entry tool.Entry
			entry, err = account.Admit(name)
			if err == nil {
				out = DescribedTool{
					ToolView:    viewTool(account, entry),
					Accounts:    access.AccountViews(),
					Instruction: "Call tool_execute with arguments that fit inputSchema.",
				}
				break
			}
		}
		return err
	})
	if len(out.Accounts) > 1 {
		out.Instruction += " Name one of the accounts with accountId."
	}
	if out.Permission == tool.AskFirst {
		out.Instruction += " The owner will be asked to approve the exact call."
	}
	return out, err
}
