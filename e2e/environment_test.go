package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
)

func environmentPath(id string) string { return "/v1/t3/environments/" + id }

func (l *laptop) path() string { return environmentPath(l.id) }

// addEnvironment enrols a connector that never dials.
func (c caller) addEnvironment(label string) string {
	code := c.post("/v1/t3/connect-sessions", object{"label": label}).is(201).text("code")
	return c.post("/v1/connectors/enroll", object{"code": code, "protocolVersion": 2}).is(201).text("environment.id")
}

func (l *laptop) awaitCatalogue() (stored reply) {
	until(l.t, "the catalogue is stored", func() bool {
		stored = l.owner.get(l.path() + "/catalogue").is(200)
		return stored.get("catalogue.instances.0").Exists()
	})
	return stored
}

func TestHarnessesComeFromT3AndThenFromWhatIsStored(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		assert.Equal(t, "connector-hello", l.awaitCatalogue().text("catalogue.source"))
		check := func(source string) {
			got := l.owner.get(l.path() + "/harnesses").is(200)
			assert.Equal(t, source, got.text("catalogueSource"))
			assert.Equal(t, []string{"simulated"}, got.texts("usable"))
			assert.Equal(t, "It is switched off in T3 Code.", got.text("harnesses.0.unavailableReason"))
			assert.JSONEq(t, `{"instanceId":"simulated","model":"scripted"}`, got.get("modelSelection").Raw)
			snapshot := l.owner.get(l.path() + "/snapshot").is(200)
			assert.JSONEq(t, got.get("harnesses").Raw, snapshot.get("harnesses").Raw)
			assert.JSONEq(t, got.get("modelSelection").Raw, snapshot.get("modelSelection").Raw)
		}
		check("live")
		l.switchOff()
		check("registered")
	})
}

func TestAnOwnersCatalogueStandsUntilT3ReportsItsOwn(t *testing.T) {
	l := newWorld(t).enrolLaptop(2)
	put := func(body object) reply { return l.owner.do(http.MethodPut, l.path()+"/catalogue", body) }
	assert.JSONEq(t, `{"catalogue":null}`, l.owner.get(l.path()+"/catalogue").is(200).body)
	assert.Equal(t, "snapshot-only", l.owner.get(l.path()+"/harnesses").is(200).text("catalogueSource"))

	own := []object{{"instanceId": " own ", "auth": object{"status": "unauthenticated"}, "models": []object{{"slug": "one"}}}}
	put(object{"instances": own}).is(200)
	assert.Equal(t, "by hand", put(object{"providers": own, "source": "by hand"}).is(200).text("catalogue.source"))
	put(object{}).fails(400, "invalid_request")
	put(object{"instances": []any{"text"}}).fails(400, "invalid_request")
	put(object{"instances": []object{{"instanceId": "big", "message": strings.Repeat("x", 200_000)}}}).fails(413, "catalogue_too_large")
	stored := l.owner.get(l.path() + "/harnesses").is(200)
	assert.Equal(t, []string{"own"}, stored.texts("harnesses.#.instanceId"))
	assert.Empty(t, stored.texts("usable"))
	assert.Equal(t, "auth_required", l.desk.get("/v1/device/environments").text("environments.0.health.provider"))

	l.startConnector()
	until(t, "T3's own has replaced it", func() bool { return l.awaitCatalogue().text("catalogue.source") == "connector-hello" })
}

func TestTheManifestClaimsOnlyWhatIsKnown(t *testing.T) {
	l := newWorld(t).enrolLaptop(2)
	read := func(query string) reply { return l.owner.get(l.path() + "/capabilities" + query).is(200) }
	unseen := read("")
	assert.NotContains(t, unseen.get("manifest").Raw, `"supported"`)
	assert.NotContains(t, unseen.get("manifest").Raw, `"passed"`)

	l.startConnector()
	l.awaitLive()
	l.awaitCatalogue()
	live := read("?refresh=1")
	assert.Equal(t, "fresh", live.text("manifest.freshness"))
	assert.Equal(t, "simulated", live.text("manifest.installedVersion"))
	assert.JSONEq(t, `{"metadata":"passed","snapshot":"passed","serverConfig":"passed","threadDetail":"not_exercised"}`, live.get("manifest.probes").Raw)
	assert.True(t, live.get("capabilities.orchestrationOperate").Bool())
	assert.True(t, live.get("capabilities.terminalDirect").Bool())
	assert.Equal(t, "null", live.get("manifest.recovery").Raw)

	l.switchOff()
	asleep := read("?refresh=1")
	assert.Equal(t, []string{"stale", "cache"}, asleep.texts("manifest.[freshness,source]"))
	assert.Equal(t, "supported", asleep.text("manifest.features.launch.state"))

	l.stopT3()
	l.startConnector()
	until(t, "T3 is known to be away", func() bool { return read("").text("manifest.recovery.action") == "CHECK T3 CODE" })
	assert.Equal(t, "unknown", read("").text("manifest.features.launch.state"))
}

