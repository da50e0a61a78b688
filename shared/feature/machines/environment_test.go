package machines_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
)

func awaitCatalogue(l *rig.Laptop) (stored rig.Reply) {
	rig.Until(l.T, "the catalogue is stored", func() bool {
		stored = l.Owner.Get(l.Path() + "/catalogue").Is(200)
		return stored.Get("catalogue.instances.0").Exists()
	})
	return stored
}

func TestHarnessesComeFromT3AndThenFromWhatIsStored(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		assert.Equal(t, "connector-hello", awaitCatalogue(l).Text("catalogue.source"))
		check := func(source string) {
			got := l.Owner.Get(l.Path() + "/harnesses").Is(200)
			assert.Equal(t, source, got.Text("catalogueSource"))
			assert.Equal(t, []string{"simulated"}, got.Texts("usable"))
			assert.Equal(t, "It is switched off in T3 Code.", got.Text("harnesses.0.unavailableReason"))
			assert.JSONEq(t, `{"instanceId":"simulated","model":"scripted"}`, got.Get("modelSelection").Raw)
			snapshot := l.Owner.Get(l.Path() + "/snapshot").Is(200)
			assert.JSONEq(t, got.Get("harnesses").Raw, snapshot.Get("harnesses").Raw)
			assert.JSONEq(t, got.Get("modelSelection").Raw, snapshot.Get("modelSelection").Raw)
		}
		check("live")
		l.SwitchOff()
		check("registered")
	})
}

func TestAnOwnersCatalogueStandsUntilT3ReportsItsOwn(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).EnrolLaptop(2)
		put := func(body object) rig.Reply { return l.Owner.Do(http.MethodPut, l.Path()+"/catalogue", body) }
		assert.JSONEq(t, `{"catalogue":null}`, l.Owner.Get(l.Path()+"/catalogue").Is(200).Body)
		assert.Equal(t, "snapshot-only", l.Owner.Get(l.Path()+"/harnesses").Is(200).Text("catalogueSource"))

		own := []object{{"instanceId": " own ", "auth": object{"status": "unauthenticated"}, "models": []object{{"slug": "one"}}}}
		put(object{"instances": own}).Is(200)
		assert.Equal(t, "by hand", put(object{"providers": own, "source": "by hand"}).Is(200).Text("catalogue.source"))
		put(object{}).Fails(400, "invalid_request")
		put(object{"instances": []any{"text"}}).Fails(400, "invalid_request")
		put(object{"instances": []object{{"instanceId": "big", "message": strings.Repeat("x", 200_000)}}}).Fails(413, "catalogue_too_large")
		stored := l.Owner.Get(l.Path() + "/harnesses").Is(200)
		assert.Equal(t, []string{"own"}, stored.Texts("harnesses.#.instanceId"))
		assert.Empty(t, stored.Texts("usable"))
		assert.Equal(t, "auth_required", l.Desk.Get("/v1/device/environments").Text("environments.0.health.provider"))

		l.StartConnector()
		rig.Until(t, "T3's own has replaced it", func() bool { return awaitCatalogue(l).Text("catalogue.source") == "connector-hello" })
	})
}

func TestTheManifestClaimsOnlyWhatIsKnown(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).EnrolLaptop(2)
		read := func(query string) rig.Reply { return l.Owner.Get(l.Path() + "/capabilities" + query).Is(200) }
		unseen := read("")
		assert.NotContains(t, unseen.Get("manifest").Raw, `"supported"`)
		assert.NotContains(t, unseen.Get("manifest").Raw, `"passed"`)

		l.StartConnector()
		l.AwaitLive()
		awaitCatalogue(l)
		live := read("?refresh=1")
		assert.Equal(t, "fresh", live.Text("manifest.freshness"))
		assert.Equal(t, "simulated", live.Text("manifest.installedVersion"))
		assert.JSONEq(t, `{"metadata":"passed","snapshot":"passed","serverConfig":"passed","threadDetail":"not_exercised"}`, live.Get("manifest.probes").Raw)
		assert.True(t, live.Get("capabilities.orchestrationOperate").Bool())
		assert.True(t, live.Get("capabilities.terminalDirect").Bool())
		assert.Equal(t, "null", live.Get("manifest.recovery").Raw)

		l.SwitchOff()
		asleep := read("?refresh=1")
		assert.Equal(t, []string{"stale", "cache"}, asleep.Texts("manifest.[freshness,source]"))
		assert.Equal(t, "supported", asleep.Text("manifest.features.launch.state"))

		l.StopT3()
		l.StartConnector()
		rig.Until(t, "T3 is known to be away", func() bool { return read("").Text("manifest.recovery.action") == "CHECK T3 CODE" })
		assert.Equal(t, "unknown", read("").Text("manifest.features.launch.state"))
	})
}

