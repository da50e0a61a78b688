// Package stacktest works out, with no AWS account, the stack that CloudFormation would make of template.yaml.
package stacktest

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/shared/platform/platformtest"
)

// Where the stack is. The region and account are moto's.
const (
	Name    = "agent-controller"
	Region  = "us-east-1"
	Account = "123456789012"
)

// Stack has every reference and condition resolved.
type Stack struct {
	Parameters, Resources, Outputs map[string]gjson.Result
}

var transformed struct {
	sync.Mutex
	json []byte
}

// transform uses cfn-lint's Python, which has SAM's translator.
func transform(t *testing.T) []byte {
	t.Helper()
	linter, err := filepath.EvalSymlinks(platformtest.Program(t, "cfn-lint"))
	require.NoError(t, err)
	transformed.Lock()
	defer transformed.Unlock()
	if transformed.json == nil {
		var complaint strings.Builder
		python := exec.CommandContext(t.Context(), filepath.Join(filepath.Dir(linter), "python3"), "infra/stacktest/transform.py", "template.yaml")
		python.Dir = platformtest.Root()
		python.Stderr = &complaint
		python.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "AWS_") })
		python.Env = append(python.Env, "AWS_DEFAULT_REGION="+Region, "AWS_EC2_METADATA_DISABLED=true")
		out, err := python.Output()
		require.NoError(t, err, complaint.String())
		transformed.json = out
	}
	return transformed.json
}

// New takes the values of parameters, and by logical id, of resources that exist already.
func New(t *testing.T, values map[string]string) Stack {
	t.Helper()
	r := resolver{t: t, values: values}
	require.NoError(t, json.Unmarshal(transform(t), &r.template))
	for id, resource := range r.template.Resources {
		if condition, ok := resource["Condition"].(string); ok && !r.holds(condition) {
			delete(r.template.Resources, id)
		}
	}
	return Stack{Parameters: r.section(r.template.Parameters), Resources: r.section(r.template.Resources), Outputs: r.section(r.template.Outputs)}
}

// Of lists the resources of one type.
func (s Stack) Of(resourceType string) map[string]gjson.Result {
	found := map[string]gjson.Result{}
	for id, resource := range s.Resources {
		if resource.Get("Type").Str == resourceType {
			found[id] = resource.Get("Properties")
		}
	}
	return found
}

// Functions has each function's properties, by its folder under functions/.
func (s Stack) Functions() map[string]gjson.Result {
	found := map[string]gjson.Result{}
	for _, function := range s.Of("AWS::Lambda::Function") {
		found[strings.Split(function.Get("Code.S3Key").Str, "/")[1]] = function
	}
	return found
}

// Environ is a function's variables, in the form of os.Environ.
func Environ(function gjson.Result) (environ []string) {
	for name, value := range function.Get("Environment.Variables").Map() {
		environ = append(environ, name+"="+value.String())
	}
	return environ
}

// LogicalID is that of the function in a folder.
func LogicalID(function string) string {
	return strings.ToUpper(function[:1]) + function[1:] + "Function"
}

// Holding gives New a test's table, bucket and queues.
func Holding(data platformtest.Stack) map[string]string {
	return map[string]string{
		"Table": data.Table, "Bucket": data.Bucket, "WorkQueue": data.QueueURL, "PushQueue": data.PushQueueURL,
		"TranscribeQueue": data.TranscribeQueueURL, "RetentionQueue": data.RetentionQueueURL, "ToolQueue": data.ToolQueueURL,
	}
}
