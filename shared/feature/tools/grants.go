package tools

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// GrantView is a grant as the API shows it.
type GrantView struct {
	ID           string `json:"id"`
	ConnectionID string `json:"connectionId"`
	tool.Audience
	Status    string    `json:"status" enum:"active,revoked"`
	ToolCount int       `json:"toolCount" doc:"How many of the connection's tools it covers, as they are defined now."`
	CreatedAt wire.Time `json:"createdAt"`
	UpdatedAt wire.Time `json:"updatedAt"`
}

func viewGrant(g tool.Grant, catalog tool.Catalog) GrantView {
	view := GrantView{ID: g.ID, ConnectionID: g.ConnectionID, Audience: g.Audience, Status: g.Status, CreatedAt: g.CreatedAt, UpdatedAt: g.UpdatedAt}
	for _, entry := range catalog {
		if g.Covers(entry) {
			view.ToolCount++
		}
	}
	return view
}

func (f *Feature) readGrants(ctx context.Context, from table.Reader, userID, connectionID string) (tool.Account, tool.Grants, error) {
	c, err := readConnection(ctx, from, userID, connectionID)
	if err != nil {
		return tool.Account{}, tool.Grants{}, err
	}
	grants := tool.Grants{UserID: userID, Service: c.Service}
	stored, _, err := table.Find[tool.Grants](ctx, from, grants.Key())
	if err != nil {
		return tool.Account{}, tool.Grants{}, err
	}
	grants.List = stored.List
	account, err := f.account(ctx, from, c)
	return account, grants, err
}

// Grants lists a connection's, and the revoked ones of its service's other accounts, which can hide them.
func (f *Feature) Grants(ctx context.Context, userID, connectionID string) (views []GrantView, err error) {
	err = f.Look(ctx, func(tx *table.Tx) error {
		account, grants, err := f.readGrants(ctx, tx, userID, connectionID)
		views = []GrantView{}
		for _, g := range grants.List {
			if g.ConnectionID == connectionID || g.Status == tool.Revoked {
				views = append(views, viewGrant(g, account.Catalog))
			}
		}
		return err
	})
	return views, err
}

// GrantRequest gives threads a connection's tools.
type GrantRequest struct {
	Scope         wire.String `json:"scope,omitempty" doc:"project, environment or account. By default, the narrowest that the ids name."`
	EnvironmentID wire.String `json:"environmentId,omitempty"`
	ProjectID     wire.String `json:"projectId,omitempty"`
	Tools         []string    `json:"tools,omitempty" doc:"Names to add to the grant. Without the field, all that it has now."`
}

func (f *Feature) audienceOf(ctx context.Context, userID string, request GrantRequest) (tool.Audience, error) {
	scope := strings.ToLower(string(request.Scope))
	if request.ProjectID != "" {
		scope = cmp.Or(scope, tool.ForProject)
	} else if request.EnvironmentID != "" {
		scope = cmp.Or(scope, tool.ForEnvironment)
	}
	audience, err := tool.Place{EnvironmentID: string(request.EnvironmentID), ProjectID: string(request.ProjectID)}.Audience(scope)
	if err != nil || scope == tool.ForAccount {
		return audience, err
	}
	if _, err := request.EnvironmentID.Required("environmentId", wire.MaxID); err != nil {
		return audience, err
	}
	env, err := f.machines.Owned(ctx, userID, string(request.EnvironmentID))
	if err != nil || scope == tool.ForEnvironment {
		return audience, err
	}
	if _, err := request.ProjectID.Required("projectId", wire.MaxID); err != nil {
		return audience, err
	}
	_, err = f.threads.FindProject(ctx, env, string(request.ProjectID))
	return audience, err
}

// Grant gives an audience a connection's tools, as they are defined now. A repeat changes nothing.
func (f *Feature) Grant(ctx context.Context, by audit.Actor, connectionID string, request GrantRequest) (view GrantView, err error) {
	err = core.CreateOnce(ctx, f.Core, by, &view, func(tx *table.Tx, now wire.Time) error {
		account, grants, err := f.readGrants(ctx, tx, by.UserID, connectionID)
		if err != nil {
			return err
		}
		audience, err := f.audienceOf(ctx, by.UserID, request)
		if err != nil {
			return err
		}
		if audience.EnvironmentID != "" && !account.Serves(string(audience.EnvironmentID)) {
			return fault.Field("environmentId", "must be the machine that has these tools")
		}
		if request.Tools != nil && len(request.Tools) == 0 {
			return fault.Field("tools", "is empty. Leave it out to grant all")
		}
		for _, name := range request.Tools {
			if _, listed := account.Catalog.Find(name); !listed {
				return fault.Field("tools", "names %.100q, which this connection does not have", name)
			}
		}
		given, err := give(tx, by, &grants, account, audience, request.Tools, now)
		view = viewGrant(given, account.Catalog)
		return err
	})
	return view, err
}

func give(tx *table.Tx, by audit.Actor, grants *tool.Grants, account tool.Account, audience tool.Audience, names []string, now wire.Time) (tool.Grant, error) {
	grant, err := grants.Give(account.Connection, audience, names, now)
	rely(tx, account)
	tx.Put(*grants, audit.New(by, "connection_grant.given", grant.ID, map[string]any{"connectionId": account.ID, "scope": audience.Scope}, now))
	return grant, err
}

// RevokeGrant ends a grant. Unless it is forgotten too, its threads do not fall back to a wider one.
func (f *Feature) RevokeGrant(ctx context.Context, by audit.Actor, connectionID, grantID string, forget bool) (view GrantView, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		_, grants, err := f.readGrants(ctx, tx, by.UserID, connectionID)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(grants.List, func(g tool.Grant) bool {
			return g.ID == grantID && (g.ConnectionID == connectionID || g.Status == tool.Revoked)
		})
		if i < 0 {
			return fault.Missing("grant")
		}
		grants.List[i].Revoke(now)
		view = viewGrant(grants.List[i], nil)
		if forget {
			grants.List = slices.Delete(grants.List, i, i+1)
		}
		tx.Put(grants, audit.New(by, "connection_grant.revoked", grantID, map[string]any{"connectionId": connectionID, "forgotten": forget}, now))
		return nil
	})
	return view, err
}
