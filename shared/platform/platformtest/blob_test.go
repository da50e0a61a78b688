package platformtest_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/platform/blob"
	"agentcontroller/shared/platform/blob/dirblob"
	"agentcontroller/shared/platform/blob/s3blob"
	"agentcontroller/shared/platform/platformtest"
)

// newBlobs also returns the origin of the store's relative links.
func newBlobs(t *testing.T, clock clockwork.Clock) (store blob.Store, origin string) {
	if platformtest.OnAWS() {
		stack := platformtest.NewStack(t)
		return s3blob.New(stack.Config, stack.Bucket), ""
	}
	folder := dirblob.New(t.TempDir(), []byte("key"), clock)
	server := httptest.NewServer(folder)
	t.Cleanup(server.Close)
	return folder, server.URL
}

func download(t *testing.T, address string) (int, string) {
	response, err := http.Get(address)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(body)
}

func TestBlobsStoreServeAndDelete(t *testing.T) {
	store, origin := newBlobs(t, clockwork.NewFakeClock())
	_, err := store.Get(t.Context(), "user/a")
	require.ErrorIs(t, err, blob.ErrNotFound)

	require.NoError(t, store.Put(t.Context(), "user/a", []byte("first")))
	require.NoError(t, store.Put(t.Context(), "user/a", []byte("\x00second\xff")))
	data, err := store.Get(t.Context(), "user/a")
	require.NoError(t, err)
	assert.Equal(t, "\x00second\xff", string(data))

	rest, err := store.Open(t.Context(), "user/a", 4)
	require.NoError(t, err)
	defer rest.Close()
	data, err = io.ReadAll(rest)
	require.NoError(t, err)
	assert.Equal(t, "ond\xff", string(data))

	link, err := store.SignGet(t.Context(), "user/a", "image/png", time.Minute)
	require.NoError(t, err)
	status, body := download(t, origin+link)
	assert.Equal(t, http.StatusOK, status)
	assert.Equal(t, "\x00second\xff", body)

	require.NoError(t, store.Delete(t.Context(), "user/a"))
	require.NoError(t, store.Delete(t.Context(), "user/a"))
	_, err = store.Get(t.Context(), "user/a")
	assert.ErrorIs(t, err, blob.ErrNotFound)
}

func TestBlobsAreListedAndDeletedByFolder(t *testing.T) {
	store, _ := newBlobs(t, clockwork.NewFakeClock())
	for _, key := range []string{"user/a/z", "user/a-b/c", "user/b", "user2/a"} {
		require.NoError(t, store.Put(t.Context(), key, []byte(key)))
	}
	list := func(folder, after string) []blob.Object {
		objects, err := store.List(t.Context(), folder, after, 2)
		require.NoError(t, err)
		return objects
	}
	assert.Equal(t, []blob.Object{{Key: "user/a-b/c", Size: 10}, {Key: "user/a/z", Size: 8}}, list("user", ""))
	assert.Equal(t, []blob.Object{{Key: "user/b", Size: 6}}, list("user", "user/a/z"))

	for range 2 {
		done, err := store.DeleteFolder(t.Context(), "user")
		require.NoError(t, err)
		assert.True(t, done)
	}
	assert.Empty(t, list("user", ""))
	assert.Len(t, list("user2", ""), 1)
}

func TestBlobsRefuseKeysThatCouldLeaveTheirPlace(t *testing.T) {
	store, _ := newBlobs(t, clockwork.NewFakeClock())
	for _, key := range []string{"", "../a", "/a", "a//b", "a/./b", `a\b`, "a b", "a?b"} {
		assert.ErrorIs(t, store.Put(t.Context(), key, nil), blob.ErrBadKey, key)
	}
}

func TestBlobLinksAreBoundToTheirKeyAndTime(t *testing.T) {
	if platformtest.OnAWS() {
		t.Skip("moto checks no signature")
	}
	clock := clockwork.NewFakeClock()
	store, origin := newBlobs(t, clock)
	require.NoError(t, store.Put(t.Context(), "mine", []byte("1")))
	require.NoError(t, store.Put(t.Context(), "yours", []byte("2")))
	link, err := store.SignGet(t.Context(), "mine", "image/png", time.Minute)
	require.NoError(t, err)

	status, _ := download(t, origin+strings.Replace(link, "mine", "yours", 1))
	assert.Equal(t, http.StatusForbidden, status)
	clock.Advance(2 * time.Minute)
	status, _ = download(t, origin+link)
	assert.Equal(t, http.StatusForbidden, status)
}
