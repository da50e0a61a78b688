package tool_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/shared/clients/outbound"
	"agentcontroller/shared/model/tool"
)

func TestTheCatalogueIsWellFormed(t *testing.T) {
	kinds, owners := map[string]int{}, map[string]string{}
	for _, s := range tool.Services() {
		kinds[s.Kind]++
		assert.Regexp(t, `^[a-z][a-z0-9-]*$`, s.Service)
		for _, name := range append([]string{s.Service, s.Name}, s.Aliases...) {
			assert.NotEmpty(t, name, s.Service)
			assert.Contains(t, []string{"", s.Service}, owners[strings.ToLower(name)], "two services are called %s", name)
			owners[strings.ToLower(name)] = s.Service
		}
		assert.Regexp(t, `^[A-Z].*\.$`, s.Description)
		assert.NotEmpty(t, s.Auth, s.Service)
		assert.Subset(t, []string{tool.AuthNone, tool.AuthAPIKey, tool.AuthOAuth}, s.Auth)
		assert.Equal(t, s.Kind == tool.Aggregator, len(s.Apps) > 0, s.Service)
		_, err := outbound.Parse(s.Docs, false)
		assert.NoError(t, err, s.Service)
		if s.URL != "" || s.Kind != tool.Aggregator {
			_, err = outbound.Parse(s.URL, false)
			assert.NoError(t, err, s.Service)
		}
	}
	assert.GreaterOrEqual(t, kinds[tool.Remote], 15)
	assert.Len(t, tool.Services(), kinds[tool.Remote]+kinds[tool.Aggregator]+kinds[tool.Channel])
}
