package git

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// Git reads a whole file if its time is not the one in the index, as after a restore or a formatter, and then notes the new time.
// A View notes it only in its copy. So that copy is kept for the next View, for as long as the repository's own index stays the same.

const maxRefreshedBytes = 16 << 20

// origin is what a View's index was made from, and the settings that it was read with.
type origin struct {
	dir, settings string
	index         fs.FileInfo
}

func (o origin) equals(other origin) bool {
	return o.dir == other.dir && o.settings == other.settings && sameState(o.index, other.index)
}

func sameState(x, y fs.FileInfo) bool {
	return os.SameFile(x, y) && x.Size() == y.Size() && x.ModTime().Equal(y.ModTime())
}

type refreshedIndex struct {
	origin
	data []byte
	// writtenAt tells git which of its entries it can trust.
	writtenAt time.Time
}

// refreshed has at most one for each checkout, the newest last.
var refreshed struct {
	sync.Mutex
	indexes []refreshedIndex
}

func (v *View) indexPath() string { return filepath.Join(v.scratch, "index") }

func (v *View) furnishIndex(settings string) error {
	source := filepath.Join(v.Dir, "index")
	info, _ := os.Stat(source) // with none, nothing is kept
	v.origin = origin{dir: v.Dir, settings: settings, index: info}
	var err error
	if kept, found := refreshedFrom(v.origin); found {
		err = errors.Join(os.WriteFile(v.indexPath(), kept.data, 0o600), os.Chtimes(v.indexPath(), kept.writtenAt, kept.writtenAt))
	} else {
		err = copyIfThere(source, v.indexPath())
	}
	v.furnished, _ = os.Stat(v.indexPath())
	return err
}

func refreshedFrom(wanted origin) (refreshedIndex, bool) {
	refreshed.Lock()
	defer refreshed.Unlock()
	at := slices.IndexFunc(refreshed.indexes, func(kept refreshedIndex) bool { return kept.dir == wanted.dir })
	if at >= 0 && refreshed.indexes[at].equals(wanted) {
		return refreshed.indexes[at], true
	}
	if at >= 0 {
		refreshed.indexes = slices.Delete(refreshed.indexes, at, at+1)
	}
	return refreshedIndex{}, false
}

// KeepIndex saves the next View the reading that this one has done. Only its first call counts, which must come before anything is added to the index.
func (v *View) KeepIndex() {
	furnished := v.furnished
	v.furnished = nil
	// There git also notes which of the files that were left out have appeared. Once gone again, they would seem deleted.
	if sparse := v.Setting("core.sparsecheckout"); sparse != "" && sparse != "false" {
		return
	}
	now, err := os.Stat(v.indexPath())
	if err != nil || furnished == nil || v.origin.index == nil || sameState(furnished, now) || now.Size() > maxRefreshedBytes {
		return
	}
	data, err := os.ReadFile(v.indexPath())
	if err != nil {
		return
	}
	refreshed.Lock()
	defer refreshed.Unlock()
	others := slices.DeleteFunc(refreshed.indexes, func(kept refreshedIndex) bool { return kept.dir == v.Dir })
	refreshed.indexes = append(others, refreshedIndex{v.origin, data, now.ModTime()})
	total := 0
	for at, kept := range slices.Backward(refreshed.indexes) {
		if total += len(kept.data); total > maxRefreshedBytes {
			refreshed.indexes = slices.Delete(refreshed.indexes, 0, at+1)
			return
		}
	}
}
