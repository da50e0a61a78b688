package format1_test

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/shared/boltfile"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/platform/table/format1"
	"agentcontroller/shared/platform/table/sqltable"
)

// The first release wrote testdata/crashed, and was killed. Its table.db is from before both laps of the log,
// as when a crash cuts off a checkpoint. The last lap revokes a device and deletes an action. Never write it again.
const (
	revokedDevice = "dev_221ce7ad-0e85-45a2-aa7b-532e49a3e75a"
	deletedText   = "Only the old files have this"
)

var labels = map[string]string{
	"dev_d566b432-b9b2-49ed-a2cd-9747d19fe20d": "Stored",
	"dev_282f869f-fe40-4f4a-9042-b31d02413ebf": "Stored 0",
	"dev_8893859e-f447-4f6a-be9a-00250646f8be": "Stored 1",
	"dev_448d944e-c699-45b3-8201-53d269260ff6": "Stored 2",
	"dev_31099e9d-d10b-46d5-b5d9-a6ac5672ec19": "First lap 0",
	"dev_f2c5c044-658d-4654-b2bb-15ee2a718359": "First lap 1",
	"dev_0622088a-c3a1-40fb-875f-c4a78429f099": "First lap 2",
	"dev_28f401e1-7739-45a4-8083-831b427a87ce": "Second lap 0",
	"dev_20c79faf-fa3b-4a53-883b-e617508142aa": "Second lap 1",
	"dev_b3779b99-9c17-4d74-82a1-eaaacbd809fb": "Second lap 2",
}

func crashedTable(t *testing.T) (path string) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/crashed")))
	return filepath.Join(dir, "table.db")
}

func read(t *testing.T, path string) []byte {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

// start does what a gateway's start does.
func start(path string) (*sqltable.Table, error) {
	if _, err := format1.Migrate(path); err != nil {
		return nil, err
	}
	store, err := sqltable.Open(path)
	if err != nil {
		return nil, err
	}
	return store, format1.RemoveLog(path)
}

func startsWhole(t *testing.T, path string) {
	store, err := start(path)
	require.NoError(t, err)
	field := func(partition, name string) string {
		item, err := store.Get(t.Context(), table.Key{Partition: partition, Sort: "self"})
		require.NoError(t, err, partition)
		return gjson.GetBytes(item.Data, name).String()
	}
	for id, label := range labels {
		require.Equal(t, label, field(id, "label"))
	}
	require.Equal(t, "2027-01-02T03:14:36.987Z", field(revokedDevice, "revokedAt"))
	require.Equal(t, "2", field("format", "version"))
	require.NoError(t, store.Close())

	left, err := filepath.Glob(path + "*")
	require.NoError(t, err)
	require.Subset(t, []string{path, path + "-wal", path + "-shm", path + "-commits"}, left)
	require.False(t, bytes.Contains(read(t, path), []byte(deletedText)))
}

func TestAnUnmergedLogIsMigratedAndNothingOldStays(t *testing.T) {
	path := crashedTable(t)
	require.True(t, bytes.Contains(read(t, path), []byte(deletedText)))
	require.False(t, bytes.Contains(read(t, path), []byte("First lap")))
	startsWhole(t, path)
	startsWhole(t, path)
}

func TestTheFirstReleaseCannotOpenAMigratedTable(t *testing.T) {
	path := crashedTable(t)
	startsWhole(t, path)
	_, err := boltfile.Open(path)
	assert.ErrorContains(t, err, "invalid database")
}

func TestATableThatTheFirstReleaseHasOpenIsLeftAlone(t *testing.T) {
	path := crashedTable(t)
	held, err := boltfile.Open(path)
	require.NoError(t, err)
	_, err = start(path)
	require.ErrorIs(t, err, boltfile.ErrInUse)
	require.NoError(t, held.Close())
	startsWhole(t, path)
}

// TestMain is also the process that is killed.
func TestMain(m *testing.M) {
	path := os.Getenv("MIGRATE")
	if path == "" {
		os.Exit(m.Run())
	}
	fmt.Println("beginning")
	if _, err := start(path); err != nil {
		panic(err)
	}
}

func TestAMigrationSurvivesBeingKilledAtAnyPoint(t *testing.T) {
	migrate := func(path string, killAfter time.Duration) time.Duration {
		child := exec.Command(os.Args[0])
		child.Env = append(os.Environ(), "MIGRATE="+path)
		out, err := child.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, child.Start())
		_, err = bufio.NewReader(out).ReadString('\n')
		require.NoError(t, err)
		began := time.Now()
		defer time.AfterFunc(killAfter, func() { _ = child.Process.Kill() }).Stop()
		_ = child.Wait()
		return time.Since(began)
	}
	whole := migrate(crashedTable(t), time.Minute)
	for step := range time.Duration(40) {
		path := crashedTable(t)
		migrate(path, whole*step/40)
		startsWhole(t, path)
	}
}

func TestAFlippedBitInTheLogIsRefused(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 1))
	for _, suffix := range []string{".log0", ".log1"} {
		path := crashedTable(t)
		whole, before := read(t, path+suffix), read(t, path)
		written := bytes.LastIndex(whole, []byte(" lap 2"))
		require.Positive(t, written)
		for _, bit := range append([]int{0, 31, 32, 63}, dice.Perm(8 * written)[:30]...) {
			flipped := bytes.Clone(whole)
			flipped[bit/8] ^= 1 << (bit % 8)
			require.NoError(t, os.WriteFile(path+suffix, flipped, 0o600))
			_, err := start(path)
			require.ErrorContains(t, err, path+suffix+" cannot be trusted", "bit %d", bit)
		}
		require.NoError(t, os.WriteFile(path+suffix, whole[:written], 0o600))
		_, err := start(path)
		require.ErrorContains(t, err, path+suffix+" cannot be trusted")
		require.True(t, bytes.Equal(before, read(t, path)))
	}
}

func TestAnEmptyCutOrGarbledTableIsRefusedWithItsLogKept(t *testing.T) {
	whole := read(t, "testdata/crashed/table.db")
	garbled := append(bytes.Clone(whole[:8192]), bytes.Repeat([]byte{0xAB}, len(whole)-8192)...)
	for _, content := range [][]byte{{}, whole[:10], whole[:5000], whole[:20_000], garbled} {
		path := crashedTable(t)
		require.NoError(t, os.WriteFile(path, content, 0o600))
		_, err := start(path)
		require.ErrorContains(t, err, path+" cannot be trusted", "at %d bytes", len(content))
		require.ErrorContains(t, err, "agentctl restore")
		require.FileExists(t, path+".log0")
	}
}
