package zone_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/model/zone"
	"agentcontroller/shared/wire"
)

func TestAZoneIsFoundInAnyCase(t *testing.T) {
	for _, name := range []string{"America/New_York", "US/Eastern", "Etc/UTC", "Etc/GMT+5", "Europe/Isle_of_Man", "Africa/Dar_es_Salaam", "America/Port-au-Prince", "Antarctica/McMurdo"} {
		for _, typed := range []string{strings.ToLower(name), strings.ToUpper(name), strings.ReplaceAll(name, "_", " ")} {
			found, err := zone.Named("timeZone", wire.String(typed))
			require.NoError(t, err, typed)
			assert.True(t, strings.EqualFold(name, found.String()), typed)
		}
	}
	for _, name := range []wire.String{"", "Local", "localtime", "Europe"} {
		_, err := zone.Named("timeZone", name)
		assert.ErrorContains(t, err, "timeZone", name)
	}
}
