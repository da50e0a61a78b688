package apiclient

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"

	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/shared/feature/threads"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// Thread is a thread and where it is.
type Thread struct {
	protocol.Thread
	EnvironmentID    string `json:"environmentId"`
	EnvironmentLabel string `json:"environmentLabel"`
	Simulated        bool   `json:"simulated"`
	Stale            bool   `json:"stale"`
}

// Threads lists every thread: those of machines that are connected first, and then the most recently active.
func (c *Client) Threads(ctx context.Context) ([]Thread, error) {
	all := []Thread{}
	var listed struct{ Environments []environment.View }
	if err := c.Call(ctx, http.MethodGet, "/v1/t3/environments?limit=1000", nil, &listed); err != nil {
		return nil, err
	}
	for _, env := range listed.Environments {
		var cursor wire.String
		for more := env.Health.Snapshot != nil; more; more = cursor != "" {
			var page threads.Snapshot
			if err := c.Call(
				ctx,
				http.MethodGet,
				"/v1/t3/environments/"+env.ID+"/snapshot?limit=1000&cursor="+url.QueryEscape(string(cursor)),
				nil,
				&page,
			); err != nil {
				return nil, err
			}
			for _, t := range page.Snapshot.Threads {
				all = append(all, Thread{t, env.ID, env.Label, env.Simulated, page.Stale})
			}
			cursor = page.NextCursor
		}
		if env.Health.Snapshot == nil && env.ConnectorID != "" {
			cli.Note("%s has not shown its threads yet. %s", env.Label, env.Health.LastError)
		}
	}
	slices.SortFunc(all, func(x, y Thread) int {
		switch {
		case x.Stale == y.Stale:
			return cmp.Compare(y.UpdatedAt, x.UpdatedAt)
		case x.Stale:
			return 1
		default:
			return -1
		}
	})
	return all, nil
}
