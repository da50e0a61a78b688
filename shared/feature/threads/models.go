package threads

import (
	"cmp"
	"context"
	"slices"

	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/model/catalogue"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
)

// Narrowing leaves available the providers that suit a project or a thread.
type Narrowing func(catalogue.Harnesses) catalogue.Harnesses

// InProject narrows to what a new thread can run in a project.
func InProject(project protocol.Project) Narrowing {
	return func(all catalogue.Harnesses) catalogue.Harnesses { return all.In(project) }
}

// ForThread takes nil for a thread that the projection lacks.
func ForThread(shown *protocol.Thread) Narrowing {
	return func(all catalogue.Harnesses) catalogue.Harnesses {
		if shown == nil {
			return all
		}
		return all.For(*shown)
	}
}

// ChooseModel picks the model for a new thread.
func (f *Feature) ChooseModel(
	ctx context.Context,
	env environment.Environment,
	requested *protocol.ModelSelection,
	project protocol.Project,
) (protocol.ModelSelection, *catalogue.Recovery, error) {
	requested = catalogue.Tidy(requested)
	wish := cmp.Or(requested, catalogue.Selection(project.DefaultModelSelection))
	known, source, err := f.catalogueFor(ctx, env, wish, InProject(project))
	if err != nil {
		return protocol.ModelSelection{}, nil, err
	}
	return catalogue.Choose(known, source, requested, catalogue.Place{Project: project, Workspace: env.Workspace})
}

// CheckModel returns a wish as its provider spells it, and never another in its place.
func (f *Feature) CheckModel(
	ctx context.Context,
	env environment.Environment,
	wish protocol.ModelSelection,
	narrow Narrowing,
) (*protocol.ModelSelection, error) {
	known, source, err := f.catalogueFor(ctx, env, &wish, narrow)
	spelled, invalid := narrow(known.Harnesses()).Validate(wish)
	if err == nil && invalid != nil {
		err = invalid.Refusal(wish, source)
	}
	return &spelled, err
}

// catalogueFor is the one to judge a wish by. The mirror may be minutes old, so the machine is asked again before a wish is refused or replaced.
func (f *Feature) catalogueFor(
	ctx context.Context,
	env environment.Environment,
	wish *protocol.ModelSelection,
	narrow Narrowing,
) (*catalogue.Catalogue, string, error) {
	known, err := machines.StoredCatalogue(ctx, f.Table, env)
	if err == nil && (known == nil || known.Source != catalogue.FromConnector || !narrow(known.Harnesses()).Grants(wish)) {
		return f.machines.NewestCatalogue(ctx, env)
	}
	return known, catalogue.Stored, err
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
func (f *Feature) Harnesses(ctx context.Context, userID, id, projectID string) (Harnesses, error) {
	env, err := f.machines.Owned(ctx, userID, id)
	if err != nil {
		return Harnesses{}, err
	}
	known, source, err := f.machines.NewestCatalogue(ctx, env)
	if err != nil {
		return Harnesses{}, err
	}
	all := known.Harnesses().Awake(env.Workspace)
	usual := all.Resolve()
	if projectID != "" {
		project, err := f.FindProject(ctx, env, projectID)
		if err != nil {
			return Harnesses{}, err
		}
		all = all.In(*project)
		usual = all.Resolve(catalogue.Selection(project.DefaultModelSelection))
	}
	threads, err := f.latestThreads(ctx, env)
	return Harnesses{Harnesses: all, Usable: all.Usable(), ModelSelection: usual, SessionFailures: sessionFailures(threads), CatalogueSource: source}, err
}

// latestThreads is the most recently active, oldest first.
func (f *Feature) latestThreads(ctx context.Context, env environment.Environment) (threads []protocol.Thread, err error) {
	query := thread.Recent(env.ID)
	query.Limit = core.DefaultPageLimit
	listings, _, err := table.ReadPage[thread.Listing](ctx, f.Table, query)
	keys := make([]string, len(listings))
	for i, listing := range listings {
		keys[i] = listing.ThreadKey
	}
	read := core.ReadOnce(func(key string) (*protocol.Thread, error) { return f.Find(ctx, env, key) })
	core.ReadAhead(keys, read)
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
