package rig

import (
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/shared/platform/table"
)

var CountedLimits = []string{
	"USER_WRITE_RATE_LIMIT=9999",
	"DEVICE_WRITE_RATE_LIMIT=9999",
	"CONNECTOR_WRITE_RATE_LIMIT=9999",
	"DEVICE_HEARTBEAT_RATE_LIMIT=9999",
}

func (c Caller) DeleteAccount() Reply {
	return c.Post("/v1/account/deletion", Object{"accountId": c.ID})
}

// Export reads every page, and returns the records by key and the files by path.
func (c Caller) Export() (records map[string]gjson.Result, files map[string]string) {
	records = map[string]gjson.Result{}
	files = map[string]string{}
	for cursor, first := "", true; first || cursor != ""; first = false {
		page := c.Get("/v1/account/export?cursor=" + cursor).Is(200)
		for _, record := range page.Get("records").Array() {
			records[record.Get("key").String()] = record
		}
		for _, file := range page.Get("files").Array() {
			link := file.Get("url").String()
			if strings.HasPrefix(link, "/") {
				link = c.URL + link
			}
			response := Must(http.DefaultClient.Do(Must(http.NewRequestWithContext(c.T.Context(), http.MethodGet, link, nil))))
			content := Must(io.ReadAll(response.Body))
			require.NoError(c.T, response.Body.Close())
			require.Len(c.T, content, int(file.Get("sizeBytes").Int()))
			files[file.Get("path").String()] = string(content)
		}
		cursor = page.Text("nextCursor")
	}
	return records, files
}

// AwaitPass returns once a deletion has nothing more to do for now.
func (w *World) AwaitPass(userID string) (ended bool) {
	Until(w.T, "the pass is over", func() bool {
		job, err := w.Gateway.Table.Get(context.Background(), table.Key{Partition: "erasure#" + userID, Sort: "self"})
		ended = err != nil
		return ended || job.Due.At.After(w.Clock.Now())
	})
	return ended
}
