package e2e

import (
	"bufio"
	"fmt"
	"image/png"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/makiuchi-d/gozxing"
	"github.com/makiuchi-d/gozxing/qrcode"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/processtest"
	"agentcontroller/e2e/rig"
	"agentcontroller/shared/platform/platformtest"
)

const (
	paperBoard  = "e213-esp32-s3r8"
	touchBoard  = "ips28-esp32-s3r8"
	roundBoard  = "amoled175-esp32-s3r8"
	oneKeyBoard = "vision-master-t190"

	powerCutStatus = 99
	// What every board has room for of the main thread's title.
	homeTitle = "Simulated: retry"
)

// hostBuild is the firmware under ASan and UBSan, as "make -C firmware checked" builds it.
func hostBuild(t *testing.T, version string) string {
	path, err := filepath.Abs("../firmware/build/checked/controller-" + version)
	require.NoError(t, err)
	return platformtest.Program(t, path)
}

// meddler stands between controllers and the gateway, which pass reaches.
type meddler func(w http.ResponseWriter, r *http.Request, pass http.Handler)

// workbench is the real agentctl with a simulated T3, behind a proxy that controllers call.
type workbench struct {
	*machine
	t3            *processtest.Process
	owner         rig.Caller
	address       string
	environmentID string

	mu       sync.Mutex
	meddle   meddler
	requests []string
}

func newWorkbench(t *testing.T, environ ...string) *workbench {
	rig.EmbeddedOnly(t)
	hostBuild(t, "1.0.0")
	r, front := &workbench{machine: newMachine(t)}, httptest.NewUnstartedServer(nil)
	r.address = "http://" + front.Listener.Addr().String()
	r.environ = slices.Concat(r.environ, environ, []string{"PUBLIC_BASE_URL=" + r.address})
	r.t3, _ = r.startT3(2)
	r.installT3Command()
	up, direct := r.startGateway("up")
	up.Prints(`Ready\.`)
	r.owner = rig.CallerAt(t, direct).Bearer(r.operatorToken())
	r.environmentID = r.owner.Get("/v1/t3/environments").Is(200).Text("environments.0.id")
	front.Config.Handler = r.front()
	front.Start()
	t.Cleanup(front.Close)
	return r
}

func (r *workbench) front() http.Handler {
	target, err := url.Parse(r.owner.URL)
	require.NoError(r.t, err)
	pass := platformtest.Steady(&httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(p *httputil.ProxyRequest) {
		p.SetURL(target)
		p.Out.Host = p.In.Host
	}})
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.mu.Lock()
		meddle := r.meddle
		r.requests = append(r.requests, strings.TrimSpace(request.Method+" "+request.URL.Path+" "+request.Header.Get("Range")))
		r.mu.Unlock()
		if meddle == nil {
			pass.ServeHTTP(w, request)
		} else {
			meddle(w, request, pass)
		}
	})
}

// interfere replaces the meddler. With nil, all passes.
func (r *workbench) interfere(meddle meddler) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.meddle = meddle
}

// heard returns the requests since it was last called.
func (r *workbench) heard() (requests []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests, r.requests = r.requests, nil
	return requests
}

func (r *workbench) prompts() []string {
	return rig.PromptsOf(rig.ReadTurns(r.t, r.t3Home, sim.MainThread))
}

// ask prompts the main thread as the owner.
func (r *workbench) ask(text string) { r.intend(rig.Prompt(text)) }

func (r *workbench) intend(intent object) {
	r.owner.Post("/v1/intents", rig.IntentRequest(intent, object{"environmentId": r.environmentID, "threadId": sim.MainThread})).Is(200, 202)
}

// controller is the firmware's host build, worked by its script commands.
type controller struct {
	*workbench
	id, claimCode, folder string
	process               *processtest.Process
	commands              io.Writer
	answers               *bufio.Scanner
}

// provision makes a unit that has not been switched on.
func (r *workbench) provision(board string, flags ...string) *controller {
	c := &controller{workbench: r, folder: r.t.TempDir()}
	args := slices.Concat([]string{"firmware", "provision", "--host", "--json", "--board", board, "--label", "Desk", "--out", c.file("seed.csv")}, flags)
	made := gjson.Parse(r.start(args...).Exits(0).Stdout.String())
	c.id, c.claimCode = made.Get("device.id").String(), made.Get("claimCode").String()
	require.NoError(r.t, os.WriteFile(c.file("speech.wav"), []byte(rig.Recording(r.t, 64_000)), 0o600))
	return c
}

