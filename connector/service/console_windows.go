package service

import "golang.org/x/sys/windows"

// leaveConsole closes the window that the Task Scheduler opens, which a person would otherwise close, and the connector with it.
func leaveConsole() {
	_, _, _ = windows.NewLazySystemDLL("kernel32.dll").NewProc("FreeConsole").Call() // at worst the window stays
}
