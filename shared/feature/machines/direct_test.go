package machines_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/model/account"
)

func TestLambdaRefusesDirectEnvironments(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.PrepareWorld(t)
		w.Gateway.Settings.Lambda = true
		w.Serve()
		operator, pairing := w.Nobody.SignUp(account.DefaultSubject), rig.NewReachableT3(t, 2).Pairing()
		assert.Equal(t, "connector_required", operator.Post(rig.EnvironmentsPath, pairing).Is(409).Text("error.details.reason"))
		pairing["code"] = operator.ConnectCode("")
		assert.Equal(t, "direct_t3_disabled", w.Nobody.Post(rig.RedeemPath, pairing).Is(404).Text("error.details.reason"))

		path := rig.EnvironmentPath(
			w.Nobody.Post("/v1/connectors/enroll", object{"code": pairing["code"], "protocolVersion": 2}).Is(201).Text("environment.id"),
		)
		refused := operator.Do(http.MethodPut, path, pairing).Fails(409, "connector_metadata_only")
		assert.Equal(t, []string{"baseUrl", "pairingToken"}, refused.Texts("error.details.rejectedFields"))
		assert.Equal(t, "New name", operator.Do(http.MethodPut, path, object{"label": "New name"}).Is(200).Text("environment.label"))
	})
}
