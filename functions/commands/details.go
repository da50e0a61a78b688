package commands

// These are the descriptions of the routes in the OpenAPI document.

const intentDetails = `agent_prompt starts a turn. shell_input asks the agent to run a command; the gateway and connector never run it
themselves. session_control continues with a one-word prompt, interrupts the turn, or stops, which also cancels our
prompts that have not started. terminal_input is always held, and only a custom profile can allow it. status returns a
screen from the gateway's copy of the threads. camera_prompt is a prompt with pictures.

audio_prompt sends its transcript, or else those of its recordings, or else its prompt. It is 409 transcript_pending
while one is being transcribed or reviewed; sending your own text counts as the review. An owner's prompt that names one
recording and does not contain its transcript replaces that transcript. Pictures need the capability media_prompt, and
one that has been deleted or has expired fails the prompt with attachment_unavailable.

A prompt to a busy thread waits in its host's queue, as dispatched with result.waitingInT3. On T3 Code it stays queued
instead, for up to 24 hours, on protocol 1, which has no queue, or when it must change the mode of an agent that cannot
do so during a turn. A steer that the agent or protocol 1 cannot take is queued. A full queue is 503 queue_full.

A stop waits 24 hours for its machine, and later prompts wait behind it. A reply to a held or blocked intent names the
policy's dimension and matchedRule.`

const cancelDetails = `It is 409 once the command may have been sent, since a post into a dead socket can succeed. Use withdraw then.`

const withdrawDetails = `A command that cannot have been sent is cancelled at once. Otherwise the connector is asked until it answers, and the
reply is 202 meanwhile. A prompt that still waits there becomes cancelled, with result.code withdrawn. One that has
started goes on, and gives 200, as does one that has ended. Only the status tells the outcome.

A prompt in T3's queue also goes on if T3 is a development build. Revoking a device or token withdraws whatever it sent
that is still queued.`

const releaseDetails = `The first verdict wins: the same again is a duplicate, and another is 409. Policy runs again, and the audit log names
who released it. A device can release a hold if its profile can answer approvals, but not its own network or time hold.`

const deviceApprovalsDetails = `It has the cards of every thread, the device's own first, as many as fit. A card is truncated when its command is cut or
has several lines, it has a diff, or an option is cut.`
