package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/rig"
)

const artifactsPath = "/v1/device/firmware/artifacts/"

// nextImage is an update that starts the host build of 2.0.0. It is long enough to come in two pieces.
func nextImage(t *testing.T) string {
	return fmt.Sprintf("#!/bin/sh\nexec '%s' \"$@\"\n", hostBuild(t, "2.0.0")) + strings.Repeat("# filler\n", 22_000)
}

func (r *workbench) publish(board, version, image string) {
	file := filepath.Join(r.t.TempDir(), "image")
	require.NoError(r.t, os.WriteFile(file, []byte(image), 0o600))
	r.start("firmware", "publish", file, "--board", board, "--version", version).Exits(0)
}

// piecesHeard is where each download since the last look began.
func (r *workbench) piecesHeard() (starts []string) {
	for _, match := range regexp.MustCompile(`bytes=(\d+)`).FindAllStringSubmatch(strings.Join(r.heard(), "\n"), -1) {
		starts = append(starts, match[1])
	}
	return starts
}

func (c *controller) setPolicy(policy object) {
	c.owner.Put(c.path("/firmware-policy"), policy).Is(200)
}

// updateReport is the state that it last reported, and why.
func (c *controller) updateReport() string {
	policy := c.owner.Get(c.path("/firmware-policy")).Is(200)
	return strings.TrimSpace(policy.Text("policy.lastUpdateStatus") + " " + policy.Text("policy.lastUpdateError"))
}

func (c *controller) rolledBack() bool { return strings.HasPrefix(c.updateReport(), "rolled_back") }

func (c *controller) updateEnded() bool {
	return regexp.MustCompile(`^(verified|failed|rolled_back)`).MatchString(c.updateReport())
}

// triesUpdate returns how it ended.
func (c *controller) triesUpdate() string {
	c.setPolicy(object{"updateMode": "automatic"})
	c.runsUntil("the update has ended", c.updateEnded)
	return c.updateReport()
}

func (c *controller) stillRunsTheOld() {
	c.switchOn()
	c.does("expect "+homeTitle, "choose Menu", "choose This controller", "expect Version 1.0.0")
}

func TestAControllerRefusesAnImageThatIsNotItsOwn(t *testing.T) {
	r := newWorkbench(t)
	r.publish(paperBoard, "2.0.0", nextImage(t))
	r.publish(touchBoard, "2.0.0", nextImage(t)+"# for another board\n")

	tampered := r.addController(paperBoard)
	r.interfere(rewriting(artifactsPath, func(body []byte) []byte { return bytes.Replace(body, []byte("filler"), []byte("killer"), 1) }))
	assert.Contains(t, tampered.triesUpdate(), "failed The image's hash")
	tampered.stillRunsTheOld()
	r.interfere(nil)

	other := r.addController(touchBoard).asItself().Get("/v1/device/firmware").Is(200).Get("manifest")
	misled := r.addController(paperBoard)
	r.heard()
	r.interfere(rewriting("/v1/device/firmware", func(body []byte) []byte {
		if !bytes.Contains(body, []byte(`"installation":"automatic"`)) {
			return body
		}
		return fmt.Appendf(nil, `{"updateAvailable":true,"installation":"automatic","manifest":%s}`, other.Raw)
	}))
	assert.Contains(t, misled.triesUpdate(), "failed The signature")
	assert.Empty(t, r.piecesHeard())
	misled.stillRunsTheOld()
}

func TestAControllerRollsBackFromAnImageThatCannotReachTheGateway(t *testing.T) {
	r := newWorkbench(t)
	r.publish(paperBoard, "2.0.0", nextImage(t))
	c := r.addController(paperBoard)
	r.interfere(func(w http.ResponseWriter, request *http.Request, pass http.Handler) {
		if strings.HasSuffix(c.stored("boot"), "t") {
			panic(http.ErrAbortHandler)
		}
		pass.ServeHTTP(w, request)
	})
	c.setPolicy(object{"updateMode": "automatic"})
	c.runsUntil("the image is on trial", func() bool { return strings.HasSuffix(c.stored("boot"), "t") })
	c.does("expect No gateway", "sleep 301")
	c.runsUntil("it has rolled back", c.rolledBack)
	r.heard()
	c.does("sleep 600")
	assert.Empty(t, r.piecesHeard(), "it is not tried again")
	c.stillRunsTheOld()
}

