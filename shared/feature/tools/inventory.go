package tools

import (
	"context"
	"slices"
	"strings"

	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
)

// inventory is an account's connections, oldest first, and their grants.
type inventory struct {
	userID      string
	connections []tool.Connection
	grants      map[string]tool.Grants
}

func readInventory(ctx context.Context, from table.Reader, userID string) (inventory, error) {
	held := inventory{userID: userID, grants: map[string]tool.Grants{}}
	query := tool.Inventory(userID)
	for more := true; more; more = query.After != "" {
		page, err := from.Query(ctx, query)
		if err != nil {
			return held, err
		}
		for _, item := range page.Items {
			if err := held.add(item); err != nil {
				return held, err
			}
		}
		query.After = page.Next
	}
	slices.SortStableFunc(held.connections, func(x, y tool.Connection) int { return x.CreatedAt.Compare(y.CreatedAt.Time) })
	return held, nil
}

func (i *inventory) add(item table.Item) error {
	if strings.HasPrefix(item.Key.Sort, tool.ConnectionPrefix) {
		return table.WithRow(item, func(c tool.Connection) error {
			i.connections = append(i.connections, c)
			return nil
		})
	}
	return table.WithRow(item, func(grants tool.Grants) error {
		i.grants[grants.Service] = grants
		return nil
	})
}

func (i inventory) grantsOf(service string) tool.Grants {
	return tool.Grants{UserID: i.userID, Service: service, List: i.grants[service].List}
}

// services names those that have a connection for an environment.
func (i inventory) services(environmentID string) (names []string) {
	for _, c := range i.connections {
		if c.Serves(environmentID) && !slices.Contains(names, c.Service) {
			names = append(names, c.Service)
		}
	}
	return names
}

// access decides how a thread stands with a service. If tx commits, it does so only while that still holds.
func (f *Feature) access(ctx context.Context, tx *table.Tx, held inventory, place tool.Place, service string) (tool.Access, error) {
	access := tool.Access{Service: service}
	grants := held.grantsOf(service)
	for _, c := range held.connections {
		if c.Service == service && c.Serves(place.EnvironmentID) {
			access.Connections = append(access.Connections, c)
		}
	}
	tx.Guard(grants.Key())
	active, decided := grants.For(place)
	access.Revoked = decided && len(active) == 0
	for _, c := range access.Connections {
		i := slices.IndexFunc(active, func(g tool.Grant) bool { return g.ConnectionID == c.ID })
		if i < 0 {
			continue
		}
		account, err := f.account(ctx, tx, c)
		account.Grant = active[i]
		if err != nil {
			return access, err
		}
		access.Accounts = append(access.Accounts, account)
	}
	return access, nil
}

// account reads all of an Account but its grant.
func (f *Feature) account(ctx context.Context, from table.Reader, c tool.Connection) (tool.Account, error) {
	catalog, err := f.catalog(ctx, c)
	if err != nil {
		return tool.Account{}, err
	}
	permissions, err := readPermissions(ctx, from, c)
	return tool.Account{Connection: c, Catalog: catalog, Permissions: permissions}, err
}

// accessTo is access for one service alone.
func (f *Feature) accessTo(ctx context.Context, tx *table.Tx, place tool.Place, service string) (tool.Access, error) {
	held, err := readInventory(ctx, tx, place.UserID)
	if err != nil {
		return tool.Access{}, err
	}
	return f.access(ctx, tx, held, place, service)
}

// rely makes tx depend on an account being as it was read.
func rely(tx *table.Tx, account tool.Account) {
	tx.Guard(account.Key())
	tx.Guard(account.Permissions.Key())
}
