package tools

import (
	"context"
	"slices"
	"strings"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// ServiceRequest is connection_request.
type ServiceRequest struct {
	Service wire.String `json:"service"`
	Tools   []string    `json:"tools,omitempty" doc:"Up to 20 names. Without any, all of them."`
}

// Requested answers it.
type Requested struct {
	Service       string      `json:"service"`
	State         string      `json:"state" enum:"ready,needs_user_action,declined,unavailable"`
	InteractionID wire.String `json:"interactionId" doc:"The card, which is a connection intent."`
	Instruction   string      `json:"instruction"`
}

const waitForOwner = "The owner has a card for this. Do what you can without it, then end your turn: a message will come when they answer. Do not ask again."

// RequestConnection raises one card for a thread and a service, however often it is asked.
func (f *Feature) RequestConnection(ctx context.Context, caller core.Caller, request ServiceRequest) (out Requested, err error) {
	name, err := request.Service.Required("service", wire.MaxID)
	if err == nil && len(request.Tools) > tool.MaxAskedTools {
		err = fault.Field("tools", "may name at most %d", tool.MaxAskedTools)
	}
	if err != nil {
		return out, err
	}
	place := caller.Place
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		held, err := readInventory(ctx, tx, place.UserID)
		if err != nil {
			return err
		}
		asks, err := f.cards.ReadAsks(ctx, tx, place)
		if err != nil {
			return err
		}
		service, err := f.findService(ctx, held, place, name)
		if err != nil {
			return err
		}
		s, err := f.standingWith(ctx, tx, held, asks, place, service)
		if err != nil {
			return err
		}
		asked, missing, err := f.pinTools(ctx, tx, s.access, request.Tools)
		out = (Requested{Service: service.Service, InteractionID: wire.String(s.ask.CardID)})
		if err != nil {
			return err
		}
		switch state, reason := s.access.State(); {
		case state == tool.Ready && !missing:
			out.State = state
			out.InteractionID = ""
			out.Instruction = "This thread can use it already. Find its tools with tool_search."
		case state == tool.Unavailable:
			out.State = state
			out.InteractionID = ""
			out.Instruction = reason + " A card would not change that. Tell the owner what you cannot do."
		case s.ask.Status == tool.Rejected:
			out.State = tool.Declined
			out.Instruction = "The owner declined this for this thread. Do not ask again. Carry on without it, or say what you cannot do."
		case s.ask.Status == tool.Pending:
			out.State = tool.NeedsOwner
			out.Instruction = waitForOwner
		default:
			card := newRequestCard(place, s, asked, now)
			out.State = tool.NeedsOwner
			out.InteractionID = wire.String(card.ID)
			out.Instruction = waitForOwner
			return f.cards.Raise(ctx, tx, caller.Actor, asks, card)
		}
		return nil
	})
	return out, err
}

// findService takes a service's id or its name in any case, and the id of any of its connections.
func (f *Feature) findService(ctx context.Context, held inventory, place tool.Place, name string) (tool.Service, error) {
	name = strings.ToLower(name)
	if i := slices.IndexFunc(held.connections, func(c tool.Connection) bool { return tool.OwnPrefix+c.ID == name }); i >= 0 {
		name = held.connections[i].Service
	}
	services, err := f.servicesFor(ctx, held, place)
	for _, named := range []func(tool.Service) bool{
		func(s tool.Service) bool { return s.Service == name },
		func(s tool.Service) bool { return strings.ToLower(s.Name) == name },
	} {
		if i := slices.IndexFunc(services, named); i >= 0 {
			return services[i], err
		}
	}
	if detour, found := tool.Detour(name); found {
		return detour, err
	}
	if err != nil {
		return tool.Service{}, err
	}
	return tool.Service{}, fault.New(fault.NotFound, "service_not_found", "There is no such service. Use the service of a result of connections_search.")
}

// pinTools fixes the definitions that a card asks for, and reports whether the thread lacks any.
// Before anything is connected there are no definitions, and the card asks for all.
func (f *Feature) pinTools(ctx context.Context, tx *table.Tx, access tool.Access, names []string) (asked []tool.AskedTool, missing bool, err error) {
	accounts := access.Accounts
	if i := slices.IndexFunc(access.Connections, func(c tool.Connection) bool { return c.ToolCount > 0 }); len(accounts) == 0 && i >= 0 {
		account, err := f.account(ctx, tx, access.Connections[i])
		if err == nil && account.AllDenied() {
			err = tool.ErrDenied
		}
		accounts = append(accounts, account)
		if err != nil {
			return nil, false, err
		}
	}
	if !slices.ContainsFunc(accounts, func(account tool.Account) bool { return len(account.Catalog) > 0 }) {
		return nil, false, nil
	}
	var bare []string
	for _, name := range names {
		bare = append(bare, strings.TrimPrefix(strings.TrimSpace(name), tool.Ref(access.Service, "")))
	}
	slices.Sort(bare)
	for _, name := range slices.Compact(bare) {
		pin, granted, err := pinTool(accounts, name)
		asked = append(asked, pin)
		missing = missing || !granted
		if err != nil {
			return nil, false, err
		}
	}
	return asked, missing, nil
}

func pinTool(accounts []tool.Account, name string) (pin tool.AskedTool, granted bool, err error) {
	for _, account := range accounts {
		entry, listed := account.Catalog.Find(name)
		if !listed {
			continue
		}
		pin = account.Ask(entry)
		granted = granted || account.May(entry)
		if pin.Permission == tool.Denied {
			return pin, false, tool.ErrDenied
		}
	}
	if pin.Name == "" {
		err = fault.New(fault.Unprocessable, "tool_not_found", "This service has no tool named %.100q. Leave tools out to ask for all.", name)
	}
	return pin, granted, err
}

func newRequestCard(place tool.Place, s standing, asked []tool.AskedTool, now wire.Time) tool.Card {
	card := tool.NewCard(tool.RequestCard, s.Service.Service, place, s.Service.Service, s.Name, now)
	card.Intent = tool.Request{Purpose: tool.ForTools, Phase: tool.Requested, Tools: asked, Provider: s.ask.Provider}
	switch {
	case s.Kind == tool.Channel:
		card.Intent.Purpose = tool.ForChannel
	case len(s.Via) > 0:
		card.Intent.App = s.Name
		card.Intent.Providers = s.Via
	case s.Kind == tool.Aggregator:
		card.Intent.Providers = []string{card.Service}
	}
	if len(card.Intent.Providers) > 0 && card.Intent.Provider == "" {
		card.Intent.Phase = tool.ChooseProvider
	}
	return card
}
