package privacy_test

import (
	"agentcontroller/e2e/rig"
	"agentcontroller/shared/platform/table"
)

func failWith(w *rig.RememberingTable, fault func([]table.Write, func() error) error) {
	w.Mu.Lock()
	defer w.Mu.Unlock()
	w.Fault = fault
}
