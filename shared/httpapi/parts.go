package httpapi

import "agentcontroller/shared/model/part"

// Two functions have routes below these.
const (
	PartsPath = "/v1/t3/environments/{environmentId}/threads/{threadId}/parts"
	PartPath  = PartsPath + "/{partId}"
)

// Thread is the one that such a path names, on the caller's account.
func (c *Call) Thread() part.Thread {
	return part.Thread{UserID: c.Caller.UserID, EnvironmentID: c.Param("environmentId"), ThreadID: c.Param("threadId")}
}
