package bolttable

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"agentcontroller/shared/platform/table"
)

// entry is an item as a commit left it. With no value it is deleted.
type entry struct {
	key   table.Key
	value []byte
	// group counts the syncs, so that a checkpoint can tell what has changed since it began.
	group uint64
}

// recent holds the entries that only the log has, by partition and in order.
type recent map[string][]entry

func search(entries []entry, sort string) (int, bool) {
	return slices.BinarySearchFunc(entries, sort, func(e entry, sort string) int { return strings.Compare(e.key.Sort, sort) })
}

func (r recent) find(key table.Key) (value []byte, found bool) {
	entries := r[key.Partition]
	if i, found := search(entries, key.Sort); found {
		return entries[i].value, true
	}
	return nil, false
}

func (r recent) set(e entry) {
	entries := r[e.key.Partition]
	if i, found := search(entries, e.key.Sort); found {
		entries[i] = e
	} else {
		r[e.key.Partition] = slices.Insert(entries, i, e)
	}
}

// within is the part of a query's range that is here.
func (r recent) within(query table.Query) []entry {
	entries := r[query.Partition]
	from, _ := search(entries, query.Prefix)
	to, _ := search(entries, query.Prefix+afterAnyText)
	if query.After != "" && query.Descending {
		before, _ := search(entries, query.After)
		to = max(from, min(to, before))
	} else if query.After != "" {
		after, _ := search(entries, query.After+"\x00")
		from = min(to, max(from, after))
	}
	return entries[from:to]
}

func (r recent) all() (entries []entry) {
	for _, partition := range r {
		entries = append(entries, partition...)
	}
	return entries
}

// since is a new map, because an old one would keep its size.
func (r recent) since(group uint64) recent {
	kept := recent{}
	for partition, entries := range r {
		entries = slices.DeleteFunc(entries, func(e entry) bool { return e.group <= group })
		if len(entries) > 0 {
			kept[partition] = entries
		}
	}
	return kept
}

func sortEntries(entries []entry) {
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(strings.Compare(a.key.Partition, b.key.Partition), strings.Compare(a.key.Sort, b.key.Sort))
	})
}

// A record of the log is a run of entries: a key and a value, each after its length.
func appendEntry(record []byte, e entry) []byte {
	for _, field := range [][]byte{encodeKey(e.key), e.value} {
		record = append(binary.AppendUvarint(record, uint64(len(field))), field...)
	}
	return record
}

func decodeEntries(record []byte) (entries []entry) {
	field := func() (content []byte) {
		length, n := binary.Uvarint(record)
		content = record[n : n+int(length)]
		record = record[n+int(length):]
		return content
	}
	for len(record) > 0 {
		entries = append(entries, entry{key: decodeKey(field()), value: field()})
	}
	return entries
}
