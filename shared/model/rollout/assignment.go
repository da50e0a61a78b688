package rollout

import (
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// Status is where one target stands.
type Status string

// The statuses.
const (
	Queued           Status = "queued"
	RollbackQueued   Status = "rollback_queued"
	InProgress       Status = "in_progress"
	Succeeded        Status = "succeeded"
	Reverted         Status = "rolled_back"
	Failed           Status = "failed"
	Blocked          Status = "blocked"
	AwaitingOperator Status = "awaiting_operator_update"
	Skipped          Status = "skipped"
	Dropped          Status = "cancelled"
)

// Assignment is one target's part in a rollout.
type Assignment struct {
	ID                     string      `json:"id"`
	UserID                 string      `json:"userId"`
	RolloutID              string      `json:"rolloutId"`
	TargetID               string      `json:"targetId"`
	TargetKind             string      `json:"targetKind" enum:"firmware,connector"`
	TargetLabel            string      `json:"targetLabel"`
	Status                 Status      `json:"status" enum:"queued,rollback_queued,in_progress,succeeded,rolled_back,failed,blocked,awaiting_operator_update,skipped,cancelled"`
	ReasonCode             wire.String `json:"reasonCode" enum:"protocol_version_too_old,required_capability_missing,hardware_model_unknown,compatible_release_missing,release_identity_mismatch,other_rollout_active,rollout_paused,connector_update_requires_local_cli,device_reported_failure,update_timed_out,target_removed,owner_override,newer_version_installed"`
	Detail                 wire.String `json:"detail" doc:"What a device that failed said of it."`
	ObservedVersion        wire.String `json:"observedVersion"`
	Progress               *int        `json:"progress" doc:"0 to 100."`
	Attempts               int         `json:"attempts"`
	PreviousDesiredVersion wire.String `json:"previousDesiredVersion"`
	TimesOutAt             wire.Time   `json:"timesOutAt" nullable:"true" doc:"When a device in mid-update fails, unless it reports again."`
	CreatedAt              wire.Time   `json:"createdAt"`
	UpdatedAt              wire.Time   `json:"updatedAt"`
	CompletedAt            wire.Time   `json:"completedAt" nullable:"true"`
}

// Row is the stored assignment.
type Row struct {
	Assignment
	// Goal is the version that the status is about, and OfferedAt when the device was last pinned to it.
	Goal      string    `json:"goal"`
	OfferedAt wire.Time `json:"offeredAt"`
	// Pinned is true while the device should have this rollout's pin.
	Pinned bool `json:"pinned"`
	// Retries is that of the rollout when the device failed.
	Retries int `json:"retries"`
}

// Assignments selects a rollout's assignments, by target.
func Assignments(rolloutID string) table.Query {
	return table.Query{Partition: "assignments#" + rolloutID}
}

// AssignmentKey locates an assignment.
func AssignmentKey(rolloutID, targetID string) table.Key {
	return table.Key{Partition: Assignments(rolloutID).Partition, Sort: targetID}
}

// Key implements table.Record.
func (a Row) Key() table.Key { return AssignmentKey(a.RolloutID, a.TargetID) }

// Due implements table.Work.
func (a Row) Due() table.Due {
	if a.TimesOutAt.IsZero() {
		return table.Due{}
	}
	return work.At(a.TimesOutAt)
}

// Assign starts an assignment, which has no status before its first Step.
func (r Rollout) Assign(targetID string, now wire.Time) Row {
	return Row{Goal: r.Goal(), Assignment: Assignment{
		ID: ident.New("ras"), UserID: r.UserID, RolloutID: r.ID, TargetID: targetID, TargetKind: r.TargetKind, CreatedAt: now,
	}}
}
