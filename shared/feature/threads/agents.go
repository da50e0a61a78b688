package threads

import (
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

var (
	errBadAgentToken = fault.New(
		fault.Unauthenticated,
		"invalid_agent_token",
		"This token has lapsed, its thread has ended, or its connector has been revoked.",
	)
	// ErrThreadEnded refuses work for a thread that has gone.
	ErrThreadEnded = fault.New(fault.Gone, "thread_ended", "Its thread has been archived or deleted.")
)

// AgentToken is a secret that is shown once.
type AgentToken struct {
	Token     string    `json:"token"`
	ExpiresAt wire.Time `json:"expiresAt"`
}

// IssueAgentToken lets an agent on the connector's machine act for one of its threads.
func (f *Feature) IssueAgentToken(ctx context.Context, connector environment.Connector, threadID wire.String) (AgentToken, error) {
	id, err := threadID.Required("threadId", wire.MaxID)
	if err == nil {
		_, err = f.EnvironmentWithThread(ctx, connector.UserID, connector.EnvironmentID, id)
	}
	if err != nil {
		return AgentToken{}, err
	}
	issued := AgentToken{ident.Secret(), f.Now().Plus(tool.TokenLife)}
	token := tool.Token{Hash: ident.Hash(issued.Token), ConnectorID: connector.ID, ThreadID: id, ExpiresAt: issued.ExpiresAt}
	return issued, f.Insert(ctx, token, owned.StrayOf(connector.UserID, "", token))
}

// AuthenticateAgent finds the thread that a token acts for. The caller's id is its connector's.
func (f *Feature) AuthenticateAgent(ctx context.Context, secret string) (core.Caller, error) {
	token, found, err := table.Find[tool.Token](ctx, f.Table, tool.TokenKey(secret))
	if err != nil {
		return core.Caller{}, err
	}
	if !found || token.ExpiresAt.Reached(f.Now()) {
		return core.Caller{}, errBadAgentToken
	}
	place, err := f.AgentPlace(ctx, token.ConnectorID, token.ThreadID)
	return core.Caller{Actor: audit.Actor{UserID: place.UserID, Type: audit.Agent, ID: wire.String(token.ConnectorID)}, Place: place}, err
}

// AgentPlace says where a connector's thread is, and refuses one that has ended.
func (f *Feature) AgentPlace(ctx context.Context, connectorID, threadID string) (tool.Place, error) {
	connector, found, err := environment.Connectors.Find(ctx, f.Table, connectorID)
	if err != nil {
		return tool.Place{}, err
	}
	if !found || connector.Revoked() {
		return tool.Place{}, errBadAgentToken
	}
	place := tool.Place{UserID: connector.UserID, EnvironmentID: connector.EnvironmentID, ThreadID: threadID}
	shown, err := At(ctx, f.Table, place)
	if err != nil {
		return tool.Place{}, err
	}
	if shown == nil {
		return tool.Place{}, errBadAgentToken
	}
	place.ProjectID = shown.ProjectID
	return place, nil
}
