package tool

import (
	"maps"
	"slices"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// What a grant is for.
const (
	ForProject     = "project"
	ForEnvironment = "environment"
	ForAccount     = "account"
)

// Statuses of a grant.
const (
	Active  = "active"
	Revoked = "revoked"
)

const (
	maxGrants = 200
	// maxRecordBytes keeps a service's grants, or its permissions, well within one item.
	maxRecordBytes = 200 << 10
)

// Place is where an agent works.
type Place struct {
	UserID        string `json:"userId"`
	EnvironmentID string `json:"environmentId"`
	ProjectID     string `json:"projectId"`
	ThreadID      string `json:"threadId"`
}

// Audience is the threads that a grant is for.
type Audience struct {
	Scope         string      `json:"scope" enum:"project,environment,account"`
	EnvironmentID wire.String `json:"environmentId"`
	ProjectID     wire.String `json:"projectId"`
}

// Audiences lists those that a place belongs to, the narrowest first.
func (p Place) Audiences() []Audience {
	environment := wire.String(p.EnvironmentID)
	return []Audience{{ForProject, environment, wire.String(p.ProjectID)}, {ForEnvironment, environment, ""}, {Scope: ForAccount}}
}

// Audience returns the one of these that has a scope.
func (p Place) Audience(scope string) (Audience, error) {
	for _, audience := range p.Audiences() {
		if audience.Scope == scope {
			return audience, nil
		}
	}
	return Audience{}, fault.Field("scope", "must be project, environment or account")
}

// Grant lets some threads use a connection's tools, as they were defined when it was given.
type Grant struct {
	ID           string `json:"id"`
	ConnectionID string `json:"connectionId"`
	Audience
	Status string `json:"status" enum:"active,revoked"`
	// Through is the catalog's revision whose every tool it covers, and Named the same for single tools.
	Through   int            `json:"through,omitempty"`
	Named     map[string]int `json:"named,omitempty"`
	CreatedAt wire.Time      `json:"createdAt"`
	UpdatedAt wire.Time      `json:"updatedAt"`
}

// Covers reports whether it is for this definition of a tool.
func (g Grant) Covers(e Entry) bool { return e.Since <= max(g.Through, g.Named[e.Name]) }

// Grants holds those of all accounts of one service, so that one read decides which applies.
type Grants struct {
	UserID  string  `json:"userId"`
	Service string  `json:"service"`
	List    []Grant `json:"list"`
}

// Key implements table.Record.
func (g Grants) Key() table.Key {
	return table.Key{Partition: Inventory(g.UserID).Partition, Sort: "grants#" + protocol.Key(g.Service)}
}

// For returns the active grants of the narrowest audience that has any grant, and whether one has.
// So a revoked grant hides the wider ones.
func (g Grants) For(place Place) (active []Grant, decided bool) {
	for _, audience := range place.Audiences() {
		for _, grant := range g.List {
			if grant.Audience == audience {
				decided = true
				if grant.Status == Active {
					active = append(active, grant)
				}
			}
		}
		if decided {
			break
		}
	}
	return active, decided
}

// Give adds the named tools, or with none all of them, to an audience's grant. One that was revoked starts afresh.
func (g *Grants) Give(c Connection, audience Audience, names []string, now wire.Time) (Grant, error) {
	i := slices.IndexFunc(g.List, func(had Grant) bool { return had.ConnectionID == c.ID && had.Audience == audience })
	if i < 0 {
		i = len(g.List)
		g.List = append(g.List, Grant{ID: ident.New("grant"), ConnectionID: c.ID, Audience: audience, CreatedAt: now})
	}
	grant := &g.List[i]
	grant.Status = Active
	grant.UpdatedAt = now
	grant.Named = maps.Clone(grant.Named)
	if len(names) == 0 {
		// Before anyone has signed in, that means the first catalog.
		grant.Through = max(c.Revision, 1)
		grant.Named = nil
	} else if grant.Named == nil {
		grant.Named = map[string]int{}
	}
	for _, name := range names {
		grant.Named[name] = c.Revision
	}
	if len(g.List) > maxGrants || protocol.Size(g) > maxRecordBytes {
		return *grant, fault.New(
			fault.Conflict,
			"too_many_grants",
			"A service has at most %d grants, in %d KiB. Forget some revoked ones.",
			maxGrants,
			maxRecordBytes>>10,
		)
	}
	return *grant, nil
}

// Revoke ends it. It stays, to hide the wider ones.
func (g *Grant) Revoke(now wire.Time) {
	if g.Status != Revoked {
		g.Status = Revoked
		g.Through = 0
		g.Named = nil
		g.UpdatedAt = now
	}
}
