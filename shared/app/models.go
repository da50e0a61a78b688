package app

import (
	"cmp"
	"context"
	"encoding/json"

	"agentcontroller/shared/catalogue"
	"agentcontroller/shared/environment"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/thread"
)

// chooseModel picks the model for a new thread. The mirror may be minutes
// old, so T3 is asked again before a wish is refused or replaced.
func (a *App) chooseModel(ctx context.Context, env environment.Environment, requested *protocol.ModelSelection, projectDefault json.RawMessage) (protocol.ModelSelection, *catalogue.Recovery, error) {
	requested, fallback := catalogue.Tidy(requested), catalogue.Selection(projectDefault)
	known, err := storedCatalogue(ctx, a.Table, env)
	source := catalogue.Stored
	if err == nil && (known == nil || known.Source != catalogue.FromConnector || !known.Harnesses().Grants(cmp.Or(requested, fallback))) {
		known, source, err = a.newestCatalogue(ctx, env)
	}
	if err != nil {
		return protocol.ModelSelection{}, nil, err
	}
	return catalogue.Choose(known, source, requested, fallback)
}

// newestCatalogue asks T3, and falls back to what is stored. It names which it was.
func (a *App) newestCatalogue(ctx context.Context, env environment.Environment) (*catalogue.Catalogue, string, error) {
	reply, _, err := a.ask(ctx, env, protocol.MethodCatalogue)
	if err != nil {
		return nil, "", err
	}
	if reply.Catalogue != nil {
		return &catalogue.Catalogue{Source: catalogue.FromConnector, UpdatedAt: a.Now(), Instances: reply.Catalogue.Providers}, catalogue.Live, nil
	}
	stored, err := storedCatalogue(ctx, a.Table, env)
	if stored == nil {
		return nil, catalogue.SnapshotOnly, err
	}
	return stored, catalogue.Stored, err
}

// storedCatalogue is the newer of the connector's and the owner's, or nil.
func storedCatalogue(ctx context.Context, from table.Reader, env environment.Environment) (*catalogue.Catalogue, error) {
	mirror, mirrored, err := mirroredCatalogue(ctx, from, env)
	if err != nil {
		return nil, err
	}
	own, registered, err := table.Find[catalogue.Registered](ctx, from, catalogue.Registered{EnvironmentID: env.ID}.Key())
	switch {
	case registered && (!mirrored || own.Replaces == mirror.Digest):
		return &own.Catalogue, nil
	case mirrored:
		return &catalogue.Catalogue{Source: catalogue.FromConnector, UpdatedAt: env.ObservedAt, Instances: mirror.Record.Catalogue.Providers}, err
	}
	return nil, err
}

func mirroredCatalogue(ctx context.Context, from table.Reader, env environment.Environment) (thread.Row, bool, error) {
	row, _, err := table.Find[thread.Row](ctx, from, scopeOf(env).LiveKey(protocol.KindCatalogue, protocol.Key()))
	return row, row.Record.Catalogue != nil, err
}
