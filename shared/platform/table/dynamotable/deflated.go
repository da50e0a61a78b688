package dynamotable

import (
	"bytes"
	"compress/flate"
	"io"
)

// maxInflated is the largest record that the first release deflated.
const maxInflated = 8 << 10

// inflate returns nothing for damaged data, which then fails to decode.
func inflate(deflated []byte) []byte {
	data, err := io.ReadAll(io.LimitReader(flate.NewReaderDict(bytes.NewReader(deflated), []byte(dictionary)), maxInflated))
	if err != nil {
		return nil
	}
	return data
}

// dictionary is what the first release primed its compressor with. Its items depend on every byte.
const dictionary = "" +
	`{"id":"env_","userId":"user_","label":"","connectorId":"ctr_","lastGeneration":0,"link":{"connectionId":"","generation":0,"hello":{"journalId":"","con` +
	`nectorVersion":"","platform":"","capabilities":["prompt","interrupt","stop","approval","answer","terminal","create","rename","archive","delete","setti` +
	`ngs","probe","catalogue","history","diff","watch","unwatch","tools.list","tools.call","tools.app","job","attachments"],"sentAt":"20"},"load":{"sentAt"` +
	`:"20","activeRequests":0,"queueDepth":0},"connectedAt":"20","lastSeenAt":"20","disconnectReason":"closed","closedAt":"20"},"workspace":{"health":"read` +
	`y","t3Version":"","t3Protocol":0,"scopes":["orchestration:read","orchestration:operate","terminal:operate"],"tokenExpiresAt":"20","projects":0,"thread` +
	`s":0},"workspaceVersion":{"generation":0,"sequence":0},"observedAt":"20","checkedAt":null,"unanswered":false,"createdAt":"20","updatedAt":"20"}{"id":"` +
	`dev_","userId":"user_","label":"","profile":"agent-controller","claimed":true,"claimedAt":"20","claimCodeExpiresAt":null,"revokedAt":null,"lastSeenAt"` +
	`:"20","createdAt":"20","updatedAt":"20","credentialVersion":0,"status":{"protocolVersion":0,"firmwareVersion":"","hardwareModel":"","ipAddress":"","wi` +
	`fiRssi":0,"freeHeap":0,"uptimeMs":0,"batteryMv":0,"batteryPercent":0,"features":["display","buttons","thread_picker","ota","ota_confirm","microphone"]` +
	`,"limits":{"labelCharacters":0,"menuItems":0,"threadItems":0},"gateway":{"activeProfileId":null,"activeUrl":"","pendingProfileId":null,"pendingUrl":nu` +
	`ll,"detail":null,"switchStatus":"active"},"lastHeartbeatAt":"20"},"config":{"environmentId":"env_","projectId":null,"threadId":"","gatewayAccessMode":` +
	`"local","gatewayUrl":null,"defaultPrompt":"Carry on with the task. Say how far you are, and run the tests that apply.","shellCommand":"npm test","menu` +
	`":["status","prompt","shell","macro","thread","media","stop"],"allowKeepRuntimeMode":false},"connectivity":{"heartbeatCount":0,"reconnectCount":0,"las` +
	`tReconnectAt":null,"longestOfflineMs":0},"credentialRotation":{"id":null,"state":"idle","purpose":null,"pendingCredentialVersion":null,"startedAt":nul` +
	`l,"expiresAt":null,"completedAt":null},"gatewaySelection":{"revision":0,"state":"stable","activeProfileId":null,"pendingProfileId":null,"previousProfi` +
	`leId":null,"requestedAt":null,"appliedAt":null,"lastError":null},"firmwarePolicy":{"channel":"stable","updateMode":"manual","desiredVersion":null,"las` +
	`tUpdateStatus":null,"lastUpdateAt":null,"lastUpdateError":null,"updateProgress":null,"targetVersion":null},"secretHash":"","order":"","cardsCopiedFor"` +
	`:"user_"}{"userId":"user_","environmentId":"env_","record":{"kind":"thread","key":"","thread":{"id":"","projectId":"","title":"","modelSelection":{"in` +
	`stanceId":"","model":""},"runtimeMode":"approval-required","interactionMode":"default","branch":null,"worktreePath":null,"session":{"status":"ready","` +
	`lastError":null},"latestTurn":{"turnId":"","state":"completed","origin":"gateway"},"latestReply":{"messageId":"","text":"","truncated":false,"createdA` +
	`t":"20"},"pendingApprovals":0,"pendingUserInput":0,"createdAt":"20","updatedAt":"20"}},"digest":"","version":{"generation":0,"sequence":0},"listing":"` +
	`20"}{"id":"cmd_","userId":"user_","deviceId":"dev_","environmentId":"env_","threadId":"","clientRequestId":"","intent":{"type":"agent_prompt","text":"` +
	`","source":"device"},"status":"completed","risk":"low","result":{"response":"","repliedAt":"20","source":"t3-session","runtimeMode":"approval-required` +
	`","interactionMode":"default"},"metrics":{"acknowledgementDurationMs":0,"dispatchDurationMs":0,"completedAt":"20","failureAt":null},"deliverBy":"20","` +
	`withdrawRequestedAt":null,"createdAt":"20","updatedAt":"20","submitter":{"userId":"user_","actorType":"device","actorId":"dev_"},"traceId":"","order":` +
	`"","place":0,"queuedAt":"20","eventCount":0,"changes":[{"to":"queued","actorType":"device","actorId":"dev_","risk":"low","at":"20"},{"from":"queued","` +
	`to":"dispatched","actorType":"connector","actorId":"ctr_","risk":"low","result":{"runtimeMode":"approval-required","interactionMode":"default"},"at":"` +
	`20"},{"from":"dispatched","to":"completed","actorType":"connector","actorId":"ctr_","risk":"low","at":"20"}],"settlement":{"status":"dispatched","http` +
	`Status":0,"at":"20"}}`
