package commands

import (
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
)

func threadCommandList(environmentID, threadID string) string {
	return command.Records.ListName(environmentID + "#" + protocol.Key(threadID))
}

// listOnThread leaves out status intents, which do nothing to a thread.
func listOnThread(tx *table.Tx, c command.Command) {
	if c.ThreadID != "" && c.Intent.Type != command.TypeStatus {
		tx.Put(owned.Entry{List: threadCommandList(c.EnvironmentID, string(c.ThreadID)), Order: c.Order, ID: c.ID})
	}
}

// OnThread lists a thread's commands, and reads no blob. The thread may be gone, or not made yet.
func (f *Feature) OnThread(ctx context.Context, userID, environmentID, threadID string, page core.PageRequest) (core.Page[command.View], error) {
	if _, err := environment.Records.EvenArchived(ctx, f.Table, userID, environmentID); err != nil {
		return core.Page[command.View]{}, err
	}
	return core.List(ctx, f.Table, table.Query{Partition: threadCommandList(environmentID, threadID)}, page, func(entry owned.Entry) (*command.View, error) {
		c, found, err := command.Records.Find(ctx, f.Table, entry.ID)
		if !found {
			return nil, err
		}
		c, err = f.catchUp(ctx, c)
		c.Result = c.Result.Preview()
		return new(c.View()), err
	})
}

// Forget deletes a command that has ended, with its place in each list. It returns its blobs, which the caller must delete.
func Forget(ctx context.Context, tx *table.Tx, c command.Command) (blobs []string) {
	tx.Delete(ctx, c.Key())
	tx.Delete(ctx, command.Records.Entry(c.UserID, c.Order, c.ID).Key())
	tx.Delete(ctx, owned.Entry{List: threadCommandList(c.EnvironmentID, string(c.ThreadID)), Order: c.Order}.Key())
	if c.LongIntent {
		blobs = append(blobs, c.BlobKey(command.IntentBlob), c.BlobKey(command.PayloadBlob))
	}
	if c.LongResponse {
		blobs = append(blobs, c.BlobKey(command.ResponseBlob))
	}
	return blobs
}
