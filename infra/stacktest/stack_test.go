package stacktest_test

import (
	"encoding/json"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/infra/stacktest"
	"agentcontroller/shared/logs"
	"agentcontroller/shared/platform/platformtest"
	"agentcontroller/shared/platform/queue"
	"agentcontroller/shared/settings"
)

func deploy(t *testing.T, parameters map[string]string) stacktest.Stack {
	if !platformtest.OnAWS() {
		t.Skip("make test-aws runs this")
	}
	return stacktest.New(t, parameters)
}

// service is a stack for strangers with every feature on, and values as long as real ones.
func service() map[string]string {
	key := func(size int) string { return strings.Repeat("k", size) }
	return map[string]string{
		"DomainName":           "agents.example.com",
		"CertificateArn":       "arn:aws:acm:us-east-1:123456789012:certificate/1",
		"AlarmEmail":           "ops@example.com",
		"ClerkSecretKey":       key(50),
		"AllowedEmails":        "*",
		"OperatorEmail":        "operator@example.com",
		"AuthProvider":         "oidc",
		"OidcIssuer":           "https://accounts.example.com/realms/agents",
		"OidcClientId":         key(72),
		"OidcClientSecret":     key(64),
		"BillingEnforced":      "1",
		"BillingWebhookSecret": key(64),
		"BillingCheckoutUrl":   "https://pay.example.com/" + key(60),
		"TranscriptionApiKey":  key(164),
		"VisionApiKey":         key(164),
		"WebPushSubject":       "mailto:ops@example.com",
		"FactoryToken": key(
			64,
		),
		"OtaSigningKey":              key(64),
		"OtaEd25519Key":              strings.Repeat("a", 64),
		"FirmwareDownloadSigningKey": key(64),
		"MediaSigningKey":            key(64),
	}
}

func TestTheStackIsWithinAWSsLimits(t *testing.T) {
	parameters := service()
	// Amazon's first root, which CloudFront's certificates chain to, is this long.
	parameters["GatewayRootCaPem"] = strings.Repeat("c", 1188)
	stack := deploy(t, parameters)
	assert.Less(t, len(stack.Resources), 500)
	assert.Less(t, len(stack.Parameters), 200)
	assert.Less(t, len(routes(stack)), 300, "routes, and an integration for each")
	var largestEnvironment, largestPolicy int
	for name, function := range stack.Functions() {
		// Lambda measures the variables as JSON.
		largestEnvironment = max(largestEnvironment, len(function.Get("Environment.Variables").Raw))
		var policy []any
		for id, permission := range stack.Of("AWS::Lambda::Permission") {
			if target := permission.Get("FunctionName").Str; target == stacktest.Physical(stacktest.LogicalID(name)) {
				policy = append(policy, map[string]any{
					"Sid": stacktest.Physical(
						id,
					),
					"Effect":    "Allow",
					"Principal": map[string]any{"Service": permission.Get("Principal").Str},
					"Action":    permission.Get("Action").Str,
					"Resource": stacktest.ARN(
						"lambda",
						"function:"+target,
					),
					"Condition": map[string]any{"ArnLike": map[string]any{"AWS:SourceArn": permission.Get("SourceArn").Str}},
				})
			}
		}
		text, err := json.Marshal(policy)
		require.NoError(t, err)
		largestPolicy = max(largestPolicy, len(text))
		// An account that may run ten functions at once can reserve none.
		assert.False(t, function.Get("ReservedConcurrentExecutions").Exists(), name)
	}
	assert.Less(t, largestEnvironment, 4096)
	assert.Less(t, largestPolicy, 20_000)
	assert.Empty(t, stack.Of("AWS::Lambda::Alias"), "provisioned concurrency is reserved too")
	t.Logf("%d resources, %d parameters, %d routes; the largest environment has %d bytes, and resource policy %d",
		len(stack.Resources), len(stack.Parameters), len(routes(stack)), largestEnvironment, largestPolicy)
}

