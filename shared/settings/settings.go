// Package settings reads the gateway's configuration from the environment.
// docs/reference/settings.md is generated from the tags here.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/caarlos0/env/v11"

	"agentcontroller/shared/model/policy"
	"agentcontroller/shared/model/vapid"
)

// lambdaRelayWindow keeps a connector to 6 of the 10 functions that a new AWS account can run at once.
const lambdaRelayWindow = 2

// lambdaLivePause shows a reply about four times a second, where each time is billed.
const lambdaLivePause = 200 * time.Millisecond

// Settings is everything that an operator can set.
type Settings struct {
	Host           string `env:"HOST" aws:"unused" envDefault:"127.0.0.1" doc:"Address to listen on, when --addr is not given."`
	Port           uint16 `env:"PORT" aws:"unused" envDefault:"3996" doc:"Port to listen on, when --addr is not given."`
	PublicBaseURL  URL    `env:"PUBLIC_BASE_URL" doc:"The address that others use to reach the gateway. Links are built from it, and its host name is accepted."`
	DeploymentMode string `env:"DEPLOYMENT_MODE" aws:"stack" envDefault:"self-hosted" doc:"self-hosted, or cloud for a service to strangers, which refuses to start with unsafe settings."`
	DiscoveryName  string `env:"DISCOVERY_NAME" doc:"The name in /v1/discovery. By default the machine's name, or the stack's."`

	EnableDevTokens Switch           `env:"ENABLE_DEV_TOKENS" aws:"unused" doc:"Turns on POST /v1/users/dev, for direct loopback callers. Ignored on Lambda."`
	RequireTLS      Switch           `env:"REQUIRE_TLS" aws:"unused" doc:"Refuses credentials that arrive over plain HTTP, except from loopback."`
	TrustedProxies  policy.Addresses `env:"TRUSTED_PROXIES" aws:"unused" doc:"Proxies whose X-Forwarded-For and X-Forwarded-Proto are believed."`

	TrustedNetworks policy.Addresses `env:"TRUSTED_NETWORKS" doc:"When set, callers from any other address are held to the untrusted-network policy."`
	AllowedHours    policy.Windows   `env:"POLICY_ALLOWED_HOURS" doc:"Hours in which intents are allowed: 9-18, or JSON."`

	EnvironmentRetentionDays uint16     `env:"ENVIRONMENT_RETENTION_DAYS" envDefault:"30" doc:"Days for which an archived environment can be restored. Then its threads and projects are purged."`
	HistoryRetentionDays     uint16     `env:"HISTORY_RETENTION_DAYS" doc:"Days after which commands that have ended, and audit rows, are deleted. By default they are kept."`
	AllowPrivateURLs         Switch     `env:"ALLOW_PRIVATE_URLS" doc:"Lets URLs that users supply reach private addresses, use plain HTTP, and name any push service."`
	PushSubject              string     `env:"WEB_PUSH_SUBJECT" doc:"An e-mail or https:// address at which push services can reach you. PUBLIC_BASE_URL by default, if it is HTTPS."`
	VapidKeys                vapid.Keys `env:"WEB_PUSH_VAPID_KEYS" doc:"Your own push keys, as JSON: an object with publicKey and privateKey, or a list whose first takes new subscriptions. By default the gateway makes one."`

	RelayWindow uint8 `env:"RELAY_WINDOW" doc:"Frames that a connector may have in flight, in each of three classes. By default 16, and on Lambda 2, since a new account runs only 10 functions at once."`
	// LivePause follows from the platform.
	LivePause time.Duration

	Reach
	Media
	Fleet
	Updates
	Tools
	SignIn
	Billing
	Alerts
	Parts

	RateWindowMS        uint `env:"RATE_LIMIT_WINDOW_MS" envDefault:"60000" doc:"Length of a rate-limit window."`
	UserReadLimit       uint `env:"USER_READ_RATE_LIMIT" envDefault:"240" doc:"Reads per token or browser session, and window. For every limit, 0 is off."`
	UserWriteLimit      uint `env:"USER_WRITE_RATE_LIMIT" envDefault:"60" doc:"Writes per token or browser session, and window."`
	DeviceReadLimit     uint `env:"DEVICE_READ_RATE_LIMIT" envDefault:"120" doc:"Reads per device and window."`
	DeviceWriteLimit    uint `env:"DEVICE_WRITE_RATE_LIMIT" envDefault:"30" doc:"Writes per device and window."`
	HeartbeatLimit      uint `env:"DEVICE_HEARTBEAT_RATE_LIMIT" envDefault:"120" doc:"Heartbeats per device and window."`
	ConnectorWriteLimit uint `env:"CONNECTOR_WRITE_RATE_LIMIT" envDefault:"60" doc:"HTTP calls per connector and window."`
	AgentReadLimit      uint `env:"AGENT_READ_RATE_LIMIT" envDefault:"240" doc:"Searches and reads per agent's thread and window."`
	AgentWriteLimit     uint `env:"AGENT_WRITE_RATE_LIMIT" envDefault:"120" doc:"Tool calls, batches and requests per agent's thread and window."`
	AuthLimit           uint `env:"AUTH_RATE_LIMIT" envDefault:"30" doc:"Sign-in calls per address and window. A good sign-in link is never refused."`
	ConnectRedeemLimit  uint `env:"CONNECT_REDEEM_RATE_LIMIT" envDefault:"20" doc:"Connect codes tried per address and window."`

	TableName          string `env:"TABLE_NAME" aws:"stack" doc:"AWS platform: the DynamoDB table."`
	BucketName         string `env:"BUCKET_NAME" aws:"stack" doc:"AWS platform: the S3 bucket."`
	WorkQueueURL       string `env:"WORK_QUEUE_URL" aws:"stack" doc:"AWS platform: the SQS queue of the work function."`
	PushQueueURL       string `env:"PUSH_QUEUE_URL" aws:"stack" doc:"AWS platform: the SQS queue of the push function. The work queue by default."`
	TranscribeQueueURL string `env:"TRANSCRIBE_QUEUE_URL" aws:"stack" doc:"AWS platform: the SQS queue of the transcribe function. The work queue by default."`
	RetentionQueueURL  string `env:"RETENTION_QUEUE_URL" aws:"stack" doc:"AWS platform: the SQS queue of the retention function. The work queue by default."`
	ToolQueueURL       string `env:"TOOL_QUEUE_URL" aws:"stack" doc:"AWS platform: the SQS queue of the tools function. The work queue by default."`
	EdgeSecret         string `env:"EDGE_SECRET" aws:"stack" doc:"Lambda: the secret that marks a request as coming through CloudFront, and signs its firmware links."`
	MetricsNamespace   string `env:"METRICS_NAMESPACE" aws:"stack" doc:"Lambda: the CloudWatch namespace of the metrics in the log."`
	SocketURL          string `env:"SOCKET_URL" aws:"stack" doc:"Lambda: the wss:// address of the WebSocket API's stage."`

	// Lambda is true inside a Lambda function.
	Lambda bool
	// Demo is true when the workspace is simulated.
	Demo bool
	// LocalURL reaches a self-hosted gateway from its own machine.
	LocalURL string
	// LANURL is the gateway's address on the local network, when it has been asked to listen there.
	LANURL string
	// Tailscale is true when PublicBaseURL is served by Tailscale, to the tailnet alone.
	Tailscale bool
	// QuickTunnel is set, in place of PublicBaseURL, when a quick tunnel leads here.
	QuickTunnel *ChangingURL
}

