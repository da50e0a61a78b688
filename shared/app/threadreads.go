package app

import (
	"context"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
)

// PlacedThread is a thread and the project that it is in.
type PlacedThread struct {
	Thread  protocol.Thread   `json:"thread"`
	Project *protocol.Project `json:"project" doc:"Null while the machine has yet to report it."`
	thread.Freshness
}

// Thread reads one thread from the projection.
func (a *App) Thread(ctx context.Context, userID, environmentID, threadID string) (PlacedThread, error) {
	env, err := a.ownedEnvironment(ctx, userID, environmentID)
	if err != nil {
		return PlacedThread{}, err
	}
	shown, err := a.findThread(ctx, env, protocol.Key(threadID))
	if err != nil {
		return PlacedThread{}, err
	}
	if shown == nil {
		return PlacedThread{}, fault.New(fault.NotFound, protocol.CodeNoThread, "This machine lists no such thread. It may be archived, deleted or not made yet.")
	}
	row, _, err := table.Find[thread.Row](ctx, a.Table, scopeOf(env).LiveKey(protocol.KindProject, protocol.Key(shown.ProjectID)))
	return PlacedThread{Thread: *shown, Project: row.Record.Project, Freshness: env.On(protocol.HostName(shown.Host)).Freshness(a.Now())}, err
}

func threadCommandList(environmentID, threadID string) string {
	return commands.listName(environmentID + "#" + protocol.Key(threadID))
}

// listOnThread leaves out status intents, which do nothing to a thread.
func listOnThread(tx *table.Tx, c command.Command) {
	if c.ThreadID != "" && c.Intent.Type != command.TypeStatus {
		tx.Put(listEntry{List: threadCommandList(c.EnvironmentID, string(c.ThreadID)), Order: c.Order, ID: c.ID})
	}
}

// ThreadCommands lists a thread's commands, and reads no blob. The thread may be gone, or not made yet.
func (a *App) ThreadCommands(ctx context.Context, userID, environmentID, threadID string, page PageRequest) (Page[command.View], error) {
	if _, err := environments.evenArchived(ctx, a.Table, userID, environmentID); err != nil {
		return Page[command.View]{}, err
	}
	return list(ctx, a, table.Query{Partition: threadCommandList(environmentID, threadID)}, page, func(entry listEntry) (*command.View, error) {
		c, found, err := commands.find(ctx, a.Table, entry.ID)
		if !found {
			return nil, err
		}
		c, err = a.catchUp(ctx, c)
		c.Result = c.Result.Preview()
		return new(c.View()), err
	})
}
