package disk

import "golang.org/x/sys/windows"

func freeBytes(folder string) (free uint64, known bool) {
	path, err := windows.UTF16PtrFromString(folder)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(path, &free, nil, nil)
	}
	return free, err == nil
}
