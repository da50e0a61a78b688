package disk

import "fmt"

// RestoreAdvice is the way back from any damage to a data folder.
const RestoreAdvice = "Move the data folder aside, and bring back a backup with `agentctl restore`"

// Damage reports a file of a data folder that is damaged, empty, cut or missing.
type Damage struct {
	Path  string
	Cause error
	// Advice is the way back.
	Advice string
}

func (d *Damage) Error() string {
	return fmt.Sprintf("%s cannot be trusted: %v. %s", d.Path, d.Cause, d.Advice)
}
