package boltdb

import (
	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// Shed hands the file's mapped pages back to the system's cache, from where a read takes them again.
// Otherwise each page that was ever read stays in the process's resident size. The transaction holds the mapping still.
func Shed(tx *bolt.Tx) error {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, tx.DB().Info().Data, uintptr(tx.Size()), unix.MADV_DONTNEED) // only advice
	return nil
}