func TestCompatibilityAdmitsWhatWasNeverTried(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(1)
		const path = "/v1/settings/t3-compatibility"
		never := l.Owner.AddEnvironment("Never seen")
		l.Owner.Post(rig.EnvironmentPath(l.Owner.AddEnvironment("Gone"))+"/archive", nil).Is(200)
		for _, report := range []rig.Reply{l.Owner.Get(path).Is(200), l.Owner.Post(path, nil).Is(200)} {
			assert.Equal(t, "0.0.42", report.Text("release.maximumTestedVersion"))
			assert.Equal(t, "null", report.Get("release.latestVersion").Raw)
			assert.Equal(t, []string{"review_required", "unchecked"}, report.Texts("results.#.status"))
			assert.Equal(t, []string{"untested_version"}, report.Texts("results.0.findings.#.code"))
			assert.JSONEq(t, `{"total":2,"compatible":0,"reviewRequired":1,"breakingRisks":0,"unchecked":1}`, report.Get("summary").Raw)
		}
		assert.Equal(t, []string{never}, l.Owner.Post(path, object{"environmentId": never}).Is(200).Texts("results.#.environmentId"))
		l.Nobody.SignUp("second").Post(path, object{"environmentId": never}).Fails(404, "not_found")
	})
}

func TestADevicesPickerSaysWhatToMend(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).EnrolLaptop(2)
		awaitAction := func(want string) {
			rig.Until(t, "the picker says "+want, func() bool {
				return l.Desk.Get("/v1/device/environments").Is(200).Text("environments.0.health.action") == want
			})
		}
		awaitAction("START CONNECTOR")
		l.StartConnector()
		awaitAction("READY")
		l.StopT3()
		l.PassTimeUntil("T3 is away", func() bool { return !l.Live() })
		assert.Contains(t, []string{"START T3 CODE", "CHECK T3 CODE"}, l.Desk.Get("/v1/device/environments").Text("environments.0.health.action"))
		l.SwitchOff()
		awaitAction("START CONNECTOR")
		l.Owner.Do(http.MethodDelete, "/v1/connectors/"+l.Owner.Environment(l.ID).Get("connectorId").String(), nil).Is(200)
		awaitAction("RE-PAIR CONNECTOR")
	})
}

func TestADevicesPickerKeepsItsChoiceAmongMany(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		const family = "👨‍👩‍👧‍👦"
		var ids []string
		for i := range 10 {
			ids = append(ids, w.Owner.AddEnvironment(fmt.Sprint(i, "\n", strings.Repeat(family, 17))))
			w.Clock.Advance(time.Millisecond)
		}
		desk := w.Owner.AddDevice("read-only", ids[0], sim.MainThread)
		choose := func(id string) rig.Reply {
			return desk.Post("/v1/device/config/environment", object{"environmentId": id})
		}
		assert.Equal(t, sim.MainThread, choose(ids[0]).Is(200).Text("config.threadId"), "the same choice keeps the thread")
		assert.Equal(t, "null", choose(" "+ids[9]+"\n").Is(200).Get("config.threadId").Raw)
		choose("").Fails(400, "invalid_request")
		choose(w.Nobody.SignUp("second").AddEnvironment("Theirs")).Fails(404, "not_found")

		w.Owner.Post(rig.EnvironmentPath(ids[0])+"/archive", nil).Is(200)
		choose(ids[0]).Fails(404, "environment_archived")
		picker := desk.Get("/v1/device/environments").Is(200)
		require.Equal(t, append(ids[1:8:8], ids[9]), picker.Texts("environments.#.id"))
		assert.Equal(t, ids[9], picker.Text("environments.#(selected==true).id"))
		assert.True(t, picker.Get("environmentsTruncated").Bool())
		assert.Equal(t, "1 "+strings.Repeat(family, 5)+"…", picker.Text("environments.0.label"))
	})
}
