package stacktest

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"reflect"
	"strings"

	"github.com/aws/smithy-go/middleware"
	"github.com/tidwall/gjson"
)

// Record is an option of the SDK that reports each call before it is sent. A link that is only signed counts, since it has its signer's rights.
func Record(report func(context.Context, Call)) func(*middleware.Stack) error {
	record := func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
		input, err := json.Marshal(in.Parameters)
		if err != nil {
			return middleware.InitializeOutput{}, middleware.Metadata{}, err
		}
		kind := reflect.TypeOf(in.Parameters).Elem()
		for _, call := range calls(path.Base(kind.PkgPath()), strings.TrimSuffix(kind.Name(), "Input"), gjson.ParseBytes(input)) {
			report(ctx, call)
		}
		return next.HandleInitialize(ctx, in)
	}
	return func(stack *middleware.Stack) error {
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("Record", record), middleware.Before)
	}
}

// renamed has the operations that IAM knows by another's name.
var renamed = map[string]string{
	"HeadObject":         "GetObject",
	"DeleteObjects":      "DeleteObject",
	"ListObjectsV2":      "ListBucket",
	"SendMessageBatch":   "SendMessage",
	"DeleteMessageBatch": "DeleteMessage",
}

// calls names no resource for a service that it does not know, so that no role allows it.
func calls(service, operation string, input gjson.Result) (all []Call) {
	call := Call{Action: service + ":" + cmp.Or(renamed[operation], operation)}
	switch {
	case input.Get("TransactItems").Exists():
		for _, item := range input.Get("TransactItems").Array() {
			for kind, write := range item.Map() {
				if write.IsObject() {
					all = append(all, calls(service, kind+"Item", write)...)
				}
			}
		}
		return all
	case input.Get("RequestItems").Exists():
		for table := range input.Get("RequestItems").Map() {
			all = append(all, Call{Action: call.Action, Resource: ARN(service, "table/"+table)})
		}
		return all
	case service == "dynamodb":
		call.Resource = ARN(service, strings.TrimSuffix("table/"+input.Get("TableName").Str+"/index/"+input.Get("IndexName").Str, "/index/"))
		call.Context = map[string]string{"dynamodb:LeadingKeys": input.Get("[Key.pk.Value,Item.pk.Value,ExpressionAttributeValues.:pk.Value].0").Str}
	case call.Action == "s3:ListBucket":
		call.Resource = ARN(service, input.Get("Bucket").Str)
	case service == "s3":
		call.Resource = ARN(service, input.Get("Bucket").Str+"/"+input.Get("Key").Str)
	case service == "sqs":
		call.Resource = ARN(service, path.Base(input.Get("QueueUrl").Str))
	case service == "ssm":
		call.Resource = ARN(service, "parameter"+input.Get("Name").Str)
		call.Context = map[string]string{"ssm:Overwrite": input.Get("Overwrite").Raw}
	}
	return []Call{call}
}
