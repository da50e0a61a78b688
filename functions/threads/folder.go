package threads

import (
	"cmp"
	"context"

	"agentcontroller/shared/feature/commands"
	"agentcontroller/shared/feature/repos"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/ratelimit"
	"agentcontroller/shared/wire"
)

const (
	cursorHelp = "The nextCursor of the previous page"
	scopeHelp  = "branch (the default) or uncommitted"
	turnHelp   = "Only what this turn, or the latest, changed"
)

// folderRoutes reach a thread's folder on its machine.
func folderRoutes() []api.Route {
	approve := api.Scope(account.Approve)
	return []api.Route{
		{
			Pattern: "GET " + threadPath + "/changes", Summary: "List the files that a thread's branch, or one turn, has changed", Details: changesDetails,
			Query:   map[string]string{"scope": scopeHelp, "turnId": turnHelp, "cursor": cursorHelp},
			Handler: ask(protocol.MethodChanges, func(o protocol.Outcome) *protocol.ChangeList { return o.Changes }),
		},
		{
			Pattern: "GET " + threadPath + "/changes/diff", Summary: "Read one changed file's diff",
			Query: map[string]string{
				"path":    "As the list has it",
				"scope":   scopeHelp,
				"turnId":  turnHelp,
				"context": "Unchanged lines around each change; 3 by default",
				"cursor":  cursorHelp,
			},
			Handler: ask(protocol.MethodFileDiff, func(o protocol.Outcome) *protocol.FileDiff { return o.FileDiff }),
		},
		{
			Pattern: "GET " + threadPath + "/changes/diffs", Summary: "Read the diffs of all changed files, many at a time",
			Query:   map[string]string{"path": "Only this file, or those in this folder", "scope": scopeHelp, "turnId": turnHelp, "cursor": cursorHelp},
			Handler: ask(protocol.MethodFileDiffs, func(o protocol.Outcome) *protocol.FileDiffList { return o.FileDiffs }),
		},
		{
			Pattern: "GET " + threadPath + "/files", Summary: "Read a folder's entries, a text or a picture", Details: filesDetails,
			Query:   map[string]string{"path": "From the thread's folder, which is the default", "cursor": cursorHelp},
			Handler: ask(protocol.MethodFile, func(o protocol.Outcome) *protocol.File { return o.File }),
		},
		{
			Pattern: "GET " + threadPath + "/turns/{turnId}/receipt", Summary: "Read what a turn, or the latest, really did",
			Handler: ask(protocol.MethodReceipt, func(o protocol.Outcome) *protocol.TurnReceipt { return o.Receipt }),
		},
		{
			Pattern: "GET " + threadPath + "/completions", Summary: "Complete a / command or an @ file of a prompt",
			Query:   map[string]string{"word": "What has been typed of it, with its / or @"},
			Handler: ask(protocol.MethodCompletions, func(o protocol.Outcome) *completionList { return &completionList{o.Completions} }),
		},
		{
			Pattern: "GET " + threadPath + "/git", Summary: "Read what a thread has to commit, push or merge",
			Handler: ask(protocol.MethodGitStatus, func(o protocol.Outcome) *protocol.GitStatus { return o.GitStatus }),
		},
		{
			Pattern: "GET " + threadPath + "/git/pull-request", Summary: "Read its branch's pull request and checks, through gh",
			Handler: ask(protocol.MethodPullRequest, func(o protocol.Outcome) *pullRequestReply { return &pullRequestReply{o.PullRequest} }),
		},
		{
			Pattern: "POST " + threadPath + "/git", Summary: "Commit, push, open a pull request, merge or update", Details: gitDetails,
			Scopes: approve, Rate: ratelimit.UserWrite, ReceiptFirst: true, Statuses: accepted, Handler: api.Handle(runGit),
		},
		{
			Pattern: "GET " + threadPath + "/checkpoints", Summary: "List a thread's checkpoints, newest first",
			Query:   map[string]string{"scope": "thread (the default), or folder for those of every thread that has worked there", "cursor": cursorHelp},
			Handler: ask(protocol.MethodCheckpoints, func(o protocol.Outcome) *protocol.CheckpointList { return o.Checkpoints }),
		},
		{
			Pattern: "GET " + threadPath + "/checkpoints/{checkpointId}", Summary: "Preview what restoring a checkpoint would do",
			Handler: ask(protocol.MethodPreview, func(o protocol.Outcome) *protocol.RestorePreview { return o.Preview }),
		},
		{
			Pattern: "POST " + threadPath + "/checkpoints/{checkpointId}/restore", Summary: "Put a thread's folder back as a checkpoint has it",
			Details: restoreDetails,
			Scopes:  approve, Rate: ratelimit.UserWrite, ReceiptFirst: true, Statuses: accepted, Handler: api.Handle(restore),
		},
		{
			Pattern: "GET /v1/search", Summary: "Find words in prompts and replies, on every machine that is awake",
			Query:   map[string]string{"q": "Words that must all be in a message", "environmentId": "Only on this machine", "threadId": "Only in this thread"},
			Handler: api.Handle(search),
		},
	}
}

type completionList struct {
	Completions []protocol.Completion `json:"completions" doc:"The best 30."`
}

type pullRequestReply struct {
	PullRequest *protocol.PullRequest `json:"pullRequest" doc:"Null when the branch has none."`
}

// ask is the handler of a read, given the part of the machine's answer that is its reply.
func ask[Reply any](method string, part func(protocol.Outcome) *Reply) api.Handler {
	return api.Handle(func(ctx context.Context, call *api.Call, _ api.NoBody) (Reply, error) {
		place := placeOf(call)
		outcome, err := call.App.Repos.Read(ctx, call.Caller, repos.Question{
			EnvironmentID: place.EnvironmentID, ThreadID: place.ThreadID, Method: method,
			Path:  call.Request.URL.Query().Get("path"), // a name may begin or end with a space
			Scope: call.Query("scope"), Context: call.Query("context"), Text: call.Query("word"), Cursor: call.Query("cursor"),
			TurnID: cmp.Or(call.Param("turnId"), call.Query("turnId")), CheckpointID: call.Param("checkpointId"),
		})
		return *cmp.Or(part(outcome), new(Reply)), err
	})
}

func runGit(ctx context.Context, call *api.Call, in repos.GitRequest) (commands.Submitted, error) {
	return call.App.Repos.Git(ctx, call.Caller, call.Param("environmentId"), call.Param("threadId"), in, call.Delivery(ctx))
}

func restore(ctx context.Context, call *api.Call, in commands.ThreadRequest) (commands.Submitted, error) {
	request := in.On(call.Param("environmentId"), call.Param("threadId"))
	return call.App.Repos.Restore(ctx, call.Caller, request, call.Param("checkpointId"), call.Delivery(ctx))
}

func search(ctx context.Context, call *api.Call, _ api.NoBody) (repos.SearchResults, error) {
	return call.App.Repos.Search(ctx, call.Caller.UserID, wire.String(call.Query("q")), call.Query("environmentId"), call.Query("threadId"))
}
