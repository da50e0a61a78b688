package engine

import "os/exec"

// endWithChildren does nothing here, where a timeout ends only the program itself.
func endWithChildren(*exec.Cmd) {}