func TestAControllerGivesUpAnImageThatIsNotWhatItIsCalled(t *testing.T) {
	r := newWorkbench(t)
	r.publish(paperBoard, "3.0.0", nextImage(t))
	r.publish(touchBoard, "3.0.0", "no program at all")
	r.publish(roundBoard, "2.0.0", strings.Replace(nextImage(t), `"$@"`, `"$@" --board `+paperBoard, 1))
	for _, board := range []string{paperBoard, touchBoard, roundBoard} {
		c := r.addController(board)
		assert.Contains(t, c.triesUpdate(), "rolled_back", board)
		c.stillRunsTheOld()
	}
}

func TestABrokenDownloadGoesOnFromItsLastPiece(t *testing.T) {
	r := newWorkbench(t)
	r.publish(paperBoard, "2.0.0", nextImage(t))
	c := r.addController(paperBoard)
	var pieces atomic.Int32
	r.interfere(func(w http.ResponseWriter, request *http.Request, pass http.Handler) {
		if strings.HasPrefix(request.URL.Path, artifactsPath) && pieces.Add(1) == 2 {
			rig.CutOff(w, request, pass)
		}
		pass.ServeHTTP(w, request)
	})
	assert.Equal(t, "verified", c.triesUpdate())
	assert.Equal(t, []string{"0", "131072", "131072"}, r.piecesHeard())
}

func TestAControllerTakesOnlyTheOfferThatWasMadeToIt(t *testing.T) {
	const offerPath = "/v1/device/firmware"
	r := newWorkbench(t)
	r.publish(paperBoard, "0.9.0", nextImage(t))
	r.publish(touchBoard, "2.0.0", nextImage(t))
	refuses := func(c *controller, meddle meddler) {
		t.Helper()
		r.interfere(func(w http.ResponseWriter, request *http.Request, pass http.Handler) {
			if request.URL.Path == offerPath {
				meddle(w, request, pass)
			} else {
				pass.ServeHTTP(w, request)
			}
		})
		c.switchOn()
		c.runsUntil("the update has ended", c.updateEnded)
		assert.Contains(t, c.updateReport(), "failed The signature")
		assert.Empty(t, r.piecesHeard())
		c.process.Kill()
		r.interfere(nil)
	}

	replayed := r.addController(paperBoard)
	replayed.process.Kill()
	replayed.setPolicy(object{"desiredVersion": "0.9.0"})
	earlier := replayed.asItself().Get(offerPath + "?version=1.0.0&nonce=" + strings.Repeat("0", 32)).Is(200).Body
	replayed.setPolicy(object{"desiredVersion": nil})
	refuses(replayed, rewriting(offerPath, func([]byte) []byte { return []byte(earlier) }))

	misreported := r.addController(paperBoard)
	misreported.setPolicy(object{"updateMode": "automatic"})
	refuses(misreported, func(w http.ResponseWriter, request *http.Request, pass http.Handler) {
		query := request.URL.Query()
		query.Set("version", "0.1.0")
		request.URL.RawQuery = query.Encode()
		pass.ServeHTTP(w, request)
	})

	unasked := r.addController(touchBoard)
	refuses(unasked, rewriting(offerPath, func(body []byte) []byte {
		return bytes.Replace(body, []byte(`"installation":"confirm"`), []byte(`"installation":"automatic"`), 1)
	}))
}

func TestAControllerGoesBackToAPinnedVersion(t *testing.T) {
	r := newWorkbench(t)
	r.publish(paperBoard, "2.0.0", nextImage(t))
	r.publish(paperBoard, "1.0.0", strings.Replace(nextImage(t), "2.0.0", "1.0.0", 1))
	c := r.addController(paperBoard)
	require.Equal(t, "verified", c.triesUpdate())
	c.setPolicy(object{"desiredVersion": "1.0.0"})
	c.runsUntil("it runs the older one", func() bool { return c.known("status.firmwareVersion") == "1.0.0" })
}
