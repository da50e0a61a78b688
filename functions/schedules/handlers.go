package schedules

import (
	"context"
	"net/http"

	"agentcontroller/shared/feature/schedules"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/schedule"
	"agentcontroller/shared/wire"
)

type scheduleList struct {
	Schedules  []schedule.Fields `json:"schedules"`
	Overview   schedule.Overview `json:"overview"`
	NextCursor wire.String       `json:"nextCursor"`
}

func listSchedules(ctx context.Context, call *api.Call, _ api.NoBody) (scheduleList, error) {
	page, overview, err := call.App.Schedules.List(ctx, call.Caller.UserID, call.Page)
	return scheduleList{page.Items, overview, page.NextCursor}, err
}

type scheduleReply struct {
	Schedule schedule.Fields `json:"schedule"`
}

func createSchedule(ctx context.Context, call *api.Call, in schedules.ScheduleInput) (scheduleReply, error) {
	made, err := call.App.Schedules.Create(ctx, call.Caller, in)
	return scheduleReply{made}, err
}

func preview(_ context.Context, call *api.Call, in schedules.PreviewRequest) (schedules.Preview, error) {
	return call.App.Schedules.Preview(in)
}

func readSchedule(ctx context.Context, call *api.Call, _ api.NoBody) (scheduleReply, error) {
	found, err := call.App.Schedules.Get(ctx, call.Caller.UserID, call.Param("scheduleId"))
	return scheduleReply{found}, err
}

func editSchedule(ctx context.Context, call *api.Call, in schedules.ScheduleInput) (scheduleReply, error) {
	edited, err := call.App.Schedules.Edit(ctx, call.Caller, call.Param("scheduleId"), in)
	return scheduleReply{edited}, err
}

func deleteSchedule(ctx context.Context, call *api.Call, _ api.NoBody) (scheduleReply, error) {
	deleted, err := call.App.Schedules.Delete(ctx, call.Caller.Actor, call.Param("scheduleId"))
	return scheduleReply{deleted.Fields}, err
}

func runNow(ctx context.Context, call *api.Call, in schedules.RunNowRequest) (schedules.RanSchedule, error) {
	out, err := call.App.Schedules.RunNow(ctx, call.Caller, call.Param("scheduleId"), in, call.Delivery(ctx))
	if !out.Accepted {
		call.Status = http.StatusOK
	}
	return out, err
}

type scheduleRunList struct {
	Runs       []schedule.Run `json:"runs"`
	NextCursor wire.String    `json:"nextCursor"`
}

func listRuns(ctx context.Context, call *api.Call, _ api.NoBody) (scheduleRunList, error) {
	page, err := call.App.Schedules.Runs(ctx, call.Caller.UserID, call.Param("scheduleId"), call.Page)
	return scheduleRunList{page.Items, page.NextCursor}, err
}

type scheduleRunReply struct {
	Run schedule.Run `json:"run"`
}

func readRun(ctx context.Context, call *api.Call, _ api.NoBody) (scheduleRunReply, error) {
	run, err := call.App.Schedules.Run(ctx, call.Caller.UserID, call.Param("scheduleId"), call.Param("scheduleRunId"))
	return scheduleRunReply{run}, err
}
