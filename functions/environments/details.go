package environments

// These are the descriptions of the routes in the OpenAPI document.

const harnessesDetails = `catalogueSource is live when the machine answered, registered when the stored list was used because it is away, and
snapshot-only when there is none.`

const catalogueDetails = `It takes up to 50 providers and 128 KB, and stands until the machine's own list changes. The connector renews that list
every five minutes.`

const capabilitiesDetails = `Each feature is supported, unsupported or unknown, with its evidence, and is supported when any host has it. That rests
on the connector's operations and the scopes that T3 granted; no command is sent to try them. While the machine is away
you get its last word, marked stale.`

const compatibilityDetails = `Any other T3 Code that answers is review_required. A machine without T3 Code is compatible.`

const deviceEnvironmentsDetails = `It has at most eight, always with the selected one, and needs no machine to be awake. Choosing another clears the
device's project and thread.`

const removeDetails = `It needs the label as confirmationLabel when the dependencies list a device, action or macro. Onboarding is listed there
too, and needs no label. It is safe to repeat. Afterwards intents and reads are 404 environment_archived. Another
account's id is 404.`

const restoreDetails = `It comes back as needs_repair, until a connect code with its environmentId is used. After purgeAfter the answer is 410.`

const directDetails = `An accessToken works even while T3 is not running. A token that T3 refuses is 502 t3_pairing_failed, and changes
nothing. Scopes and expiry come from T3, so scopes and accessTokenExpiresAt in the request are ignored. Pairing the same
address again renews the token, as does a PUT; running commands carry on. A PUT with a new baseUrl moves the
environment, and is 409 different_t3 if another T3 answers there.`

const rotateDetails = `Both secrets then work for up to 10 minutes. With a random resumeKey, a repeat gets the same secret. Opening a socket
with a ticket of the new secret ends the old secret, its tickets and its link. A rotation code cannot enrol and a
connect code cannot rotate: either mistake is 403, and spends nothing.`
