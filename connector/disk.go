package connector

import (
	"time"

	"agentcontroller/connector/disk"
	"agentcontroller/connector/host"
)

const diskCheckEvery = 5 * time.Second

// CheckDisk returns disk.ErrFull if the folder cannot be written to.
func (f Folder) CheckDisk() error { return disk.Try(string(f)) }

// watchDisk tells the log and the gateway when the state folder takes no more writes, and when it does again.
func (x *dispatcher) watchDisk() {
	ticker := x.Clock.NewTicker(diskCheckEvery)
	defer ticker.Stop()
	for full := false; x.life.Err() == nil; {
		err := x.journal.CatchUp()
		switch {
		case err != nil && !full:
			x.Log.Warn(host.Sentence(err))
			x.hosts.SetDiskFull(host.Sentence(err))
		case err == nil && full:
			x.Log.Info("The disk has room again.")
			x.hosts.SetDiskFull("")
		}
		full = err != nil
		select {
		case <-ticker.Chan():
		case <-x.life.Done():
		}
	}
}
