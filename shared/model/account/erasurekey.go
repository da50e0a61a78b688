package account

import (
	"strings"

	"agentcontroller/shared/platform/table"
)

const erasurePrefix = "erasure#"

// ErasureKey locates the work of deleting an account, which is its last row.
func ErasureKey(userID string) table.Key {
	return table.Key{Partition: erasurePrefix + userID, Sort: "self"}
}

// EndsErasure reports whether deleting the row under this key completes an account's deletion.
func EndsErasure(deleted table.Key) bool { return strings.HasPrefix(deleted.Partition, erasurePrefix) }
