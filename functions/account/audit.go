package account

import (
	"context"

	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/wire"
)

type auditList struct {
	Events     []audit.Entry `json:"events"`
	NextCursor wire.String   `json:"nextCursor"`
}

func listAudit(ctx context.Context, call *api.Call, _ api.NoBody) (auditList, error) {
	page, err := call.App.Accounts.AuditLog(ctx, call.Caller.UserID, call.Page)
	return auditList{page.Items, page.NextCursor}, err
}
