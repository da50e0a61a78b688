package inbox

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/notify"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/notification"
)

const maxLimit = 100

func listNotifications(ctx context.Context, call *api.Call, _ api.NoBody) (notification.List, error) {
	after, err := cursor(call, "after")
	if err != nil {
		return notification.List{}, err
	}
	before, err := cursor(call, "before")
	if err != nil {
		return notification.List{}, err
	}
	if after != nil && before != nil {
		return notification.List{}, fault.Field("after", "cannot be used together with before")
	}
	limit, err := strconv.Atoi(cmp.Or(call.Query("limit"), "50"))
	if err != nil || limit < 1 || limit > maxLimit {
		return notification.List{}, fault.Field("limit", "must be a whole number from 1 to %d", maxLimit)
	}
	return call.App.Notify.List(ctx, call.Caller.UserID, notification.Selection{
		After: after, Before: before, Limit: limit, IncludeDismissed: strings.EqualFold(call.Query("includeDismissed"), "true"),
	})
}

// cursor returns nil for one that is absent. Cursors fit in a JavaScript number.
func cursor(call *api.Call, name string) (*int64, error) {
	if call.Query(name) == "" {
		return nil, nil
	}
	place, err := strconv.ParseUint(call.Query(name), 10, 53)
	if err != nil {
		return nil, fault.Field(name, "must be the cursor of a notification")
	}
	return new(int64(place)), nil
}

type notificationReply struct {
	Notification notification.View `json:"notification"`
}

func getNotification(ctx context.Context, call *api.Call, _ api.NoBody) (notificationReply, error) {
	view, err := call.App.Notify.Get(ctx, call.Caller.UserID, call.Param("notificationId"))
	return notificationReply{view}, err
}

func readAll(ctx context.Context, call *api.Call, _ api.NoBody) (notify.AllRead, error) {
	return call.App.Notify.ReadAll(ctx, call.Caller.UserID)
}

func marking(mark notify.Mark) api.Handler {
	return api.Handle(func(ctx context.Context, call *api.Call, _ api.NoBody) (notify.Marked, error) {
		return call.App.Notify.Mark(ctx, call.Caller.UserID, call.Param("notificationId"), mark)
	})
}

type preferencesReply struct {
	Notifications notification.Preferences `json:"notifications"`
}

func getPreferences(ctx context.Context, call *api.Call, _ api.NoBody) (preferencesReply, error) {
	preferences, err := call.App.Notify.Preferences(ctx, call.Caller.UserID)
	return preferencesReply{preferences}, err
}

func setPreferences(ctx context.Context, call *api.Call, in notification.PreferencesPatch) (preferencesReply, error) {
	preferences, err := call.App.Notify.SetPreferences(ctx, call.Caller.Actor, in)
	return preferencesReply{preferences}, err
}
