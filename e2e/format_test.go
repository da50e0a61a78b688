package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
)

// storedFormat is what a release read from its own data folder. Its credentials open nothing else.
type storedFormat struct {
	Now                      time.Time
	Owner, Device, Connector map[string]string
	// Reads has, for each path, the stored text at each place of its reply.
	Reads map[string]map[string]string
	// Files has the SHA-256 of each exported file.
	Files map[string]string
	// Waiting is a prompt that its laptop has not been given yet, and Deleting an account that is half gone.
	Waiting, Deleting string
}

func openFormat(t *testing.T, dir string) (*rig.World, storedFormat) {
	var stored storedFormat
	require.NoError(t, json.Unmarshal(rig.Must(os.ReadFile(filepath.Join(dir, "expected.json"))), &stored))
	copied := t.TempDir()
	require.NoError(t, os.CopyFS(copied, os.DirFS(filepath.Join(dir, "data"))))
	// Private addresses stay refused, so the servers that its records name are never called.
	w := rig.PrepareWorldIn(t, copied, stored.Now, "ENABLE_DEV_TOKENS=")
	w.Serve()
	w.Owner = rig.Caller{T: t, URL: w.URL, Headers: stored.Owner}
	return w, stored
}

func readStored(w *rig.World, stored storedFormat, path string) rig.Reply {
	switch {
	case strings.HasPrefix(path, "/v1/device/"):
		return rig.Caller{T: w.T, URL: w.URL, Headers: stored.Device}.Get(path)
	case strings.HasPrefix(path, "/v1/factory/"):
		return w.Factory.Get(path)
	default:
		return w.Owner.Get(path)
	}
}

// Every release must pass this on the folders as they are. Never write one again.
func TestDataOfEveryFormatOpensWhole(t *testing.T) {
	rig.EmbeddedOnly(t)
	t.Parallel()
	formats := rig.Must(filepath.Glob("testdata/format-*"))
	require.NotEmpty(t, formats)
	for _, dir := range formats {
		t.Run(filepath.Base(dir), func(t *testing.T) { opensWhole(t, dir) })
	}
}

func opensWhole(t *testing.T, dir string) {
	w, stored := openFormat(t, dir)
	require.Greater(t, len(stored.Reads), 50)
	for path, texts := range stored.Reads {
		got := readStored(w, stored, path).Is(200)
		for place, text := range texts {
			assert.Equal(t, text, got.Text(place), "%s in %s", place, path)
		}
	}
	_, files := w.Owner.Export()
	for path, hash := range stored.Files {
		assert.Equal(t, hash, ident.Hash(files[path]), path)
	}
	direct := rig.Must(w.Gateway.Machines.DirectLinks(t.Context()))
	require.Len(t, direct, 1)
	for _, link := range direct {
		assert.Equal(t, sealedToken, link.AccessToken)
	}

	laptop := rig.Caller{T: t, URL: w.URL, Headers: stored.Connector}.Dial("/v1/connectors/ticket")
	require.NoError(t, laptop.Write(t.Context(), websocket.MessageText, protocol.NewFrame(protocol.TypeHello, protocol.Hello{JournalID: "test"}).Encode()))
	for given := false; !given; {
		_, frame, err := laptop.Read(t.Context())
		require.NoError(t, err)
		given = strings.Contains(string(frame), stored.Waiting)
	}
	require.NoError(t, laptop.CloseNow())

	// Each work row is understood: one that fails stays overdue, and its error fails the test.
	for _, wait := range []time.Duration{time.Minute, 10 * time.Minute, 2 * time.Hour, 48 * time.Hour, 400 * 24 * time.Hour} {
		w.Clock.Advance(wait)
		require.NoError(t, w.Gateway.Health.Tick(t.Context()))
		rig.Until(t, "no work is overdue", func() bool {
			for shard := range table.DueShards {
				if len(rig.Must(w.Gateway.Table.Overdue(t.Context(), shard, w.Clock.Now().Add(-time.Second), "")).Items) > 0 {
					return false
				}
			}
			return true
		})
	}
	assert.True(t, w.AwaitPass(stored.Deleting))
}