// addController returns one that is running, claimed and set to the main thread.
func (r *workbench) addController(board string, flags ...string) *controller {
	c := r.provision(board, flags...)
	r.owner.ClaimUnit(c.claimCode).Is(200)
	c.configure(object{"environmentId": r.environmentID, "threadId": sim.MainThread})
	c.switchOn()
	c.does("expect " + homeTitle)
	return c
}

func (c *controller) file(name string) string { return filepath.Join(c.folder, name) }

func (c *controller) path(rest string) string { return "/v1/devices/" + c.id + rest }

func (c *controller) configure(config object) { c.owner.Put(c.path("/config"), config).Is(200) }

// known is a field of the device's record at the gateway.
func (c *controller) known(field string) string {
	return c.owner.Get("/v1/devices").Is(200).Text(`devices.#(id=="` + c.id + `").` + field)
}

// stored is what its flash holds under a key.
func (c *controller) stored(key string) string {
	text, _ := os.ReadFile(c.file("state/" + key))
	return string(text)
}

// asItself calls the gateway with the secret that is in its flash now.
func (c *controller) asItself() rig.Caller {
	return rig.Caller{T: c.t, URL: c.owner.URL, ID: c.id}.With("x-device-id", c.id).With("x-device-secret", c.stored("dev_secret"))
}

// switchOn first cuts the power, if it is running.
func (c *controller) switchOn(flags ...string) {
	if c.process != nil {
		c.process.Kill()
	}
	args := append([]string{"--script", "--state", c.file("state"), "--seed", c.file("seed.csv"), "--microphone", c.file("speech.wav")}, flags...)
	command := exec.Command(hostBuild(c.t, "1.0.0"), args...)
	answers, output := io.Pipe()
	command.Env = []string{}
	command.Stdout = output
	commands, err := command.StdinPipe()
	require.NoError(c.t, err)
	p := processtest.Start(c.t, command)
	go func() {
		<-p.Exited
		_ = output.Close()
	}()
	c.process, c.commands, c.answers = p, commands, bufio.NewScanner(answers)
}

// command returns what it printed, or false if the power was cut. Any other end, a sanitizer's too, fails the test.
func (c *controller) command(line string) (printed string, powered bool) {
	c.t.Helper()
	_, _ = io.WriteString(c.commands, line+"\n")
	for c.answers.Scan() {
		if c.answers.Text() == "ok" {
			return printed, true
		}
		printed += c.answers.Text() + "\n"
	}
	c.process.Exits(powerCutStatus)
	return "", false
}

var notInNames = regexp.MustCompile(`\W+`)

// survives runs commands until the power is cut. With SCREENSHOTS, that folder gets each expected screen.
func (c *controller) survives(lines ...string) bool {
	c.t.Helper()
	for _, line := range lines {
		if _, powered := c.command(line); !powered {
			return false
		}
		if text, expected := strings.CutPrefix(line, "expect "); expected && os.Getenv("SCREENSHOTS") != "" {
			c.command(fmt.Sprintf("png %s/%s.%.40s.png", os.Getenv("SCREENSHOTS"), c.stored("hw_model"), notInNames.ReplaceAllString(text, "-")))
		}
	}
	return true
}

func (c *controller) does(lines ...string) {
	c.t.Helper()
	require.True(c.t, c.survives(lines...))
}

// survivesUntil moves its clock on until something holds or the power is cut.
func (c *controller) survivesUntil(what string, done func() bool) (powered bool) {
	c.t.Helper()
	rig.Until(c.t, what, func() bool {
		powered = c.survives("sleep 1")
		return !powered || done()
	})
	return powered
}

func (c *controller) runsUntil(what string, done func() bool) {
	c.t.Helper()
	require.True(c.t, c.survivesUntil(what, done))
}

// screen has [a row] and >the current row<.
func (c *controller) screen() string {
	text, _ := c.command("screen")
	return text
}

func (c *controller) shows(text string) bool { return strings.Contains(c.screen(), text) }

// scan reads the QR code from the pixels.
func (c *controller) scan() string {
	c.does("png " + c.file("screen.png"))
	file, err := os.Open(c.file("screen.png"))
	require.NoError(c.t, err)
	defer file.Close()
	picture, err := png.Decode(file)
	require.NoError(c.t, err)
	bitmap, err := gozxing.NewBinaryBitmapFromImage(picture)
	require.NoError(c.t, err)
	// This reader now and then takes data for a corner mark. A hand would turn the phone.
	for turns := 0; ; turns++ {
		read, err := qrcode.NewQRCodeReader().Decode(bitmap, map[gozxing.DecodeHintType]any{gozxing.DecodeHintType_TRY_HARDER: true})
		if err == nil {
			return read.GetText()
		}
		require.Less(c.t, turns, 3, err)
		bitmap, err = bitmap.RotateCounterClockwise()
		require.NoError(c.t, err)
	}
}
