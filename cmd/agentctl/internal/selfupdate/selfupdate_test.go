package selfupdate

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyAKnownEarlierVersionIsOlder(t *testing.T) {
	assert.True(t, Older("v1.9.0", "v1.10.0"))
	assert.True(t, Older("v0.0.0-20260101000000-ffffffffffff", "v0.0.0-20260102000000-000000000000+dirty"))
	assert.False(t, Older("v1.10.0", "v1.10.0+dirty"))
	assert.False(t, Older("v1.0.0", "dev"))
}