func TestEveryFunctionIsDeployedAndCanStart(t *testing.T) {
	folders, err := filepath.Glob(filepath.Join(platformtest.Root(), "functions", "*", "lambda"))
	require.NoError(t, err)
	for i, folder := range folders {
		folders[i] = filepath.Base(filepath.Dir(folder))
	}
	for _, parameters := range []map[string]string{nil, service()} {
		stack := deploy(t, parameters)
		assert.ElementsMatch(t, folders, slices.Collect(maps.Keys(stack.Functions())))
		for name, function := range stack.Functions() {
			loaded, err := settings.Load(append(stacktest.Environ(function), "AWS_LAMBDA_FUNCTION_NAME="+name))
			require.NoError(t, err, name)
			assert.NoError(t, loaded.CheckProduction(), name)
			assert.Equal(t, stacktest.Physical("Logs"), function.Get("LoggingConfig.LogGroup").Str, name)
			format := stacktest.Call{
				Action:   "dynamodb:GetItem",
				Resource: stacktest.ARN("dynamodb", "table/"+loaded.TableName),
				Context:  map[string]string{"dynamodb:LeadingKeys": "format"},
			}
			assert.True(t, stack.Role(name).Allows(format), "%s reads the format when it starts", name)
			assert.False(t, stack.Role(name).Allows(stacktest.Call{Action: "dynamodb:Scan", Resource: format.Resource}), name)
			// The end-to-end suite has the embedded sockets, so it records none of these. Any commit may tell a socket.
			for _, method := range []string{"POST", "DELETE"} {
				stage := regexp.MustCompile(`^wss://(\w+)\.execute-api\.[^/]+(/\w+)$`).ReplaceAllString(loaded.SocketURL, "$1$2")
				post := stacktest.Call{Action: "execute-api:ManageConnections", Resource: stacktest.ARN("execute-api", stage+"/"+method+"/@connections/id")}
				assert.Equal(t, name != "tick", stack.Role(name).Allows(post), name)
			}
		}
	}
}

// The end-to-end suite withholds a setting from the functions that are not named here.
func TestEverySettingReachesTheFunctionsThatReadIt(t *testing.T) {
	transcribers, pushers, fleet := []string{"media", "transcribe", "work"}, []string{"inbox", "push"}, []string{"fleet"}
	onlyFor := map[string][]string{
		"BILLING_WEBHOOK_SECRET": {"account"}, "WEB_PUSH_SUBJECT": {"push"}, "WEB_PUSH_VAPID_KEYS": pushers,
		"TRANSCRIPTION_API_KEY": transcribers, "PARAKEET_API_KEY": transcribers, "VISION_API_KEY": {"media"},
		"FACTORY_TOKEN": fleet, "GATEWAY_TLS_ROOT_CA_PEM": fleet, "GATEWAY_TLS_NEXT_ROOT_CA_PEM": fleet,
		"OTA_SIGNING_KEY": fleet, "OTA_ED25519_KEY": fleet, "FIRMWARE_DOWNLOAD_SIGNING_KEY": fleet,
	}
	parameters := map[string]string{}
	for _, setting := range settings.All() {
		parameters[setting.Parameter] = "value of " + setting.Name
	}
	stack := deploy(t, parameters)
	for name, function := range stack.Functions() {
		variables := function.Get("Environment.Variables").Map()
		for _, setting := range settings.All() {
			readers, limited := onlyFor[setting.Name]
			switch got := variables[setting.Name].Str; {
			case setting.FromStack:
				assert.NotEmpty(t, got, "%s of %s", setting.Name, name)
			case setting.Parameter != "" && (!limited || slices.Contains(readers, name)):
				assert.Equal(t, "value of "+setting.Name, got, name)
			default:
				assert.Empty(t, got, name)
			}
			delete(variables, setting.Name)
		}
		assert.Equal(t, []string{"AWS_ENDPOINT_URL"}, slices.Collect(maps.Keys(variables)), "%s has no variable that nothing reads", name)
	}
}

func TestEachQueueFeedsItsFunctionAndKeepsWhatFails(t *testing.T) {
	stack, consumers := deploy(t, nil), map[string]string{}
	watched := stack.Resources["DeadLettersAlarm"].Get("Properties.Metrics.#.MetricStat.Metric.Dimensions.0.Value").Value()
	for _, source := range stack.Of("AWS::Lambda::EventSourceMapping") {
		name := func(physical string) string {
			return strings.Split(physical[strings.Index(physical, stacktest.Name):], "-")[2]
		}
		from, function := name(source.Get("EventSourceArn").Str), name(source.Get("FunctionName").Str)
		consumers[from] = function
		properties := stack.Resources[from].Get("Properties")
		assert.EqualValues(t, queue.Visibility.Seconds(), properties.Get("VisibilityTimeout").Int(), from)
		assert.EqualValues(t, queue.MaxReceives, properties.Get("RedrivePolicy.maxReceiveCount").Int(), from)
		assert.Less(t, stack.Resources[function].Get("Properties.Timeout").Int(), properties.Get("VisibilityTimeout").Int(), from)
		assert.Contains(t, watched, stacktest.Physical(name(properties.Get("RedrivePolicy.deadLetterTargetArn").Str)), from)
		assert.Equal(t, "Allow", stack.Resources[function].Get("Properties.RecursiveLoop").Str, "%s queues its own next step", function)
		assert.Equal(t, "ReportBatchItemFailures", source.Get("FunctionResponseTypes.0").Str, from)
		assert.Contains(t, []int64{2, 3}, source.Get("ScalingConfig.MaximumConcurrency").Int(), "%s leaves a new account room for the relay", from)
	}
	assert.Equal(t, map[string]string{
		"WorkQueue":       "WorkFunction",
		"PushQueue":       "PushFunction",
		"TranscribeQueue": "TranscribeFunction",
		"RetentionQueue":  "RetentionFunction",
		"ToolQueue":       "ToolsFunction",
	}, consumers)
}