// Load reads settings from variables in the form of os.Environ. Blank values count as unset.
func Load(environ []string) (Settings, error) {
	s, err := Parse(environ)
	if err != nil {
		return s, err
	}
	err = errors.Join(s.bound(), s.boundUpdates(), s.settleSignIn())
	return s, err
}

// Parse is the part of Load that judges each value by itself.
func Parse(environ []string) (Settings, error) {
	values := env.ToMap(environ)
	for name, value := range values {
		values[name] = strings.TrimSpace(value)
	}
	s, err := env.ParseAsWithOptions[Settings](env.Options{Environment: values})
	if parse, ok := errors.AsType[env.ParseError](err); ok {
		field, _ := reflect.TypeFor[Settings]().FieldByName(parse.Name)
		return s, fmt.Errorf("the setting %s is not usable: %w", field.Tag.Get("env"), parse.Err)
	}
	if err != nil {
		return s, err
	}
	if s.RateWindowMS == 0 {
		return s, errors.New("the setting RATE_LIMIT_WINDOW_MS must be above 0; set a limit to 0 to turn it off")
	}
	s.Lambda = values["AWS_LAMBDA_FUNCTION_NAME"] != ""
	if s.Lambda {
		s.EnableDevTokens = false
		s.RelayWindow = cmp.Or(s.RelayWindow, lambdaRelayWindow)
		s.LivePause = lambdaLivePause
	}
	s.PublicBaseURL = URL(WithoutUsualPort(string(s.PublicBaseURL)))
	return s, nil
}

// WithoutUsualPort writes an address as a browser writes its Origin.
func WithoutUsualPort(address string) string {
	scheme, _, _ := strings.Cut(address, "://")
	return strings.TrimSuffix(address, map[string]string{"http": ":80", "https": ":443"}[scheme])
}

// RateWindow is the length of a rate-limit window.
func (s Settings) RateWindow() time.Duration { return time.Duration(s.RateWindowMS) * time.Millisecond }

// Switch is a boolean setting.
type Switch bool

// UnmarshalText reads the usual spellings in any case.
func (s *Switch) UnmarshalText(text []byte) error {
	switch strings.ToLower(string(text)) {
	case "1", "true", "yes", "on":
		*s = true
	case "0", "false", "no", "off":
		*s = false
	default:
		return fmt.Errorf("%q is neither on (1, true, yes) nor off (0, false, no)", text)
	}
	return nil
}

// URL is an HTTP address with no trailing slash.
type URL string

// UnmarshalText checks and tidies the address.
func (u *URL) UnmarshalText(text []byte) error {
	parsed, err := url.Parse(strings.TrimRight(string(text), "/"))
	if err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return fmt.Errorf("%q is not an http:// or https:// address", text)
	}
	*u = URL(parsed.String())
	return nil
}
