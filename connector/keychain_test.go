package connector_test

import (
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zalando/go-keyring"

	"agentcontroller/connector"
)

// These tests replace the process's keychain with one in memory, so none is parallel.

func fileOnlyFolder(t *testing.T) connector.Folder {
	keyring.MockInit()
	folder := connector.Folder(t.TempDir())
	require.NoError(t, os.WriteFile(folder.StatePath(), []byte(`{"version":1,"connectorId":"ctr_1","secret":"first-value","t3AccessToken":"t3"}`), 0o600))
	return folder
}

func mustLoad(t *testing.T, folder connector.Folder) (connector.State, string) {
	state, err := folder.Load()
	require.NoError(t, err)
	file, err := os.ReadFile(folder.StatePath())
	require.NoError(t, err)
	return state, string(file)
}

func inKeychain(entry string) bool {
	_, err := keyring.Get("com.agent-controller.connector", entry)
	return err == nil
}

func TestSecretsMoveToTheKeychainOnlyWhenAsked(t *testing.T) {
	folder := fileOnlyFolder(t)
	state, _ := mustLoad(t, folder)
	require.NoError(t, folder.Save(state))
	_, file := mustLoad(t, folder)
	assert.Contains(t, file, "first-value")

	state.Storage, state.Rotation.Secret = connector.StorageKeychain, "second-value"
	require.NoError(t, folder.Save(state))
	require.NoError(t, folder.Update(t.Context(), func(s *connector.State) error { s.T3AccessToken = "renewed"; return nil }))
	state, file = mustLoad(t, folder)
	assert.Equal(t, []string{"first-value", "second-value", "renewed"}, []string{state.Secret, state.Rotation.Secret, state.T3AccessToken})
	assert.NotContains(t, file, "-value")

	first, second := state.SecretEntry, state.Rotation.SecretEntry
	state.Secret, state.Rotation = state.Rotation.Secret, connector.Rotation{}
	require.NoError(t, folder.Save(state))
	assert.False(t, inKeychain(first))
	assert.True(t, inKeychain(second))

	require.NoError(t, keyring.Set(connector.KeychainService, first, "as after a crash before its deletion"))
	require.NoError(t, folder.Forget())
	assert.False(t, inKeychain(first))
	assert.False(t, inKeychain(second))
}

func TestTheSecretCanLeaveTheKeychainAgain(t *testing.T) {
	folder := fileOnlyFolder(t)
	moved, err := folder.SetStorage(t.Context(), connector.StorageKeychain)
	require.NoError(t, err)
	require.True(t, moved)
	stowed, _ := mustLoad(t, folder)

	_, err = folder.SetStorage(t.Context(), connector.StorageFile)
	require.NoError(t, err)
	_, file := mustLoad(t, folder)
	assert.Contains(t, file, "first-value")
	assert.False(t, inKeychain(stowed.SecretEntry))
}

func TestACrashLeavesNoCopyOfASecret(t *testing.T) {
	folder := fileOnlyFolder(t)
	leftover, theirs := folder.StatePath()+"3305352562", folder.StatePath()+".bak"
	for _, step := range []func() error{func() error { return folder.Save(connector.State{}) }, folder.Forget} {
		require.NoError(t, errors.Join(os.WriteFile(leftover, nil, 0o600), os.WriteFile(theirs, nil, 0o600)))
		require.NoError(t, step())
		assert.NoFileExists(t, leftover)
		assert.FileExists(t, theirs)
	}
}

func TestALockedKeychainLosesNothing(t *testing.T) {
	folder := fileOnlyFolder(t)
	_, err := folder.SetStorage(t.Context(), connector.StorageKeychain)
	require.NoError(t, err)
	before, _ := mustLoad(t, folder)

	keyring.MockInitWithError(errors.New("locked"))
	_, err = folder.SetStorage(t.Context(), connector.StorageFile)
	require.ErrorIs(t, err, connector.ErrKeychain)
	require.NoError(t, folder.Update(t.Context(), func(s *connector.State) error { s.KeepAwake = true; return nil }))
	after, err := folder.Load()
	require.ErrorIs(t, err, connector.ErrKeychain)
	assert.Equal(t, before.SecretEntry, after.SecretEntry)
	assert.True(t, after.KeepAwake)
}
