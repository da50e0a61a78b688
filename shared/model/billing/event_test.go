package billing

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/wire"
)

func TestOnlyAFreshAndTrueSignatureIsTaken(t *testing.T) {
	signed := Signature{Timestamp: "1000000000000", Digest: "82db56243b00c2728ea2d453a9e65aca155af11421be43b7bc2c122c113db39b"}
	sentAt := wire.At(time.Unix(1e9, 0))
	require.NoError(t, signed.Check("secret", "{}", sentAt.Plus(5*time.Minute)))
	for name, test := range map[string]struct {
		signature    Signature
		secret, body string
		after        time.Duration
		code         string
	}{
		"too old":          {signed, "secret", "{}", 301 * time.Second, "invalid_signature"},
		"from the future":  {signed, "secret", "{}", -301 * time.Second, "invalid_signature"},
		"another body":     {signed, "secret", "[]", 0, "invalid_signature"},
		"another secret":   {signed, "other", "{}", 0, "invalid_signature"},
		"another time":     {Signature{"1000000000001", signed.Digest}, "secret", "{}", 0, "invalid_signature"},
		"unsigned":         {Signature{}, "secret", "{}", 0, "credential_required"},
		"no secret is set": {signed, "", "{}", 0, "billing_not_configured"},
	} {
		var refusal *fault.Error
		require.ErrorAs(t, test.signature.Check(test.secret, test.body, sentAt.Plus(test.after)), &refusal, name)
		assert.Equal(t, test.code, refusal.Code, name)
	}
}
