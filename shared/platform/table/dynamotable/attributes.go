package dynamotable

import (
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"agentcontroller/shared/platform/table"
)

// The table's layout. expiresAt is in seconds, as TTL requires; dueAt is in milliseconds.
// A record is JSON in doc. The first release deflated some into zip, which is still read.
const (
	attrPartition = "pk"
	attrSort      = "sk"
	attrVersion   = "ver"
	attrData      = "doc"
	attrDeflated  = "zip"
	attrExpiresAt = "expiresAt"
	attrDueShard  = "dueShard"
	attrDueAt     = "dueAt"
	attrDueQueue  = "dueQueue"
	dueIndex      = "due"
)

type attributes = map[string]types.AttributeValue

func encodeKey(key table.Key) attributes {
	return attributes{attrPartition: text(key.Partition), attrSort: text(key.Sort)}
}

func dueIndexKey(item table.Item) attributes {
	out := encodeKey(item.Key)
	out[attrDueShard] = text(strconv.Itoa(item.Key.Shard()))
	out[attrDueAt] = number(item.Due.At.UnixMilli())
	return out
}

func encodeItem(item table.Item, version string) attributes {
	out := encodeKey(item.Key)
	if item.Due.Queue != "" {
		out = dueIndexKey(item)
		out[attrDueQueue] = text(item.Due.Queue)
	}
	out[attrVersion] = text(version)
	out[attrData] = text(string(item.Data))
	if !item.ExpiresAt.IsZero() {
		out[attrExpiresAt] = number(item.ExpiresAt.Unix())
	}
	return out
}

func decodeItem(in attributes) table.Item {
	item := table.Item{
		Key:     table.Key{Partition: textOf(in[attrPartition]), Sort: textOf(in[attrSort])},
		Version: textOf(in[attrVersion]),
		Data:    []byte(textOf(in[attrData])),
		Due:     table.Due{Queue: textOf(in[attrDueQueue])},
	}
	if deflated, ok := in[attrDeflated].(*types.AttributeValueMemberB); ok {
		item.Data = inflate(deflated.Value)
	}
	if seconds := numberOf(in[attrExpiresAt]); seconds != 0 {
		item.ExpiresAt = time.Unix(seconds, 0).UTC()
	}
	if ms := numberOf(in[attrDueAt]); ms != 0 {
		item.Due.At = time.UnixMilli(ms).UTC()
	}
	return item
}

func decodeItems(in []attributes) []table.Item {
	items := make([]table.Item, len(in))
	for i, raw := range in {
		items[i] = decodeItem(raw)
	}
	return items
}

func text(value string) types.AttributeValue { return &types.AttributeValueMemberS{Value: value} }

func number(value int64) types.AttributeValue {
	return &types.AttributeValueMemberN{Value: strconv.FormatInt(value, 10)}
}

func textOf(value types.AttributeValue) string {
	if s, ok := value.(*types.AttributeValueMemberS); ok {
		return s.Value
	}
	return ""
}

func numberOf(value types.AttributeValue) int64 {
	if n, ok := value.(*types.AttributeValueMemberN); ok {
		parsed, _ := strconv.ParseInt(n.Value, 10, 64) // we store only integers
		return parsed
	}
	return 0
}
