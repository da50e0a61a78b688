// Package dynamotable is the AWS side of the table.
package dynamotable

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"agentcontroller/shared/platform/table"
)

const (
	overduePage = 200
	firstPoll   = 15 * time.Millisecond
	slowestPoll = 250 * time.Millisecond
)

// Table stores items in one DynamoDB table.
type Table struct {
	client *dynamodb.Client
	name   *string
}

var _ table.Table = (*Table)(nil)

// New uses the table that template.yaml describes.
func New(config aws.Config, name string) *Table {
	client := dynamodb.NewFromConfig(config, func(o *dynamodb.Options) { o.Retryer = retryCutReplies{o.Retryer} })
	return &Table{client: client, name: &name}
}

// retryCutReplies also resends a call whose reply ends early, which the SDK takes for one that it cannot parse.
type retryCutReplies struct{ aws.Retryer }

func (r retryCutReplies) IsErrorRetryable(err error) bool {
	return errors.Is(err, io.ErrUnexpectedEOF) || r.Retryer.IsErrorRetryable(err)
}

// Get implements table.Table.
func (t *Table) Get(ctx context.Context, key table.Key) (table.Item, error) {
	if err := key.Validate(); err != nil {
		return table.Item{}, err
	}
	out, err := t.client.GetItem(ctx, &dynamodb.GetItemInput{TableName: t.name, Key: encodeKey(key), ConsistentRead: new(true)})
	if err != nil {
		return table.Item{}, fmt.Errorf("get %v: %w", key, err)
	}
	if len(out.Item) == 0 {
		return table.Item{}, table.ErrNotFound
	}
	return decodeItem(out.Item), nil
}

// Query implements table.Table.
func (t *Table) Query(ctx context.Context, query table.Query) (table.Page, error) {
	input := &dynamodb.QueryInput{
		TableName:                 t.name,
		ConsistentRead:            new(true),
		ScanIndexForward:          new(!query.Descending),
		KeyConditionExpression:    new("pk = :pk"),
		ExpressionAttributeValues: attributes{":pk": text(query.Partition)},
	}
	if query.Prefix != "" {
		input.KeyConditionExpression = new("pk = :pk AND begins_with(sk, :prefix)")
		input.ExpressionAttributeValues[":prefix"] = text(query.Prefix)
	}
	if query.After != "" {
		input.ExclusiveStartKey = encodeKey(table.Key{Partition: query.Partition, Sort: query.After})
	}
	if query.Limit > 0 {
		input.Limit = new(int32(query.Limit))
	}
	out, err := t.client.Query(ctx, input)
	if err != nil {
		return table.Page{}, fmt.Errorf("query %s: %w", query.Partition, err)
	}
	// DynamoDB measures a page as it is stored, and ours is measured expanded.
	page := table.Page{Next: textOf(out.LastEvaluatedKey[attrSort])}
	size := 0
	for i, raw := range out.Items {
		if size >= table.MaxPageBytes {
			page.Next = page.Items[i-1].Key.Sort
			break
		}
		page.Items = append(page.Items, decodeItem(raw))
		size += page.Items[i].Size()
	}
	return page, nil
}

// Count implements table.Table. A resent call may count twice, which a rate limit can bear.
func (t *Table) Count(ctx context.Context, key table.Key, expiresAt time.Time) (int64, error) {
	out, err := t.client.UpdateItem(ctx, &dynamodb.UpdateItemInput{
		TableName:                 t.name,
		Key:                       encodeKey(key),
		UpdateExpression:          new("ADD hits :one SET expiresAt = :expiry, ver = :version"),
		ExpressionAttributeValues: attributes{":one": number(1), ":expiry": number(expiresAt.Unix()), ":version": text("counter")},
		ReturnValues:              types.ReturnValueAllNew,
	})
	if err != nil {
		return 0, fmt.Errorf("count %v: %w", key, err)
	}
	return numberOf(out.Attributes["hits"]), nil
}

// Wait implements table.Table by polling.
func (t *Table) Wait(ctx context.Context, key table.Key, version string) error {
	for pause := firstPoll; ; pause = nextPause(pause) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
		item, err := t.Get(ctx, key)
		if err != nil && !errors.Is(err, table.ErrNotFound) {
			return err
		}
		if item.Version != version {
			return nil
		}
	}
}

// Overdue implements table.Table.
func (t *Table) Overdue(ctx context.Context, shard int, now time.Time, cursor string) (table.Page, error) {
	input := &dynamodb.QueryInput{
		TableName:                 t.name,
		IndexName:                 new(dueIndex),
		Limit:                     new(int32(overduePage)),
		KeyConditionExpression:    new("dueShard = :shard AND dueAt <= :now"),
		ExpressionAttributeValues: attributes{":shard": text(strconv.Itoa(shard)), ":now": number(now.UnixMilli())},
	}
	if cursor != "" {
		var last table.Item
		if err := json.Unmarshal([]byte(cursor), &last); err != nil {
			return table.Page{}, fmt.Errorf("read due cursor: %w", err)
		}
		input.ExclusiveStartKey = dueIndexKey(last)
	}
	out, err := t.client.Query(ctx, input)
	if err != nil {
		return table.Page{}, fmt.Errorf("query due work: %w", err)
	}
	page := table.Page{Items: decodeItems(out.Items)}
	if len(out.LastEvaluatedKey) > 0 {
		next, err := json.Marshal(decodeItem(out.LastEvaluatedKey))
		if err != nil {
			return table.Page{}, err
		}
		page.Next = string(next)
	}
	return page, nil
}
