package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/assert"

	"agentcontroller/e2e/rig"
)

func TestAnOperatorGetsInWithoutAProviderAndReachesAStrangersAccount(t *testing.T) {
	i, m := rig.NewIssuer(t), newMachine(t)
	m.environ = append(m.environ, "ENABLE_DEV_TOKENS=0")
	create := func(flags ...string) string {
		return strings.TrimSpace(m.start(slices.Concat([]string{"token", "create"}, m.platformFlags, flags)...).Exits(0).Stdout.String())
	}
	first := create()
	m.environ = append(m.environ, i.Settings("ALLOWED_EMAILS=*")...)
	_, address := m.startGateway("serve")
	w := &rig.World{T: t, Nobody: rig.Caller{T: t, URL: address}, Clock: clockwork.NewFakeClockAt(time.Now())}
	id := i.Holder(w, "ann").AccountID()
	assert.NotEqual(t, id, w.Nobody.Bearer(first).AccountID())
	assert.Equal(t, id, w.Nobody.Bearer(create("--user", "Ann@example.com")).AccountID())
	assert.Equal(t, id, w.Nobody.Bearer(create("--user", id)).AccountID())
}