func TestCompatibilityAdmitsWhatWasNeverTried(t *testing.T) {
	l := newWorld(t).addLaptop(1)
	const path = "/v1/settings/t3-compatibility"
	never := l.owner.addEnvironment("Never seen")
	l.owner.post(environmentPath(l.owner.addEnvironment("Gone"))+"/archive", nil).is(200)
	for _, report := range []reply{l.owner.get(path).is(200), l.owner.post(path, nil).is(200)} {
		assert.Equal(t, "0.0.33", report.text("release.maximumTestedVersion"))
		assert.Equal(t, "null", report.get("release.latestVersion").Raw)
		assert.Equal(t, []string{"review_required", "unchecked"}, report.texts("results.#.status"))
		assert.Equal(t, []string{"untested_version"}, report.texts("results.0.findings.#.code"))
		assert.JSONEq(t, `{"total":2,"compatible":0,"reviewRequired":1,"breakingRisks":0,"unchecked":1}`, report.get("summary").Raw)
	}
	assert.Equal(t, []string{never}, l.owner.post(path, object{"environmentId": never}).is(200).texts("results.#.environmentId"))
	l.nobody.signUp("second").post(path, object{"environmentId": never}).fails(404, "not_found")
}

func TestADevicesPickerSaysWhatToMend(t *testing.T) {
	l := newWorld(t).enrolLaptop(2)
	awaitAction := func(want string) {
		until(t, "the picker says "+want, func() bool {
			return l.desk.get("/v1/device/environments").is(200).text("environments.0.health.action") == want
		})
	}
	awaitAction("START CONNECTOR")
	l.startConnector()
	awaitAction("READY")
	l.stopT3()
	l.passTimeUntil("T3 is away", func() bool { return !l.live() })
	assert.Contains(t, []string{"START T3 CODE", "CHECK T3 CODE"}, l.desk.get("/v1/device/environments").text("environments.0.health.action"))
	l.switchOff()
	awaitAction("START CONNECTOR")
	l.owner.do(http.MethodDelete, "/v1/connectors/"+l.owner.environment(l.id).Get("connectorId").String(), nil).is(200)
	awaitAction("RE-PAIR CONNECTOR")
}

func TestADevicesPickerKeepsItsChoiceAmongMany(t *testing.T) {
	w := newWorld(t)
	const family = "👨‍👩‍👧‍👦"
	var ids []string
	for i := range 10 {
		ids = append(ids, w.owner.addEnvironment(fmt.Sprint(i, "\n", strings.Repeat(family, 17))))
		w.clock.Advance(time.Millisecond)
	}
	desk := w.owner.addDevice("read-only", ids[0], sim.MainThread)
	choose := func(id string) reply { return desk.post("/v1/device/config/environment", object{"environmentId": id}) }
	assert.Equal(t, sim.MainThread, choose(ids[0]).is(200).text("config.threadId"), "the same choice keeps the thread")
	assert.Equal(t, "null", choose(" "+ids[9]+"\n").is(200).get("config.threadId").Raw)
	choose("").fails(400, "invalid_request")
	choose(w.nobody.signUp("second").addEnvironment("Theirs")).fails(404, "not_found")

	w.owner.post(environmentPath(ids[0])+"/archive", nil).is(200)
	choose(ids[0]).fails(404, "environment_archived")
	picker := desk.get("/v1/device/environments").is(200)
	require.Equal(t, append(ids[1:8:8], ids[9]), picker.texts("environments.#.id"))
	assert.Equal(t, ids[9], picker.text("environments.#(selected==true).id"))
	assert.True(t, picker.get("environmentsTruncated").Bool())
	assert.Equal(t, "1 "+strings.Repeat(family, 5)+"…", picker.text("environments.0.label"))
}
