package app

import (
	"cmp"
	"context"

	"agentcontroller/shared/logs"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// logCommands logs each new status under the request that made the command, whichever function stores it.
func (a *App) logCommands(_ context.Context, tx *table.Tx, _ wire.Time) error {
	for _, change := range table.Changes[command.Command](tx) {
		c := change.After
		was := change.Before().Status
		if c.Status == was {
			continue
		}
		fields := []any{"command", c.ID, "status", c.Status, "intent", c.Intent.Type, "environment", c.EnvironmentID}
		if was == "" {
			fields = append(fields, logs.CommandsAccepted.Of(1))
		}
		if took := c.Metrics.DispatchDurationMs; was == command.Queued && took != nil {
			fields = append(fields, logs.DispatchTime.Of(*took))
		}
		if metric, counted := map[command.Status]logs.Metric{command.Failed: logs.CommandsFailed, command.Unknown: logs.CommandsUnknown}[c.Status]; counted {
			fields = append(fields, metric.Of(1))
		}
		tx.After(func(ctx context.Context) {
			a.Log.InfoContext(logs.WithRequest(ctx, cmp.Or(c.TraceID, logs.Request(ctx))), "command", fields...)
		})
	}
	return nil
}
