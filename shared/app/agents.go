package app

import (
	"context"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

var (
	errBadAgentToken = fault.New(fault.Unauthenticated, "invalid_agent_token", "This token has lapsed, its thread has ended, or its connector has been revoked.")
	errThreadEnded   = fault.New(fault.Gone, "thread_ended", "Its thread has been archived or deleted.")
)

// AgentToken is a secret that is shown once.
type AgentToken struct {
	Token     string    `json:"token"`
	ExpiresAt wire.Time `json:"expiresAt"`
}

// IssueAgentToken lets an agent on the connector's laptop act for one of its threads.
func (a *App) IssueAgentToken(ctx context.Context, connector environment.Connector, threadID wire.String) (AgentToken, error) {
	id, err := threadID.Required("threadId", wire.MaxID)
	if err == nil {
		_, err = a.environmentWithThread(ctx, connector.UserID, connector.EnvironmentID, id)
	}
	if err != nil {
		return AgentToken{}, err
	}
	issued := AgentToken{ident.Secret(), a.Now().Plus(tool.TokenLife)}
	token := tool.Token{Hash: ident.Hash(issued.Token), ConnectorID: connector.ID, ThreadID: id, ExpiresAt: issued.ExpiresAt}
	return issued, a.create(ctx, token, strayOf(connector.UserID, "", token))
}

// AuthenticateAgent finds the thread that a token acts for. The caller's id is its connector's.
func (a *App) AuthenticateAgent(ctx context.Context, secret string) (Caller, error) {
	token, found, err := table.Find[tool.Token](ctx, a.Table, tool.TokenKey(secret))
	if err != nil {
		return Caller{}, err
	}
	if !found || token.ExpiresAt.Reached(a.Now()) {
		return Caller{}, errBadAgentToken
	}
	place, err := a.agentPlace(ctx, token.ConnectorID, token.ThreadID)
	return Caller{Actor: audit.Actor{UserID: place.UserID, Type: audit.Agent, ID: wire.String(token.ConnectorID)}, Place: place}, err
}

func (a *App) agentPlace(ctx context.Context, connectorID, threadID string) (tool.Place, error) {
	connector, found, err := connectors.find(ctx, a.Table, connectorID)
	if err != nil {
		return tool.Place{}, err
	}
	if !found || connector.Revoked() {
		return tool.Place{}, errBadAgentToken
	}
	place := tool.Place{UserID: connector.UserID, EnvironmentID: connector.EnvironmentID, ThreadID: threadID}
	shown, err := threadAt(ctx, a.Table, place)
	if err != nil {
		return tool.Place{}, err
	}
	if shown == nil {
		return tool.Place{}, errBadAgentToken
	}
	place.ProjectID = shown.ProjectID
	return place, nil
}

func threadKey(place tool.Place) table.Key {
	return thread.Scope{UserID: place.UserID, EnvironmentID: place.EnvironmentID}.LiveKey(protocol.KindThread, protocol.Key(place.ThreadID))
}

// threadAt returns nil for a thread that has ended.
func threadAt(ctx context.Context, from table.Reader, place tool.Place) (*protocol.Thread, error) {
	row, _, err := table.Find[thread.Row](ctx, from, threadKey(place))
	return row.Record.Thread, err
}
