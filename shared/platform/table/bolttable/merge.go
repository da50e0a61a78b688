package bolttable

import (
	"bytes"
	"iter"

	bolt "go.etcd.io/bbolt"

	"agentcontroller/shared/platform/table"
)

// merge walks a query's range through the file and the newer entries together.
func merge(cursor *bolt.Cursor, newer []entry, query table.Query) iter.Seq2[table.Key, []byte] {
	return func(yield func(table.Key, []byte) bool) {
		prefix := encodeKey(table.Key{Partition: query.Partition, Sort: query.Prefix})
		sortOf := func(key []byte) []byte { return key[len(query.Partition)+len(keySeparator):] }
		step := cursor.Next
		i := 0
		direction := 1
		if query.Descending {
			step = cursor.Prev
			i = len(newer) - 1
			direction = -1
		}
		for k, v := seek(cursor, query, prefix); ; {
			var next entry
			inFile := bytes.HasPrefix(k, prefix)
			inNewer := i >= 0 && i < len(newer)
			switch {
			case inNewer && (!inFile || direction*bytes.Compare([]byte(newer[i].key.Sort), sortOf(k)) <= 0):
				next = newer[i]
				i += direction
				if inFile && next.key.Sort == string(sortOf(k)) {
					k, v = step()
				}
			case inFile:
				next = entry{key: table.Key{Partition: query.Partition, Sort: string(sortOf(k))}, value: v}
				k, v = step()
			default:
				return
			}
			if len(next.value) > 0 && !yield(next.key, next.value) {
				return
			}
		}
	}
}

func seek(cursor *bolt.Cursor, query table.Query, prefix []byte) (key, value []byte) {
	after := encodeKey(table.Key{Partition: query.Partition, Sort: query.After})
	switch {
	case !query.Descending && query.After == "":
		return cursor.Seek(prefix)
	case !query.Descending:
		return cursor.Seek(append(after, 0))
	case query.After == "":
		after = append(bytes.Clone(prefix), afterAnyText...)
	}
	if k, _ := cursor.Seek(after); k == nil {
		return cursor.Last()
	}
	return cursor.Prev()
}
