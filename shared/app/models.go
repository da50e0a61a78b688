package app

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/catalogue"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// narrowing leaves available the providers that suit a project or a thread.
type narrowing func(catalogue.Harnesses) catalogue.Harnesses

func inProject(project protocol.Project) narrowing {
	return func(all catalogue.Harnesses) catalogue.Harnesses { return all.In(project) }
}

// forThread takes nil for a thread that the projection lacks.
func forThread(shown *protocol.Thread) narrowing {
	return func(all catalogue.Harnesses) catalogue.Harnesses {
		if shown == nil {
			return all
		}
		return all.For(*shown)
	}
}

// chooseModel picks the model for a new thread.
func (a *App) chooseModel(ctx context.Context, env environment.Environment, requested *protocol.ModelSelection, project protocol.Project) (protocol.ModelSelection, *catalogue.Recovery, error) {
	requested = catalogue.Tidy(requested)
	wish := cmp.Or(requested, catalogue.Selection(project.DefaultModelSelection))
	known, source, err := a.catalogueFor(ctx, env, wish, inProject(project))
	if err != nil {
		return protocol.ModelSelection{}, nil, err
	}
	return catalogue.Choose(known, source, requested, catalogue.Place{Project: project, Workspace: env.Workspace})
}

// checkModel returns a wish as its provider spells it, and never another in its place.
func (a *App) checkModel(ctx context.Context, env environment.Environment, wish protocol.ModelSelection, narrow narrowing) (*protocol.ModelSelection, error) {
	known, source, err := a.catalogueFor(ctx, env, &wish, narrow)
	spelled, invalid := narrow(known.Harnesses()).Validate(wish)
	if err == nil && invalid != nil {
		err = invalid.Refusal(wish, source)
	}
	return &spelled, err
}

// catalogueFor is the one to judge a wish by. The mirror may be minutes old, so the machine is asked again before a wish is refused or replaced.
func (a *App) catalogueFor(ctx context.Context, env environment.Environment, wish *protocol.ModelSelection, narrow narrowing) (*catalogue.Catalogue, string, error) {
	known, err := storedCatalogue(ctx, a.Table, env)
	if err == nil && (known == nil || known.Source != catalogue.FromConnector || !narrow(known.Harnesses()).Grants(wish)) {
		return a.newestCatalogue(ctx, env)
	}
	return known, catalogue.Stored, err
}

// newestCatalogue asks the machine, and falls back to what is stored. It names which it was.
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

// Catalogue reads what is stored about an environment's providers, or nil.
func (a *App) Catalogue(ctx context.Context, userID, id string) (*catalogue.Catalogue, error) {
	env, err := a.ownedEnvironment(ctx, userID, id)
	if err != nil {
		return nil, err
	}
	return storedCatalogue(ctx, a.Table, env)
}

// RegisterCatalogue stores an owner's own list of providers.
func (a *App) RegisterCatalogue(ctx context.Context, by audit.Actor, id string, entries []json.RawMessage, source wire.String) (view environment.View, parsed catalogue.Catalogue, err error) {
	err = a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		env, err := environments.owned(ctx, tx, by.UserID, id)
		if err != nil {
			return err
		}
		if parsed, err = catalogue.Parse(entries, source.Or("setup-script"), now); err != nil {
			return err
		}
		mirror, _, err := mirroredCatalogue(ctx, tx, env)
		own := catalogue.Registered{EnvironmentID: id, Catalogue: parsed, Replaces: mirror.Digest}
		tx.Delete(ctx, own.Key()) // so that the put may replace it
		tx.Put(own, audit.New(by, "environment.catalogue_updated", id, nil, now))
		view = env.View(now)
		return err
	})
	return view, parsed, err
}

// Harnesses is what an environment can run.
type Harnesses struct {
	Harnesses       catalogue.Harnesses      `json:"harnesses"`
	Usable          []string                 `json:"usable"`
	ModelSelection  *protocol.ModelSelection `json:"modelSelection" doc:"What a new thread gets when it names no model. Without projectId, that is in a project that names none."`
	SessionFailures []SessionFailure         `json:"sessionFailures" doc:"Among the 100 most recently active threads."`
	CatalogueSource string                   `json:"catalogueSource" enum:"live,registered,snapshot-only"`
}

// Harnesses asks the machine, and while it is away answers from what is stored.
// With a project's id, it says what a new thread can run there.
func (a *App) Harnesses(ctx context.Context, userID, id, projectID string) (Harnesses, error) {
	env, err := a.ownedEnvironment(ctx, userID, id)
	if err != nil {
		return Harnesses{}, err
	}
	known, source, err := a.newestCatalogue(ctx, env)
	if err != nil {
		return Harnesses{}, err
	}
	all := known.Harnesses().Awake(env.Workspace)
	usual := all.Resolve()
	if projectID != "" {
		project, err := a.findProject(ctx, env, projectID)
		if err != nil {
			return Harnesses{}, err
		}
		all = all.In(*project)
		usual = all.Resolve(catalogue.Selection(project.DefaultModelSelection))
	}
	threads, err := a.latestThreads(ctx, env)
	return Harnesses{Harnesses: all, Usable: all.Usable(), ModelSelection: usual, SessionFailures: sessionFailures(threads), CatalogueSource: source}, err
}

// latestThreads is the most recently active, oldest first.
func (a *App) latestThreads(ctx context.Context, env environment.Environment) (threads []protocol.Thread, err error) {
	query := thread.Recent(env.ID)
	query.Limit = DefaultPageLimit
	listings, _, err := readPage[thread.Listing](ctx, a.Table, query)
	keys := make([]string, len(listings))
	for i, listing := range listings {
		keys[i] = listing.ThreadKey
	}
	read := readOnce(func(key string) (*protocol.Thread, error) { return a.findThread(ctx, env, key) })
	readAhead(keys, read)
	for _, key := range keys {
		found, err := read(key)
		if err != nil {
			return nil, err
		}
		if found != nil {
			threads = append(threads, *found)
		}
	}
	slices.SortFunc(threads, func(x, y protocol.Thread) int { return cmp.Compare(x.CreatedAt, y.CreatedAt) })
	return threads, err
}
