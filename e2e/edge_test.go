package e2e

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"agentcontroller/console"
	"agentcontroller/e2e/rig"
	"agentcontroller/functions/fleet"
	"agentcontroller/shared/core"
	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/platform/platformtest"
)

const edgeSecret = "secretOfTheEdge"

// atTheEdge runs one of template.yaml's CloudFront functions in Node.js, on a request for an address at a time in Unix seconds.
func atTheEdge(t *testing.T, function, address string, now int64) gjson.Result {
	text, err := os.ReadFile(filepath.Join(platformtest.Root(), "template.yaml"))
	require.NoError(t, err)
	var template struct {
		Resources map[string]struct {
			Properties map[string]any `yaml:"Properties"`
		} `yaml:"Resources"`
	}
	require.NoError(t, yaml.Unmarshal(text, &template))
	code := strings.ReplaceAll(template.Resources[function].Properties["FunctionCode"].(string), "{{resolve:secretsmanager:${EdgeSecret}}}", edgeSecret)
	link, err := url.Parse(address)
	require.NoError(t, err)
	query := object{}
	for name := range link.Query() {
		query[name] = object{"value": link.Query().Get(name)}
	}
	headers := object{"host": object{"value": link.Host}, "x-viewer-host": object{"value": "forged.example"}}
	event, err := json.Marshal(
		object{"now": now * 1000, "viewer": object{"ip": "198.51.100.7"}, "request": object{"uri": link.Path, "querystring": query, "headers": headers}},
	)
	require.NoError(t, err)
	node := exec.Command(platformtest.Program(t, "node"), "-")
	node.Stdin = strings.NewReader("{" + code + "const event = " + string(event) + "; Date.now = () => event.now; console.log(JSON.stringify(handler(event)))}")
	out, err := node.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return gjson.ParseBytes(out)
}

func TestOnLambdaImagesComeFromTheEdge(t *testing.T) {
	rig.EmbeddedOnly(t)
	w := rig.NewWorld(t)
	image := strings.Repeat("0123456789", 500_000)
	opened := w.Factory.Post(rig.ImageUploadsPath, rig.ImageDraft("1.1.0", image)).Is(201)
	rig.SendImage(opened, image).Is(200)
	id := w.Factory.Post(opened.Text("upload.finalizeUrl"), nil).Is(201).Text("release.id")
	desk := w.Owner.AddBoard("Desk", "1.0.0")
	w.Owner.SetUpdates(desk, object{"updateMode": "automatic"}).Is(200)

	onLambda := w.Rewired(func(c *core.Core) { c.Settings.Lambda, c.Settings.EdgeSecret = true, edgeSecret })
	invoke := func(address string, headers ...map[string]string) events.APIGatewayV2HTTPResponse {
		link, err := url.Parse(address)
		require.NoError(t, err)
		event := events.APIGatewayV2HTTPRequest{RawPath: link.Path, RawQueryString: link.RawQuery, Headers: map[string]string{}}
		event.RequestContext.DomainName, event.RequestContext.HTTP.Method = "api.example", http.MethodGet
		for _, some := range headers {
			maps.Copy(event.Headers, some)
		}
		response, err := httpapi.Serve(fleet.Routes())(onLambda)(t.Context(), event)
		require.NoError(t, err)
		return response
	}
	now := w.Clock.Now().Unix()
	viewer := atTheEdge(t, "ViewerHeaders", "https://edge.example/v1/device/firmware", now).Get("headers")
	linkWith := func(secret string) string {
		forwarded := map[string]string{
			"x-origin-secret": secret,
			"x-viewer-host":   viewer.Get("x-viewer-host.value").String(),
			"x-viewer-ip":     viewer.Get("x-viewer-ip.value").String(),
		}
		return gjson.Get(invoke("/v1/device/firmware", desk.Headers, forwarded).Body, "manifest.url").String()
	}

	link := linkWith(edgeSecret)
	require.Regexp(t, `^https://edge.example/firmware/`+id+`\?expires=\d+&token=[\w-]{43}$`, link)
	object, err := w.Gateway.Blobs.Get(t.Context(), strings.TrimPrefix(atTheEdge(t, "FirmwareLinkCheck", link, now+599).Get("uri").String(), "/"))
	require.NoError(t, err)
	assert.Len(t, object, len(image))
	for address, when := range map[string]int64{
		link: now + 600, strings.Replace(link, "expires=", "expires=1", 1): now, strings.Replace(link, "fw_", "fw_0", 1): now, strings.Split(link, "?")[0]: now,
	} {
		assert.EqualValues(t, http.StatusForbidden, atTheEdge(t, "FirmwareLinkCheck", address, when).Get("statusCode").Int(), address)
	}

	// Called directly, the function serves ranges, and can only redirect to more than it carries.
	link = linkWith("wrong")
	require.Regexp(t, `^https://api.example/v1/device/firmware/artifacts/`, link)
	part := invoke(link, map[string]string{"range": "bytes=4999997-"})
	assert.Equal(t, []any{http.StatusPartialContent, base64.StdEncoding.EncodeToString([]byte("789"))}, []any{part.StatusCode, part.Body})
	whole := invoke(link)
	require.Equal(t, http.StatusTemporaryRedirect, whole.StatusCode)
	assert.Len(t, w.Nobody.Get(whole.Headers["location"]).Is(200).Body, len(image))
}

func TestTheEdgeFindsTheConsoleAsTheGatewayDoes(t *testing.T) {
	rig.EmbeddedOnly(t)
	const label = "/claim?device=dev_1&code=ABCDE-FGHJK"
	own := httptest.NewRecorder()
	console.Serve(own, httptest.NewRequest(http.MethodGet, label, nil), "")
	redirect := atTheEdge(t, "ConsolePaths", "https://edge.example"+label, 0)
	assert.Equal(t, []any{float64(own.Code), own.Header().Get("Location")}, redirect.Get("[statusCode,headers.location.value]").Value())
	for asked, file := range map[string]string{"/": "/index.html", "/downloads/release.json": "/downloads/release.json"} {
		assert.Equal(t, file, atTheEdge(t, "ConsolePaths", "https://edge.example"+asked, 0).Get("uri").String())
	}
}
