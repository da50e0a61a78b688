// Package archive takes an environment out of use, brings it back, or purges it when its time is up.
package archive

import (
	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/controls"
	"agentcontroller/shared/feature/devices"
	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/feature/parts"
	"agentcontroller/shared/feature/schedules"
)

// Feature has the use cases.
type Feature struct {
	core.Base
	machines  *machines.Feature
	devices   *devices.Feature
	parts     *parts.Feature
	schedules *schedules.Feature
	controls  *controls.Feature
}

// New builds it on the features below it.
func New(
	c *core.Core,
	machines *machines.Feature,
	devices *devices.Feature,
	parts *parts.Feature,
	schedules *schedules.Feature,
	controls *controls.Feature,
) *Feature {
	return &Feature{Base: core.Base{Core: c}, machines: machines, devices: devices, parts: parts, schedules: schedules, controls: controls}
}
