package simulation

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// mostDescriptors is far above what a history has open.
const mostDescriptors = 256

// refuseWrites has the system refuse each write to these open files, by putting a descriptor that only reads in the place of theirs.
func refuseWrites(paths []string) (undo func(), err error) {
	var undos []func()
	for descriptor := range mostDescriptors {
		at := slices.IndexFunc(paths, func(path string) bool { return isOpenAs(descriptor, unix.O_RDWR, path) })
		if at < 0 {
			continue
		}
		path := paths[at]
		paths = slices.Delete(slices.Clone(paths), at, at+1)
		writer, dupErr := unix.FcntlInt(uintptr(descriptor), unix.F_DUPFD_CLOEXEC, mostDescriptors)
		reader, openErr := unix.Open(path, os.O_RDONLY|unix.O_CLOEXEC, 0)
		err = errors.Join(err, dupErr, openErr, replace(descriptor, reader), unix.Close(reader))
		undos = append(undos, func() {
			if isOpenAs(descriptor, unix.O_RDONLY, path) {
				_ = replace(descriptor, writer) // both are open
			}
			_ = unix.Close(writer) // with it goes the lock of a file that its owner has closed
		})
	}
	return func() {
		for _, undo := range undos {
			undo()
		}
	}, err
}

func replace(descriptor, by int) error {
	defer unix.CloseOnExec(descriptor)
	return unix.Dup2(by, descriptor)
}

func isOpenAs(descriptor, access int, path string) bool {
	var open, named unix.Stat_t
	flags, err := unix.FcntlInt(uintptr(descriptor), unix.F_GETFL, 0)
	return err == nil && flags&unix.O_ACCMODE == access &&
		unix.Fstat(descriptor, &open) == nil && unix.Stat(path, &named) == nil && open.Dev == named.Dev && open.Ino == named.Ino
}
