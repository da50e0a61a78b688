package tools

import (
	"context"
	"slices"
	"strings"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/cards"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// SetupOptions is how an intent can be completed.
type SetupOptions struct {
	Intent              tool.IntentView       `json:"intent"`
	Service             *tool.Service         `json:"service,omitempty" doc:"What to make a new connection of. Absent for an owner's own server, and until a provider is chosen."`
	Providers           []tool.Service        `json:"providers,omitempty"`
	ExistingConnections []tool.ConnectionView `json:"existingConnections"`
	Scope               string                `json:"scope" enum:"project,environment,account" doc:"What completing it grants by default. With a connection that the thread has no grant for, that is project."`
	ChangedTools        []tool.AskedTool      `json:"changedTools,omitempty" doc:"Asked tools as they are defined now, where that differs. To accept them, complete with their versions."`
}

// SetupOptions reads what is stored, and contacts no provider.
func (f *Feature) SetupOptions(ctx context.Context, userID, id string) (out SetupOptions, err error) {
	err = f.Look(ctx, func(tx *table.Tx) error {
		card, err := f.cards.Read(ctx, tx, userID, tool.RequestCard, id)
		if err != nil {
			return err
		}
		env, _, err := environment.Records.Find(ctx, tx, card.EnvironmentID)
		if err != nil {
			return err
		}
		access, err := f.accessTo(ctx, tx, card.Place(), card.Through())
		if err != nil {
			return err
		}
		out = SetupOptions{Intent: card.IntentView(), ExistingConnections: connectionViews(access.Connections), Scope: tool.ForProject}
		for _, service := range slices.Concat(tool.Services(), machineServices(env)) {
			if service.Service == card.Through() {
				out.Service = &service
			}
			if slices.Contains(card.Intent.Providers, service.Service) {
				out.Providers = append(out.Providers, service)
			}
		}
		if len(access.Accounts) > 0 {
			out.Scope = access.Accounts[0].Grant.Scope
		}
		for _, c := range access.Connections {
			other, err := f.account(ctx, tx, c)
			if err != nil {
				return err
			}
			if out.ChangedTools == nil {
				out.ChangedTools = other.Changed(card.Intent.Tools)
			}
		}
		return err
	})
	return out, err
}

// moveRequest changes a pending intent's phase, and leaves a settled one alone.
func (f *Feature) moveRequest(ctx context.Context, userID, id, phase, problem string) error {
	return f.Update(ctx, func(tx *table.Tx, _ wire.Time) error {
		card, err := f.cards.Read(ctx, tx, userID, tool.RequestCard, id)
		if err == nil && card.Status == tool.Pending && card.Intent.Phase != tool.ChooseProvider {
			card.Intent.Phase = phase
			card.Intent.Problem = problem
			tx.Put(card)
		}
		return err
	})
}

// ChooseAggregator records that the owner agrees to an aggregator for a card.
func (f *Feature) ChooseAggregator(ctx context.Context, by audit.Actor, id string, provider wire.String) (card tool.Card, err error) {
	chosen := strings.ToLower(string(provider))
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		if card, err = f.cards.Read(ctx, tx, by.UserID, tool.RequestCard, id); err != nil {
			return err
		}
		if !slices.Contains(card.Intent.Providers, chosen) {
			return fault.Field("provider", "must be one of this intent's providers")
		}
		if card.Intent.Provider == chosen {
			return nil
		}
		card.Intent.Provider = chosen
		card.Intent.Phase = tool.Requested
		card.Intent.Problem = ""
		tx.Put(card, audit.New(by, "connection_intent.provider_chosen", id, map[string]any{"provider": chosen, "service": card.Service}, now))
		return f.cards.CheckAnswerable(ctx, tx, card)
	})
	return card, err
}

// Completion says with what an intent is met.
type Completion struct {
	ConnectionID wire.String       `json:"connectionId,omitempty" doc:"Required, but for purpose ai, which it retries."`
	Scope        wire.String       `json:"scope,omitempty" doc:"project, environment or account. By default that of the thread's present grant for this connection, or project."`
	Versions     map[string]string `json:"versions,omitempty" doc:"By tool name, the changed definitions that the owner accepts."`
}

// CompleteRequest tries the connection, and then in one commit checks all again, grants, and owes the thread its continuation.
func (f *Feature) CompleteRequest(ctx context.Context, caller core.Caller, id string, completion Completion) (cards.SettledCard, error) {
	card, err := f.cards.Get(ctx, caller.UserID, tool.RequestCard, id)
	if err == nil && card.Status == tool.Pending && card.Intent.Purpose != tool.ForModel {
		err = f.tryForRequest(ctx, card, completion)
	}
	var out cards.SettledCard
	if err == nil {
		out, err = f.cards.Settle(ctx, caller, tool.RequestCard, id, cards.Verdict{
			Status: tool.Accepted,
			Given: func(card tool.Card) bool {
				return card.Status == tool.Accepted && (card.ConnectionID == completion.ConnectionID || card.Intent.Purpose == tool.ForModel)
			},
			Apply: func(tx *table.Tx, card *tool.Card, now wire.Time) error {
				card.Intent.Problem = ""
				if card.Intent.Purpose == tool.ForModel {
					return nil
				}
				return f.grantForRequest(ctx, tx, caller, card, completion, now)
			},
		})
	}
	if refusal, refused := fault.As(err); refused && refusal.Kind == fault.Conflict {
		f.Warn(ctx, "mark a card", f.moveRequest(ctx, caller.UserID, id, tool.NeedsRetry, refusal.Message))
	}
	return out, err
}

func (f *Feature) tryForRequest(ctx context.Context, card tool.Card, completion Completion) error {
	if _, err := completion.ConnectionID.Required("connectionId", wire.MaxID); err != nil {
		return err
	}
	c, err := readConnection(ctx, f.Table, card.UserID, string(completion.ConnectionID))
	if err != nil {
		return err
	}
	err = card.CheckFits(c)
	if err == nil {
		_, err = f.checkConnection(ctx, c)
	}
	return err
}

func (f *Feature) grantForRequest(ctx context.Context, tx *table.Tx, caller core.Caller, card *tool.Card, completion Completion, now wire.Time) error {
	chosen, grants, err := f.readGrants(ctx, tx, caller.UserID, string(completion.ConnectionID))
	if err != nil {
		return err
	}
	if err := card.CheckFits(chosen.Connection); err != nil {
		return err
	}
	names, err := chosen.Accept(card.Intent.Tools, completion.Versions)
	if err != nil {
		return err
	}
	// A narrower grant would take away what the thread has.
	scope := tool.ForProject
	mine := func(g tool.Grant) bool { return g.ConnectionID == chosen.ID }
	if active, _ := grants.For(card.Place()); slices.ContainsFunc(active, mine) {
		scope = active[0].Scope
	}
	audience, err := card.Place().Audience(strings.ToLower(completion.Scope.Or(scope)))
	// Beyond what the card asks for, it is a grant like any other.
	if err == nil && audience.Scope != scope && audience.Scope != tool.ForProject {
		err = caller.Scopes.Require(account.Admin)
	}
	if err != nil {
		return err
	}
	given, err := give(tx, caller.Actor, &grants, chosen, audience, names, now)
	if active, _ := grants.For(card.Place()); err == nil && !slices.ContainsFunc(active, func(g tool.Grant) bool { return g.ID == given.ID }) {
		return fault.New(
			fault.Conflict,
			"narrower_grant",
			"A narrower grant decides for this thread, so it would still have no access. Grant it for the project.",
		)
	}
	card.ConnectionID = completion.ConnectionID
	return err
}
