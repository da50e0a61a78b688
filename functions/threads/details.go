package threads

// These are the descriptions of the routes in the OpenAPI document.

const inboxDetails = `Answer kind gateway at /v1/commands/{commandId}/approve or /reject, provider at the thread's approvals, question at its
user-input, connection at /v1/connection-intents, and tool at /v1/tool-approvals.

detail is whole up to 256 KiB. When the inbox passes 500 KB, later long items are only begun. T3 may give only the
agent's reason for a file change, or only the first 400 characters of what Claude asks for, which is marked truncated. A
plan's detail is Markdown. A tool's is its name, and from the second line its input. requestKind may also be file-read,
and T3 has others.

An item with onlyInTerminal has no decisions, its requestKind may be terminal, and its detail may be empty. If someone
was typing in its terminal when a request opened, its push and webhook wait 30 seconds, and go only if it still waits.
Those of a turn that was typed there go only if the thread has begun no other turn by then.`

const threadCommandsDetails = `It leaves out status intents, and answers for a thread that is gone or not made yet. A response is cut to 512 bytes and
marked responseTruncated. GET /v1/commands/{commandId} has it whole.`

const blockersDetails = `It has the open requests, and for 7 days the last 20 that closed. So has the list of questions. One is stale when its
host stopped or restarted, reported the agent gone, or closed it while the link was down. One that was answered at the
machine's keyboard has answeredIn, and so has its inbox.changed event.`

const decideDetails = `The first answer wins (202). The same again is a duplicate (200). Another, or the same with another note, is 409
already_answered. A note goes only with decline. Where the agent's answer cannot carry it, it follows once, as a steer or a
prompt. An answer that policy
holds wins nothing until it is released. Questions follow the same rules.

A request with onlyInTerminal is 409 answer_in_terminal. One that was answered at the keyboard is 409
answered_in_terminal. An answer that was already on its way fails with that code, and raises no notification.`

const launchDetails = `The thread works in its project's folder, or with worktree in a new one. That needs a shared folder, and stays queued
while the project's set-up command runs. If it cannot be made, the command fails and no thread is. branch and
worktreePath are 400. The connector's own agents fail full-access with full_access_not_allowed, unless it was given
--allow-full-access.

The model is the one asked for, else the project's default, else the first usable provider's. Only providers whose host
has the project count, and with no model named, a host that is up comes first. A model that its agent lacks becomes that
agent's default, and one of T3's providers that cannot run becomes another of T3's; modelRecovery says why. Any other
agent that cannot run is 422 invalid_model_selection. If none can run, it is 409 no_model_selection, with each reason.

With forkOf, the thread begins with a copy of that thread's conversation, up to afterTurnId or beforeTurnId, and takes
its project and its model, listed or not. Its modes are those of any launch. Another projectId is 400. A thread that is
not listed is 404 thread_not_found, and one without capabilities.fork is 409 cannot_fork.

A fork works in its original's folder, whose files stay as they are. With worktree it gets a copy of them as they were
at that turn. With beforeTurnId it may name another agent, from any thread, and then has none of the conversation.`

const settingsDetails = `The change keeps its place among the thread's prompts, and a stop does not cancel it. If it fails or is held, later
prompts run with the old settings. Policy judges a permissive runtimeMode as a prompt, and only a prompt with
runtimeMode keep runs in it. A model that cannot run is 422 invalid_model_selection, and is never replaced by another.

On a busy thread these stay queued until it is idle, for up to 24 hours, with later prompts behind them: on the local
host, any change; on T3's protocol 1, a new runtimeMode; on protocol 2, a new model, a new runtimeMode for an agent that
cannot change it during a turn, and any change while prompts are in T3's queue.

Protocol 1 cannot move a started thread to a provider that does not share its history, nor change the model of a
provider that forbids it. The command then fails with model_locked. Protocol 2 hands the thread over, or refuses by
itself.`

const historyDetails = `History, output and diffs come from the machine, so they are 502 while it is away. Entries are in their host's order,
which on T3's protocol 2 createdAt does not give. offset and totalBytes place the parts of a long message.

An agent's message is Markdown. A prompt's id is its command's normalized.message.messageId, and a reply's is the
messageId of its text in progress. A turn's to-do list is one plan entry that changes, with lines of "- [x] done", "- [
] now (in progress)" and "- [ ] later". A file-change is the path, and from the second line the change. A step is any
other tool. output is the last 2 KiB.

T3's protocol 1 has only a changed file's path, for some agents only a command's first 180 characters, and no exit code
or output. It seldom tells of a failure, so completed means only that the step ended. It gives a step and its approval
no common id, so they are matched by text and order. Protocol 2 lists no other tools, and has no output from T3 0.1 on.`

const watchDetails = `Renew the watch before it ends. Up to twenty times a second, or four on AWS, t3.thread.event carries message.updated with
the last 4 KiB of the newest message and its offset. Keep the highest sequence. When steps differs from the last event's,
read the history again. That read is not needed if the event has changes whose since is the last event's steps: replace
the entries that its changed names, and put its added at the end. None of this is stored, so SSE does not carry it.

A watch over the machine's limit ends the one that has gone longest without renewal, sparing visible ones while it can.
t3.thread.status then says stopped, with the reason replaced.`

const deviceAnswerDetails = `A device can answer one single-choice question with two to four options. Any other is 422 needs_larger_screen. Options
are cut to 24 characters, and numbered if that makes two alike. Send back what was shown; the agent gets the whole
option.`

const threadPickerDetails = `It has up to 24 threads, by their latest turn, as the list of projects has up to 24. The selected one is always among
the first limits.threadItems (12). While it runs, its status may be solving, searching, shaping or weaving.`

const threadOutputDetails = `The latest finished message comes as plain text: 31 characters a line, 3 lines a page, 12 pages. It is streaming while
the turn goes on. After a turn that failed, it says so in place of the message.`

const changesDetails = `This and the other routes of a thread's folder ask its machine, and work only where that shares the folder: elsewhere
they are 409 project_not_shared. A connector that is too old for them is 409 connector_outdated.

A branch is compared with the point where it left its base, uncommitted and new files included. Without Git that is 409
not_a_repository. A turn is compared by the checkpoints around it, which needs no Git, and leaves out ignored files. One
that was not started through the gateway has none, and is 404 turn_not_found.`

const filesDetails = `A path that leads outside the thread's folder, through a link too, is 400 path_outside_folder. The contents of a
credential file, such as .env, and of .git need the admin scope, here and in every diff: otherwise 403 admin_required.`

const gitDetails = `It runs once, in its place among the thread's prompts, with the user's own git, hooks and credentials. It never forces.
The command's result has git. One that fails has changed nothing, and its code says why: conflict, hook_failed,
changed_since_review, nothing_to_do, unsaved_work, agent_working or git_failed. needs_trust means that hooks or Git's settings changed
while an agent worked: send a new request with that token as trust.`

const restoreDetails = `It takes a checkpoint first, so that it can be undone, and touches nothing that this one lacks. It fails with
agent_working while a thread runs in the folder. Commits, the index and the stash stay as they are. Each thread of the
folder tells its agent with its next prompt.`

const continuationDetails = `It makes a schedule that prompts the thread once, 30 seconds after latestTurn.limit.resetsAt, or when its machine next
wakes. A repeat changes nothing. If the thread has another turn first, it is dropped. A thread with no limit is 409
no_usage_limit, and one whose agent named no time is 409 reset_unknown.`
