package tools_test

import (
	"agentcontroller/e2e/rig"
)

func count(s *rig.GuardedServer, what string) (n int) {
	rig.Settle(s.T)
	s.Change(func() { n = s.Counts[what] })
	return n
}
