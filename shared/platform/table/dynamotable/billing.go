package dynamotable

import (
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"agentcontroller/shared/platform/table"
)

// BilledBytes is the size by which DynamoDB bills an item as we store it.
func BilledBytes(item table.Item) int { return sizeOf(encodeItem(item, newVersion())) }

func sizeOf(item attributes) (size int) {
	for name, value := range item {
		size += len(name)
		switch value := value.(type) {
		case *types.AttributeValueMemberS:
			size += len(value.Value)
		case *types.AttributeValueMemberN:
			size += 1 + (len(value.Value)+1)/2
		}
	}
	return size
}

// Transacted reports a commit that needs a transaction, which costs double.
func Transacted(writes []table.Write) bool { return len(writes) != 1 || writes[0].Op != table.Put }

// Polls is how often Wait reads an item in this time, at most.
func Polls(within time.Duration) (polls int) {
	for pause := firstPoll; pause <= within; pause = nextPause(pause) {
		within -= pause
		polls++
	}
	return polls
}

func nextPause(pause time.Duration) time.Duration { return min(pause*3/2, slowestPoll) }
