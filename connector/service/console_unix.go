//go:build unix

package service

func leaveConsole() {}
