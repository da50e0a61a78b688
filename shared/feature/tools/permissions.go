package tools

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

func readPermissions(ctx context.Context, from table.Reader, c tool.Connection) (tool.Permissions, error) {
	none := tool.NoPermissions(c)
	permissions, found, err := table.Find[tool.Permissions](ctx, from, none.Key())
	if !found {
		return none, err
	}
	return permissions, nil
}

// carryRestrictions keeps a change of address from lifting a denial.
func carryRestrictions(ctx context.Context, tx *table.Tx, from, to tool.Connection) error {
	if from.Origin() == to.Origin() {
		return nil
	}
	old, err := readPermissions(ctx, tx, from)
	if err != nil {
		return err
	}
	permissions, err := readPermissions(ctx, tx, to)
	if err != nil {
		return err
	}
	permissions.Inherit(old)
	tx.Put(permissions)
	return permissions.Check()
}

// ToolView is a tool of a connection's, for its owner.
type ToolView struct {
	ToolRef        string          `json:"toolRef"`
	Name           string          `json:"name"`
	Title          string          `json:"title"`
	Description    string          `json:"description"`
	Scope          string          `json:"scope" enum:"read,write"`
	Version        string          `json:"version" doc:"The hash of its definition."`
	Permission     string          `json:"permission" enum:"allowed,ask_first,denied"`
	RequiredScopes []string        `json:"requiredScopes,omitempty"`
	InputSchema    json.RawMessage `json:"inputSchema"`
}

func viewTool(account tool.Account, e tool.Entry) ToolView {
	return ToolView{
		ToolRef: tool.Ref(account.Service, e.Name), Name: e.Name, Title: e.Label(), Description: e.Description, Scope: e.Scope(),
		Version: e.Version, Permission: account.Permissions.Of(e), RequiredScopes: e.RequiredScopes, InputSchema: e.InputSchema,
	}
}

func (f *Feature) readAccount(ctx context.Context, from table.Reader, userID, connectionID string) (tool.Account, error) {
	c, err := readConnection(ctx, from, userID, connectionID)
	if err != nil {
		return tool.Account{}, err
	}
	return f.account(ctx, from, c)
}

// ConnectionTools pages through a connection's catalog by name, as it was last listed. With a query, it has only what fits.
func (f *Feature) ConnectionTools(ctx context.Context, userID, connectionID, query string, request core.PageRequest) (page core.Page[ToolView], err error) {
	after, err := base64.RawURLEncoding.DecodeString(request.Cursor)
	if err != nil {
		return page, fault.Field("cursor", "must be the nextCursor of an earlier page of this list")
	}
	if err := wire.Limit("query", query, tool.MaxQuery); err != nil {
		return page, err
	}
	wanted := tool.ParseQuery(query)
	err = f.Look(ctx, func(tx *table.Tx) error {
		account, err := f.readAccount(ctx, tx, userID, connectionID)
		page = core.Page[ToolView]{Items: []ToolView{}}
		size := 0
		for _, entry := range account.Catalog {
			if entry.Name <= string(after) || (!wanted.Empty() && wanted.Fits(&entry) == 0) {
				continue
			}
			view := viewTool(account, entry)
			size += protocol.Size(view)
			if len(page.Items) == request.Limit || (size > core.MaxPageBytes && len(page.Items) > 0) {
				page.NextCursor = wire.String(base64.RawURLEncoding.EncodeToString([]byte(page.Items[len(page.Items)-1].Name)))
				break
			}
			page.Items = append(page.Items, view)
		}
		return err
	})
	return page, err
}

// ChosenPermission is how a tool stands after an owner's choice.
type ChosenPermission struct {
	Name       string `json:"name"`
	Permission string `json:"permission" enum:"allowed,ask_first,denied"`
}

// SetPermissions records an owner's choices, by tool name, for every account of the connection's service.
func (f *Feature) SetPermissions(ctx context.Context, by audit.Actor, connectionID string, choices map[string]string) (chosen []ChosenPermission, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		account, err := f.readAccount(ctx, tx, by.UserID, connectionID)
		if err == nil && len(choices) == 0 {
			err = fault.Field("permissions", "must name at least one tool")
		}
		chosen = nil
		if err != nil {
			return err
		}
		for name, permission := range choices {
			entry, listed := account.Catalog.Find(name)
			if !listed {
				return fault.Field("permissions", "names %.100q, which this connection does not have", name)
			}
			if err := account.Permissions.Choose(entry, strings.ToLower(strings.TrimSpace(permission))); err != nil {
				return err
			}
			chosen = append(chosen, ChosenPermission{name, account.Permissions.Of(entry)})
		}
		slices.SortFunc(chosen, func(x, y ChosenPermission) int { return strings.Compare(x.Name, y.Name) })
		recorded := map[string]any{"count": len(chosen), "tools": chosen[:min(len(chosen), tool.MaxAskedTools)]}
		tx.Guard(account.Key())
		tx.Put(account.Permissions, audit.New(by, "connection.permissions_changed", connectionID, recorded, now))
		return account.Permissions.Check()
	})
	return chosen, err
}
