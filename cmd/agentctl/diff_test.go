package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyWhatHoldsThePathsIsCompared(t *testing.T) {
	for typed, want := range map[string]string{"": "", "./a/b.go": "a/b.go", "a/b/ a/bc": "a", "a b": ".", "a ../b": "", "/a": ""} {
		assert.Equal(t, want, sharedFolder(strings.Fields(typed)), typed)
	}
}
