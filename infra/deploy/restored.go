package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"

	"agentcontroller/shared/app/boot"
	"agentcontroller/shared/core"
	"agentcontroller/shared/platform/blob/s3blob"
	"agentcontroller/shared/platform/queue/memqueue"
	"agentcontroller/shared/platform/socket/hub"
	"agentcontroller/shared/platform/ssmkey"
	"agentcontroller/shared/platform/table/dynamotable"
	"agentcontroller/shared/seal"
	"agentcontroller/shared/settings"
)

// takeUpTable treats a table that is new to the stack as a restored one, before any function reads it.
func (d deployment) takeUpTable(ctx context.Context, out io.Writer, before stackState) error {
	table := d.parameters["ExistingTableName"]
	if table == "" || table == before.outputs["TableName"] {
		return nil
	}
	fmt.Fprintf(out, "Taking up the table %s. What had not ended in it may have run since, and is marked so.\n", table)
	defaults, err := settings.Parse(nil)
	if err != nil {
		return err
	}
	// The stack's queues and sockets still serve the old table. Its tick will find this work in the new one.
	unread := memqueue.New(d.clock)
	gateway, err := boot.Base{Settings: defaults, Clock: d.clock, Log: slog.Default()}.Finish(ctx, core.Core{
		Table:   dynamotable.New(d.aws, table),
		Blobs:   s3blob.New(d.aws, cmp.Or(d.parameters["ExistingBucketName"], before.outputs["BucketName"])),
		Seal:    seal.New(ssmkey.ForTable(d.aws, table)),
		Sockets: new(hub.Hub),
		Queues:  core.Queues{Work: unread, Push: unread, Transcription: unread, Retention: unread, Tools: unread},
	})
	if err != nil {
		return fmt.Errorf("open the table %s: %w", table, err)
	}
	if err := gateway.DoubtUnfinished(ctx); err != nil {
		return fmt.Errorf("mark what had not ended in the table %s: %w", table, err)
	}
	return nil
}
