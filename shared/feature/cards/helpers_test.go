package cards_test

import (
	"agentcontroller/e2e/rig"
)

func project(l *rig.Laptop) object { return object{"environmentId": l.ID, "projectId": rig.SimProject} }
