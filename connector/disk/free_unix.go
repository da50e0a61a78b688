//go:build unix

package disk

import "golang.org/x/sys/unix"

// freeBytes is not known on a file system that gives no size, as some over a network do.
func freeBytes(folder string) (free uint64, known bool) {
	var stat unix.Statfs_t
	err := unix.Statfs(folder, &stat)
	return stat.Bavail * uint64(stat.Bsize), err == nil && stat.Blocks > 0
}