func TestDataIsPrivateEncryptedAndOutlivesTheStack(t *testing.T) {
	stack := deploy(t, nil)
	for _, id := range []string{"Table", "Bucket"} {
		assert.Equal(t, `["RetainExceptOnCreate","Retain"]`, stack.Resources[id].Get("[DeletionPolicy,UpdateReplacePolicy]").Raw, id)
	}
	assert.Equal(
		t,
		`[true,true]`,
		stack.Resources["Table"].Get("Properties.[PointInTimeRecoverySpecification.PointInTimeRecoveryEnabled,SSESpecification.SSEEnabled]").Raw,
	)
	for id, bucket := range stack.Of("AWS::S3::Bucket") {
		assert.Equal(t, `[true,true,true,true]`, bucket.Get("PublicAccessBlockConfiguration.@values").Raw, id)
		assert.Contains(t, bucket.Get("BucketEncryption").Raw, "AES256", id)
	}
	for id, q := range stack.Of("AWS::SQS::Queue") {
		assert.True(t, q.Get("SqsManagedSseEnabled").Bool(), id)
	}
	assert.EqualValues(t, 30, stack.Resources["Logs"].Get("Properties.RetentionInDays").Int())
	// CloudFront may read firmware, and none of the owners' files.
	assert.Equal(t, []any{stacktest.ARN("s3", stack.Outputs["BucketName"].Get("Value").Str+"/firmware/*")},
		stack.Resources["BucketPolicy"].Get(`Properties.PolicyDocument.Statement.#(Effect=="Allow")#.Resource`).Value())

	again := deploy(t, map[string]string{"ExistingTableName": "kept-table", "ExistingBucketName": "kept-bucket"})
	for id, resource := range again.Resources {
		for _, own := range []string{"TableName", "BucketName"} {
			assert.NotContains(t, resource.Raw, stack.Outputs[own].Get("Value").Str, "%s follows the data of an earlier stack", id)
		}
	}
}

func TestNothingOfAFailedCreationIsInTheWayOfTheNext(t *testing.T) {
	for id, resource := range deploy(t, nil).Resources {
		if policy := resource.Get("DeletionPolicy").Str; policy != "" {
			assert.Equal(t, "RetainExceptOnCreate", policy, id)
			assert.False(t, resource.Get("Properties.*Name").Exists(), "%s outlives the stack, so it has no fixed name", id)
		}
	}
}

// Scripts name these, and a resource under another id would be a new, empty one.
func TestWhatEarlierReleasesNamedIsStillThere(t *testing.T) {
	stack := deploy(t, nil)
	text, err := os.ReadFile(path.Join("testdata", "released.txt"))
	require.NoError(t, err)
	for name := range strings.FieldsSeq(string(text)) {
		section, id, _ := strings.Cut(name, ".")
		assert.True(
			t,
			map[string]map[string]gjson.Result{"Parameters": stack.Parameters, "Resources": stack.Resources, "Outputs": stack.Outputs}[section][id].Exists(),
			name,
		)
	}
}

func TestAlarmsAndTheDashboardReadWhatTheFunctionsReport(t *testing.T) {
	stack := deploy(t, service())
	namespace := stack.Functions()["tick"].Get("Environment.Variables.METRICS_NAMESPACE").Str
	body := stack.Resources["Dashboard"].Get("Properties.DashboardBody").Str
	require.True(t, gjson.Valid(body))
	var reported, shown []string
	for _, metric := range logs.Metrics() {
		reported = append(reported, metric.Name)
	}
	for _, metric := range gjson.Get(body, "widgets.#.properties.metrics|@flatten").Array() {
		if metric.Get("0").Str == namespace {
			shown = append(shown, metric.Get("1").Str)
		}
	}
	assert.ElementsMatch(t, reported, shown)

	alarms := stack.Of("AWS::CloudWatch::Alarm")
	const rule = "[Namespace,MetricName,ComparisonOperator,TreatMissingData]"
	assert.Equal(t, []any{namespace, logs.Errors.Name, "GreaterThanThreshold", "notBreaching"}, alarms["ErrorsAlarm"].Get(rule).Value())
	assert.Equal(t, []any{namespace, logs.Ticks.Name, "LessThanThreshold", "breaching"}, alarms["SilentTickAlarm"].Get(rule).Value())
	for id, alarm := range alarms {
		assert.Equal(t, stack.Resources["AlarmSubscription"].Get("Properties.TopicArn").Str, alarm.Get("AlarmActions.0").Str, id)
	}
}
