package media

// These are the descriptions of the routes in the OpenAPI document.

const recordDetails = `The url needs no credential, lasts 10 to 15 minutes, and honours Range. Over 4 MiB it redirects to the blob store, which
on AWS is another origin. A device can use only its own uploads and transcriptions, and gets no link.`

const transcriptionDetails = `A media job is a transcription. Its stages are queued, transcribing, perhaps review_required and ready, perhaps
dispatching, and then dispatched or failed. dispatched means only that the text is on the recording; dispatchStatus says
whether it was sent.

milestone joins the two for a screen. transcribing: keep polling. review: the text waits for its owner, policy holds the
prompt, or nobody knows whether it ran. ready: there is text, and nothing was sent. sent: the thread's host has it.
failed: there is no text, or the prompt certainly did not run.

failureCause is configuration for no engine or key, no credit, a redirect, 401, 403, 404 or 405, and for a failure to
connect. It is input for no speech, or a clip that Parakeet is not set to take. Otherwise it is provider. Only these are
tried again: a failure to connect, a timeout, a reply that is not JSON, 408, 425, 429, 500, 502 to 504, 522 and 524.
Attempts are 2 and 8 s apart, or as Retry-After says, up to 5 minutes. If a worker dies, another takes over when its
lease ends. A recording keeps its last ten transcriptions.`

const transcribeDetails = `A recording from a device or a handoff is transcribed without this call, unless it came with a transcript. The engine's
own text stays in rawTranscript.`

const reviewDetails = `Auto-send goes on from here. Only a recording's latest transcription can be edited, and editing a dispatched one only
corrects the recording's text.`

const claimHandoffDetails = `A controller makes a handoff at /v1/device/companion-handoffs, and shows qrPayload, which is /#/media?handoff=CODE. The
code works once, for 5 minutes, in the same account. Within 30 minutes more, upload with companionHandoffId; the file
takes the handoff's thread. The handoff is then completed, with a mediaId and jobId that the controller may use. An
account can have 32 open handoffs.`

const privacyDetails = `mediaRetentionDays is 1 to 365, or null to keep files. An expired file, its text and its transcriptions read as gone at
once. Within a minute or two they are deleted, with the bytes of uploads that were never finalized. An upload is swept
again a day later, for bytes that a signed link let in late.`

const partContentDetails = `A link lasts ten minutes. It is 404 reply_part_not_found if forged or its part was deleted, 410 reply_access_expired or
reply_part_expired when it or its file has expired, and 409 integrity_mismatch if the bytes no longer have the hash in
integrityId, which is checked before each download. On Lambda a file over 4 MiB is a 307 to the bucket, good for a
minute.`

const deletePartDetails = `A job must have ended. A part outlasts its thread, and goes when its environment is purged. Its retention is that which
was set when it arrived, or when its job ended.`
