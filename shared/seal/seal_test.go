package seal_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"agentcontroller/shared/seal"
)

func withKey(key string) *seal.Sealer {
	return seal.New(func(context.Context) (string, error) { return key, nil })
}

func TestOnlyTheSameKeyAndPurposeOpen(t *testing.T) {
	ctx := t.Context()
	sealed, err := withKey("one").Close(ctx, "a secret", "token of first")
	require.NoError(t, err)
	plain, err := withKey("one").Open(ctx, sealed, "token of first")
	require.NoError(t, err)
	require.Equal(t, "a secret", plain)

	_, err = withKey("two").Open(ctx, sealed, "token of first")
	require.ErrorIs(t, err, seal.ErrUnreadable)
	_, err = withKey("one").Open(ctx, sealed, "token of second")
	require.ErrorIs(t, err, seal.ErrUnreadable)
	for _, damaged := range []string{"", "v1.", "v1.!", sealed[:len(sealed)-4], "v2" + sealed[2:]} {
		_, err = withKey("one").Open(ctx, damaged, "token of first")
		require.ErrorIs(t, err, seal.ErrUnreadable, damaged)
	}
}

func TestKeyIsAskedForUntilItComes(t *testing.T) {
	asked, outage := 0, errors.New("outage")
	sealer := seal.New(func(context.Context) (string, error) {
		if asked++; asked == 1 {
			return "", outage
		}
		return "key", nil
	})
	_, err := sealer.Close(t.Context(), "a secret", "test")
	require.ErrorIs(t, err, outage)
	for range 2 {
		_, err = sealer.Close(t.Context(), "a secret", "test")
		require.NoError(t, err)
	}
	require.Equal(t, 2, asked)
}
