package codex

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
)

func TestOnlyModesThatAnAdministratorAllowsAreOffered(t *testing.T) {
	for requirements, want := range map[string][]string{
		`null`: {"approval-required", "auto-accept-edits", "auto", "full-access"},
		`{"allowedSandboxModes":["read-only","workspace-write"],"allowedApprovalsReviewers":["user"],"allowedApprovalPolicies":null}`: {"approval-required", "auto-accept-edits"},
		`{"allowedApprovalPolicies":["on-request"]}`: {"auto-accept-edits", "auto"},
	} {
		assert.Equal(t, want, allowedModes(gjson.Parse(requirements)))
	}
}
