package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/infra/catalog"
	"agentcontroller/infra/release"
	"agentcontroller/infra/stacktest"
	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/platform/platformtest"
	"agentcontroller/shared/settings"
)

func TestMain(m *testing.M) { os.Exit(platformtest.Main(m)) }

// standIn notes each call of sam. It fails to deploy while the file "broken" is there.
const standIn = `#!/bin/sh
echo "$* ($GOFLAGS)" >> calls
case $1 in
deploy) ! [ -e broken ] ;;
list) cat outputs.json ;;
esac
`

// front routes as API Gateway does. A function fails to start while the file "unwell" names it.
func front(t *testing.T) http.HandlerFunc {
	functions := httpapi.NewRouter[string]()
	for _, function := range catalog.HTTP() {
		for _, route := range function.Routes {
			functions.Add(route.Pattern, function.Name)
		}
	}
	return func(w http.ResponseWriter, r *http.Request) {
		name, found := functions.Find(r)
		assert.True(t, found, r.URL)
		if unwell, _ := os.ReadFile("unwell"); string(unwell) == name {
			w.WriteHeader(http.StatusInternalServerError)
		} else if r.URL.Path != "/health" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}
}

func TestAnyHTTPFunctionThatCannotStartFailsTheDeployment(t *testing.T) {
	t.Chdir(t.TempDir())
	gateway := httptest.NewServer(front(t))
	defer gateway.Close()
	outputs := map[string]string{"GatewayUrl": gateway.URL}
	require.NoError(t, checkHealth(t.Context(), outputs))
	for _, function := range catalog.HTTP() {
		require.NoError(t, os.WriteFile("unwell", []byte(function.Name), 0o600))
		assert.ErrorContains(t, checkHealth(t.Context(), outputs), "answered 500", function.Name)
	}
}

// checkout makes the working folder one in which all is built, and returns what sam is taken to deploy.
func checkout(t *testing.T) platformtest.Stack {
	if !platformtest.OnAWS() {
		t.Skip("make test-aws runs this")
	}
	data := platformtest.NewStack(t)
	values := stacktest.Holding(data)
	values["SiteBucket"], values["DomainName"] = data.Bucket, "desk.example"
	gateway := httptest.NewServer(front(t))
	t.Cleanup(gateway.Close)
	var outputs []map[string]string
	for key, output := range stacktest.New(t, values).Outputs {
		value := output.Get("Value").Str
		if key == "GatewayUrl" {
			value = gateway.URL
		}
		outputs = append(outputs, map[string]string{"OutputKey": key, "OutputValue": value})
	}
	listed, err := json.Marshal(outputs)
	require.NoError(t, err)
	template, err := os.ReadFile("../../template.yaml")
	require.NoError(t, err)
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	t.Setenv("GOFLAGS", "")
	for name, content := range map[string]string{
		"sam": standIn, "template.yaml": string(template), "outputs.json": string(listed), "dist/checksums.txt": "",
		"console/dist/index.html": "page", "console/dist/index.html.br": "", "console/dist/sw.js": "worker", "console/dist/assets/z-1.js": "script",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(content), 0o700))
	}
	var manifest release.Manifest
	require.NoError(t, manifest.Add("dist", "linux", "arm64", []byte("program")))
	require.NoError(t, manifest.Save("dist"))
	return data
}

