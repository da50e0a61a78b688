package stacktest

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// EdgeSecret is as long as the one that Secrets Manager makes.
const EdgeSecret = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFG"

var (
	placeholder     = regexp.MustCompile(`\$\{(.*?)\}`)
	secretReference = regexp.MustCompile(`\{\{resolve:secretsmanager:.*?\}\}`)
	pseudo          = map[string]any{
		"AWS::StackName": Name,
		"AWS::Region":    Region,
		"AWS::AccountId": Account,
		"AWS::Partition": "aws",
		"AWS::URLSuffix": "amazonaws.com",
		"AWS::NoValue":   nil,
		"AWS::StackId":   ARN("cloudformation", "stack/"+Name+"/4a3f5c10-0000-11f0-8000-0e0123456789"),
	}
)

// ARN names a resource of the stack's account and region.
func ARN(service, resource string) string {
	if service == "s3" {
		return "arn:aws:s3:::" + resource
	}
	return "arn:aws:" + service + ":" + Region + ":" + Account + ":" + resource
}

type section = map[string]map[string]any

// resolver knows the intrinsic functions that template.yaml uses. Any other fails the test.
type resolver struct {
	t        *testing.T
	values   map[string]string
	template struct{ Parameters, Conditions, Resources, Outputs section }
}

func (r *resolver) section(entries section) map[string]gjson.Result {
	resolved := map[string]gjson.Result{}
	for id, entry := range entries {
		text, err := json.Marshal(r.resolve(entry))
		require.NoError(r.t, err)
		resolved[id] = gjson.ParseBytes(text)
	}
	return resolved
}

func (r *resolver) holds(condition string) bool {
	return r.resolve(r.template.Conditions[condition]).(bool)
}

func (r *resolver) resolve(node any) any {
	switch node := node.(type) {
	case []any:
		items := make([]any, len(node))
		for i, item := range node {
			items[i] = r.resolve(item)
		}
		return slices.DeleteFunc(items, func(item any) bool { return item == nil })
	case map[string]any:
		fields := map[string]any{}
		for name, value := range node {
			if name == "Ref" || strings.HasPrefix(name, "Fn::") {
				return r.call(name, value)
			}
			value = r.resolve(value)
			if value != nil {
				fields[name] = value
			}
		}
		return fields
	default:
		return node
	}
}

func (r *resolver) call(function string, argument any) any {
	args, listed := argument.([]any)
	if !listed {
		args = []any{argument, map[string]any{}}
	}
	switch function {
	case "Ref":
		return r.ref(args[0].(string))
	case "Fn::GetAtt":
		return r.attribute(args[0].(string), args[1].(string))
	case "Fn::Sub":
		return r.substitute(args[0].(string), args[1].(map[string]any))
	case "Fn::If":
		if r.holds(args[0].(string)) {
			return r.resolve(args[1])
		}
		return r.resolve(args[2])
	case "Fn::Not":
		return !r.resolve(args[0]).(bool)
	case "Fn::Equals":
		return r.resolve(args[0]) == r.resolve(args[1])
	case "Fn::Split":
		return strings.Split(r.resolve(args[1]).(string), args[0].(string))
	case "Fn::Select":
		index, err := strconv.Atoi(fmt.Sprint(args[0]))
		require.NoError(r.t, err)
		return r.resolve(args[1]).([]string)[index]
	}
	require.FailNow(r.t, "stacktest does not know "+function)
	return nil
}

func (r *resolver) substitute(text string, own map[string]any) string {
	text = placeholder.ReplaceAllStringFunc(text, func(match string) string {
		name := match[2 : len(match)-1]
		if value, ok := own[name]; ok {
			return fmt.Sprint(r.resolve(value))
		}
		if id, attribute, ok := strings.Cut(name, "."); ok {
			return r.attribute(id, attribute)
		}
		return fmt.Sprint(r.ref(name))
	})
	return secretReference.ReplaceAllString(text, EdgeSecret)
}

// Physical is as long as the name that CloudFormation would give a resource.
func Physical(id string) string { return Name + "-" + id + "-A1B2C3D4E5F6" }

func (r *resolver) ref(name string) any {
	if value, ok := pseudo[name]; ok {
		return value
	}
	if value, ok := r.values[name]; ok {
		return value
	}
	if parameter, ok := r.template.Parameters[name]; ok {
		return parameter["Default"]
	}
	switch r.typeOf(name) {
	case "AWS::SQS::Queue":
		return "https://sqs." + Region + ".amazonaws.com/" + Account + "/" + Physical(name)
	case "AWS::S3::Bucket":
		return strings.ToLower(Physical(name))
	case "AWS::ApiGatewayV2::Api":
		return strings.ToLower(name + "0123")[:10]
	default:
		return Physical(name)
	}
}

func (r *resolver) typeOf(id string) string {
	resource, ok := r.template.Resources[id]
	if !ok {
		require.FailNow(r.t, "the template has no "+id)
	}
	return resource["Type"].(string)
}

func (r *resolver) attribute(id, attribute string) string {
	name := path.Base(r.ref(id).(string))
	service := strings.ToLower(strings.Split(r.typeOf(id), "::")[1])
	switch {
	case attribute == "Arn" && service == "lambda":
		return ARN(service, "function:"+name)
	case attribute == "Arn":
		return ARN(service, name)
	case attribute == "DomainName":
		return "d0123456789abc.cloudfront.net"
	default:
		return name
	}
}
