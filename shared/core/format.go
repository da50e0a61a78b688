package core

import (
	"context"
	"fmt"

	"agentcontroller/shared/platform/table"
)

// FormatVersion is the newest layout of stored data that this release understands.
const FormatVersion = 2

// Format records the layout of the stored data.
type Format struct {
	Version int `json:"version"`
}

// Key implements table.Record.
func (Format) Key() table.Key { return table.Key{Partition: "format", Sort: "self"} }

// CheckFormat refuses data from a newer release, without touching it.
func (c *Core) CheckFormat(ctx context.Context) error {
	format, _, err := table.Find[Format](ctx, c.Table, Format{}.Key())
	if err == nil && format.Version > FormatVersion {
		return fmt.Errorf("the data has format %d, and this release reads up to format %d: run a newer agentctl", format.Version, FormatVersion)
	}
	return err
}
