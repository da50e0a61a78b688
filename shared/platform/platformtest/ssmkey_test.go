package platformtest_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/platform/platformtest"
	"agentcontroller/shared/platform/ssmkey"
)

func TestFunctionsThatStartTogetherShareOneSealingKey(t *testing.T) {
	if !platformtest.OnAWS() {
		t.Skip("the embedded key is a file that one process holds")
	}
	stack, keys := platformtest.NewStack(t), make([]string, 6)
	var starts sync.WaitGroup
	for i := range keys {
		starts.Go(func() {
			var err error
			keys[i], err = ssmkey.ForTable(stack.Config, stack.Table)(t.Context())
			assert.NoError(t, err)
		})
	}
	starts.Wait()
	for _, key := range keys {
		require.Len(t, key, 43)
		require.Equal(t, keys[0], key)
	}
}
