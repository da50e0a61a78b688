// Package platformtest gives tests the AWS side of the platform, on moto.
package platformtest

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// OnAWS reports whether this run tests the AWS side.
func OnAWS() bool { return os.Getenv("TEST_PLATFORM") == "aws" }

// Main runs a package's tests. On the AWS side it starts moto for them, and points the SDK at it.
func Main(m *testing.M) int {
	if OnAWS() {
		stop, err := StartMoto("127.0.0.1:0")
		if err != nil {
			fmt.Fprintln(os.Stderr, "cannot start moto_server:", err)
			return 1
		}
		defer stop()
	}
	return m.Run()
}

// StartMoto serves moto at an address, and points this process's SDK at it.
func StartMoto(listen string) (stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", listen)
	if err != nil {
		return nil, err
	}
	moto := exec.CommandContext(context.Background(), "moto_server", "-H", "127.0.0.1", "-p", "0")
	moto.Env = append(os.Environ(), "PYTHONPATH="+filepath.Join(Root(), "shared/platform/platformtest/quickmoto"))
	log, err := moto.StderrPipe()
	if err == nil {
		err = moto.Start()
	}
	if err != nil {
		return nil, err
	}
	var address string
	for lines := bufio.NewScanner(log); address == "" && lines.Scan(); {
		address = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(lines.Text())
	}
	if address == "" {
		return nil, fmt.Errorf("it ended before it listened: %w", moto.Wait())
	}
	go io.Copy(io.Discard, log) //nolint:errcheck // it ends with moto
	front := &httptest.Server{Listener: listener, Config: &http.Server{Handler: oneAtATime(address)}}
	front.Start()
	for _, variable := range SDKEnviron(front.URL) {
		name, value, _ := strings.Cut(variable, "=")
		if err := os.Setenv(name, value); err != nil {
			return nil, err
		}
	}
	return func() {
		_ = moto.Process.Kill()
		_ = moto.Wait()
		front.Close()
	}, nil
}

// SDKEnviron points the SDK at a stand-in, and away from any real account.
func SDKEnviron(endpoint string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_REGION=us-east-1", "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull, "AWS_PROFILE=",
	}
}

// oneAtATime supplies the lock that moto lacks around DynamoDB's transactions and SSM's writes.
func oneAtATime(address string) http.Handler {
	target, _ := url.Parse(address)
	var turn sync.Mutex
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if action := r.Header.Get("X-Amz-Target"); strings.HasPrefix(action, "DynamoDB") || action == "AmazonSSM.PutParameter" {
			turn.Lock()
			defer turn.Unlock()
			// moto goes on when its caller is killed, and so must the lock.
			ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
			defer cancel()
			r = r.WithContext(ctx)
		}
		Steady(proxy).ServeHTTP(w, r)
	})
}

// Stack is one test's own table, bucket and queues.
type Stack struct {
	Config                                              aws.Config
	Table, Bucket, QueueURL, PushQueueURL               string
	TranscribeQueueURL, RetentionQueueURL, ToolQueueURL string
}

// Environ is the settings that name the stack.
func (s Stack) Environ() []string {
	return []string{
		"TABLE_NAME=" + s.Table, "BUCKET_NAME=" + s.Bucket, "WORK_QUEUE_URL=" + s.QueueURL, "PUSH_QUEUE_URL=" + s.PushQueueURL,
		"TRANSCRIBE_QUEUE_URL=" + s.TranscribeQueueURL, "RETENTION_QUEUE_URL=" + s.RetentionQueueURL, "TOOL_QUEUE_URL=" + s.ToolQueueURL,
	}
}

// NewStack makes a stack that lasts as long as the test.
func NewStack(t *testing.T) Stack {
	t.Helper()
	require.True(t, OnAWS(), "without moto, the SDK would call the real AWS")
	ctx := context.Background()
	stack, err := CreateStack(ctx, "test-"+strings.ToLower(rand.Text()))
	require.NoError(t, err)
	t.Cleanup(func() {
		_, _ = dynamodb.NewFromConfig(stack.Config).DeleteTable(ctx, &dynamodb.DeleteTableInput{TableName: &stack.Table})
	})
	return stack
}

// CreateStack follows StartMoto. Its table has the keys and index of template.yaml.
func CreateStack(ctx context.Context, name string) (stack Stack, err error) {
	stack = Stack{Table: name, Bucket: name}
	if stack.Config, err = config.LoadDefaultConfig(ctx); err != nil {
		return stack, err
	}
	table, err := tableOfTemplate()
	if err != nil {
		return stack, err
	}
	table.TableName = &name
	if _, err := dynamodb.NewFromConfig(stack.Config).CreateTable(ctx, table); err != nil {
		return stack, err
	}
	for suffix, into := range map[string]*string{
		"": &stack.QueueURL, "-push": &stack.PushQueueURL, "-transcribe": &stack.TranscribeQueueURL, "-retention": &stack.RetentionQueueURL, "-tools": &stack.ToolQueueURL,
	} {
		queue, err := sqs.NewFromConfig(stack.Config).CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: new(name + suffix)})
		if err != nil {
			return stack, err
		}
		*into = *queue.QueueUrl
	}
	_, err = s3.NewFromConfig(stack.Config, func(o *s3.Options) { o.UsePathStyle = true }).CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &name})
	return stack, err
}

// Root is the project's folder.
func Root() string {
	// A test runs in its package's folder. A source file's own path is lost under -trimpath.
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

func tableOfTemplate() (*dynamodb.CreateTableInput, error) {
	text, err := os.ReadFile(filepath.Join(Root(), "template.yaml"))
	if err != nil {
		return nil, err
	}
	var template struct {
		Resources map[string]struct {
			Properties map[string]any `yaml:"Properties"`
		} `yaml:"Resources"`
	}
	if err := yaml.Unmarshal(text, &template); err != nil {
		return nil, err
	}
	properties, err := json.Marshal(template.Resources["Table"].Properties)
	if err != nil {
		return nil, err
	}
	var input dynamodb.CreateTableInput
	return &input, json.Unmarshal(properties, &input)
}