func TestADeploymentCanBeRepeated(t *testing.T) {
	data := checkout(t)
	d, err := prepare(t.Context(), "desk", []string{"--parameter-overrides", "AllowedEmails=a@example.com b@example.com"})
	require.NoError(t, err)
	bucket := s3.NewFromConfig(data.Config, func(o *s3.Options) { o.UsePathStyle = true })

	require.NoError(t, os.WriteFile("broken", nil, 0o600))
	require.ErrorContains(t, d.run(t.Context(), io.Discard), "sam deploy")
	listed, err := bucket.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: &data.Bucket})
	require.NoError(t, err)
	assert.Empty(t, listed.Contents, "the old API keeps its own console")
	require.NoError(t, os.Remove("broken"))
	require.NoError(t, os.WriteFile("unwell", []byte("media"), 0o600))
	require.ErrorContains(t, d.run(t.Context(), io.Discard), "the gateway does not work")
	require.NoError(t, os.Remove("unwell"))

	var keys []string
	for range 2 {
		require.NoError(t, os.Remove("calls"))
		var out strings.Builder
		require.NoError(t, d.run(t.Context(), &out))
		assert.Regexp(t, `(?s)record for d0123456789abc.cloudfront.net\n.*\. \.aws-sam/desk.env.*The gateway is at https://desk.example\n$`, out.String())
		key, err := ssm.NewFromConfig(data.Config).GetParameter(t.Context(), &ssm.GetParameterInput{Name: new("/agent-controller/" + data.Table + "/seal-key"), WithDecryption: new(true)})
		require.NoError(t, err)
		assert.EqualValues(t, "SecureString", key.Parameter.Type)
		keys = append(keys, *key.Parameter.Value)
	}
	assert.Equal(t, keys[0], keys[1], "a key that is there is kept")
	_, err = prepare(t.Context(), "desk", []string{"--parameter-overrides", "ExistingTableName=" + data.Table, "OidcIssuer=https://id.example"})
	require.NoError(t, err, "the table has its key, and the client's id may be in the stack")
	calls, err := os.ReadFile("calls")
	require.NoError(t, err)
	assert.Equal(t, `build (-trimpath -tags=lambda.norpc -ldflags=-s)
deploy --no-confirm-changeset --no-fail-on-empty-changeset --stack-name desk --region us-east-1 --parameter-overrides AllowedEmails="a@example.com b@example.com" ()
list stack-outputs --output json --stack-name desk --region us-east-1 ()
`, string(calls))

	files, err := siteFiles()
	require.NoError(t, err)
	var served []string
	for _, file := range files {
		object, err := bucket.GetObject(t.Context(), &s3.GetObjectInput{Bucket: &data.Bucket, Key: &file.key})
		require.NoError(t, err)
		got, err := io.ReadAll(object.Body)
		require.NoError(t, err)
		want, err := os.ReadFile(file.source)
		require.NoError(t, err)
		assert.Equal(t, want, got, file.key)
		served = append(served, file.key+": "+*object.ContentType+", "+*object.CacheControl)
	}
	assert.Equal(t, []string{
		"downloads/agentctl_linux_arm64.tar.gz: application/octet-stream, no-cache",
		"assets/z-1.js: text/javascript; charset=utf-8, public, max-age=31536000, immutable",
		"downloads/checksums.txt: application/octet-stream, no-cache",
		"downloads/release.json: application/octet-stream, no-cache",
		"index.html: text/html; charset=utf-8, no-cache",
		"sw.js: text/javascript; charset=utf-8, no-cache",
	}, served)

	environ, err := exec.Command("sh", "-c", ". .aws-sam/desk.env && env").Output()
	require.NoError(t, err)
	loaded, err := settings.Load(strings.Split(string(environ), "\n"))
	require.NoError(t, err)
	assert.EqualValues(t, "https://desk.example", loaded.PublicBaseURL)
	assert.Subset(t, strings.Split(string(environ), "\n"), data.Environ())
}

func TestWhatIsMissingIsNamedBeforeAnythingIsDeployed(t *testing.T) {
	checkout(t)
	refuses := func(cause string, args ...string) {
		t.Helper()
		d, err := prepare(t.Context(), "desk", args)
		if err == nil {
			err = d.run(t.Context(), io.Discard)
		}
		assert.ErrorContains(t, err, cause)
		assert.NoFileExists(t, "calls")
	}
	require.NoError(t, os.Remove("console/dist/index.html"))
	refuses("console/dist/index.html")
	refuses("ALLOWED_EMAILS", "--parameter-overrides", `AlarmEmail=a@example.com AllowedEmails="a@example.com example.com"`)
	refuses("BILLING_WEBHOOK_SECRET must have", "--parameter-overrides", "ParameterKey=BillingWebhookSecret,ParameterValue=short")
	refuses("no parameter AlarmMail", "--parameter-overrides", "AlarmMail=a@example.com")
	refuses("GATEWAY_TLS_ROOT_CA_PEM", "--parameter-overrides", "GatewayRootCaPem=-----BEGIN CERTIFICATE-----\nAA==")
	refuses("WEB_PUSH_VAPID_KEYS", "--parameter-overrides", `WebPushVapidKeys={"publicKey": "a"}`)
	refuses("SSM has no /agent-controller/restored/seal-key", "--parameter-overrides=ExistingTableName=restored")
	refuses("set AWS_PROFILE instead", "--profile=other")
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	refuses("no AWS credentials")
	t.Setenv("AWS_REGION", "")
	t.Setenv("AWS_DEFAULT_REGION", "")
	refuses("set AWS_REGION")
	t.Setenv("PATH", t.TempDir())
	refuses("needs the AWS SAM CLI")
}
