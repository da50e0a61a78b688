//go:build !linux

package memory

func shedStartUpCode() {}
