package awake

import (
	"context"
	"fmt"
	"runtime"

	"golang.org/x/sys/windows"
)

const (
	esContinuous     = 0x80000000
	esSystemRequired = 0x00000001
)

var setThreadExecutionState = windows.NewLazySystemDLL("kernel32.dll").NewProc("SetThreadExecutionState")

// hold prevents sleep until ctx ends, or returns why it cannot. The request belongs to one thread, and dies with it.
func hold(ctx context.Context) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if previous, _, err := setThreadExecutionState.Call(esContinuous | esSystemRequired); previous == 0 {
		return fmt.Errorf("SetThreadExecutionState: %w", err)
	}
	<-ctx.Done()
	_, _, _ = setThreadExecutionState.Call(esContinuous) // it worked a moment ago
	return ctx.Err()
}
