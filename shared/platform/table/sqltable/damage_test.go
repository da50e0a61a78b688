package sqltable_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/platform/table/sqltable"
)

// lived returns a store's files at a crash and after a clean stop, and what it holds.
func lived(t *testing.T) (crashed, stopped folder, want map[string]string) {
	dir := t.TempDir()
	store := open(t, dir)
	for i := range 40 {
		set(t, store, fmt.Sprint("device", i), fmt.Sprint("allowed", strings.Repeat(".", i*20)))
	}
	require.NoError(t, store.Sweep(t.Context(), time.Now()))
	for i := range 20 {
		set(t, store, fmt.Sprint("device", i), "revoked")
	}
	crashed, want = files(t, dir), contents(t, store)
	require.NoError(t, store.Close())
	return crashed, files(t, dir), want
}

func (f folder) with(name string, content []byte) folder {
	changed := maps.Clone(f)
	changed[name] = content
	if content == nil {
		delete(changed, name)
	}
	return changed
}

func flipped(content []byte, bit int) []byte {
	content = bytes.Clone(content)
	content[bit/8] ^= 1 << (bit % 8)
	return content
}

func TestAFlippedBitIsRefusedOrChangesNothing(t *testing.T) {
	crashed, stopped, want := lived(t)
	dice := rand.New(rand.NewPCG(2, 2))
	for _, target := range []struct {
		from folder
		name string
	}{{crashed, logFile}, {crashed, storeFile}, {crashed, markFile}, {stopped, storeFile}} {
		refused := 0
		for range 60 {
			bit := dice.IntN(8 * len(target.from[target.name]))
			store, err := sqltable.Open(filepath.Join(target.from.with(target.name, flipped(target.from[target.name], bit)).write(t), storeFile))
			if err != nil {
				require.ErrorContains(t, err, target.name+" cannot be trusted", "bit %d", bit)
				refused++
				continue
			}
			require.Equal(t, want, contents(t, store), "bit %d of %s", bit, target.name)
			require.NoError(t, store.Close())
		}
		assert.Positive(t, refused, target.name)
	}
}

func TestAnEmptyCutOrMissingFileIsRefusedByNameAndLeftAlone(t *testing.T) {
	crashed, stopped, _ := lived(t)
	for _, target := range []struct {
		from folder
		name string
	}{{crashed, logFile}, {crashed, storeFile}, {crashed, markFile}, {stopped, storeFile}, {stopped, markFile}} {
		whole := target.from[target.name]
		for _, content := range [][]byte{nil, {}, whole[:10], whole[:len(whole)/2], whole[:len(whole)-9]} {
			before := target.from.with(target.name, content)
			dir := before.write(t)
			_, err := sqltable.Open(filepath.Join(dir, storeFile))
			require.ErrorContains(t, err, filepath.Join(dir, target.name)+" cannot be trusted", "at %d bytes", len(content))
			require.ErrorContains(t, err, "agentctl restore")
			after := files(t, dir)
			for name := range before {
				require.True(t, bytes.Equal(before[name], after[name]), "%s changed", name)
			}
		}
	}
}

func TestAnOperatorCanAcceptTheLossOfTheLog(t *testing.T) {
	crashed, _, _ := lived(t)
	lost := crashed.with(logFile, nil)
	_, err := sqltable.Open(filepath.Join(lost.write(t), storeFile))
	require.ErrorContains(t, err, "the last 20 commits")
	require.ErrorContains(t, err, "write the word accept to")

	dir := lost.with(markFile, []byte("accept\r\n")).write(t)
	store := open(t, dir)
	assert.Equal(t, "allowed", contents(t, store)["device0"])
	set(t, store, "device0", "revoked")
	assert.Equal(t, "revoked", contents(t, open(t, files(t, dir).write(t)))["device0"])
}

func TestACommitThatACrashCutOffIsDroppedWhole(t *testing.T) {
	dir := t.TempDir()
	store := open(t, dir)
	set(t, store, "kept", "1")
	before := files(t, dir)
	set(t, store, "torn", strings.Repeat("x", 10_000))
	log := files(t, dir)[logFile]
	assert.Equal(t, map[string]string{"kept": "1"}, contents(t, open(t, before.with(logFile, log[:len(log)-100]).write(t))))
}

func TestDamageInALargeStoreFailsItsReadItsBackupAndTheNextStart(t *testing.T) {
	dir := t.TempDir()
	store := open(t, dir)
	set(t, store, "device", "revoked")
	for i := range 30 {
		set(t, store, fmt.Sprint(i), strings.Repeat("x", 300<<10))
	}
	require.NoError(t, store.Close())
	path := filepath.Join(dir, storeFile)
	require.NoError(t, os.WriteFile(path, bytes.ReplaceAll(files(t, dir)[storeFile], []byte("revoked"), []byte("allowed")), 0o600))

	store = open(t, dir)
	_, err := store.Get(t.Context(), key("device"))
	require.ErrorContains(t, err, path+" cannot be trusted")
	require.ErrorContains(t, store.Copy(t.Context(), copied{map[string]*bytes.Buffer{}}.create), path+" cannot be trusted")
	require.NoError(t, store.Close())
	_, err = sqltable.Open(path)
	require.ErrorContains(t, err, path+" cannot be trusted")
}

func TestAPageThatMissedItsWriteIsRefused(t *testing.T) {
	dir := t.TempDir()
	store := open(t, dir)
	set(t, store, "device", "allowed")
	require.NoError(t, store.Sweep(t.Context(), time.Now()))
	old := files(t, dir)[storeFile]
	set(t, store, "device", "revoked")
	require.NoError(t, store.Close())
	left := files(t, dir)
	page := bytes.Index(old, []byte("allowed")) / 4096 * 4096
	copy(left[storeFile][page:], old[page:page+4096])

	_, err := sqltable.Open(filepath.Join(left.write(t), storeFile))
	require.ErrorContains(t, err, "a record is lost or out of date")
}
