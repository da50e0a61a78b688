package connections

// These are the descriptions of the routes in the OpenAPI document.

const connectDetails = `The connection is kept even if it does not work; status and problem say why. An api_key is sent as "Authorization:
Bearer KEY", or as it is in auth.header. For another scheme, name the header Authorization and start the key with the
scheme.

Each call has its own MCP session. A tool is left out if it is over 256 KiB, its name is over 256 bytes, or its name is
listed twice. It is a read only with readOnlyHint, and its scopes come from _meta.securitySchemes.

For agentmail, the connection's id is its client_id there, so a repeat finds the same inbox, whose address is account.
Its tools are agentmail_inboxes, agentmail_list_messages, agentmail_get_message, agentmail_send_message and
agentmail_reply.`

const testRunDetails = `A write needs confirmed, and really happens.`

const revokeGrantDetails = `A revoked grant stays, so that its threads do not fall back to a wider one, until it is forgotten. Removing a connection
revokes its grants, and removing a service's last connection forgets them all.`

const requestDetails = `A thread has one request for a service, however often its agent asks. phase is requested (connect, or choose an
account), choose_provider (agree to an aggregator), authorizing (OAuth is under way) or needs_retry (see problem). An
app that only an aggregator reaches is the service via:APP. A request with purpose ai expires when another turn starts.

Requests and tool approvals expire with their thread, and are kept for 30 days. The first verdict wins: the same again
is a duplicate, another is 409, and an expired card is 410.`

const completeDetails = `It tries the connection, checks everything again, and grants what was asked. A wider scope needs admin. If an asked tool
has changed, setup-options has its new version.

Your answer and the prompt to the agent are stored together. The prompt runs in the thread's own mode, and waits up to
24 hours for the machine or for room in the queue. After that it fails, and you are notified. A card that expires tells
the agent nothing, since it would only ask again.`

const authorizeDetails = `The server sends the browser to /v1/oauth/callback, at the address from which this route was called. That passes its
query to the console, which posts it to /v1/connection-authorizations with the same account's credential, so that nobody
can finish another's sign-in. A repeat gets the same outcome. Success lists the tools and returns the card to requested.
Failure is 409 authorization_failed, and moves the card to needs_retry.

Discovery tries WWW-Authenticate, then /.well-known/oauth-protected-resource, then the server's own origin. The metadata
must name this server, or a parent path at its origin. The client is the gateway's Client ID Metadata Document, where
the service takes those and the gateway can fetch its own over HTTPS at a public address; otherwise one is registered
for each sign-in. Once used, a clientId and clientSecret are refused to any other authorization server until you give
them again.

PKCE with S256 is required, resource is always sent, and iss must match. The scopes are those of the challenge, or else
all that the server lists. After insufficient_scope, sign in again with the missing one in scopes.

A token is renewed up to a minute before it expires, or after a 401, by one request at a time. A refused refresh token
makes the connection needs_sign_in; an outage does not. A crash just after the server has replaced the refresh token
loses it. Removing the connection, changing its address or auth, signing in as another client, or deleting the account
revokes its tokens (RFC 7009). That is tried for a day, and each failure is logged.`

const executeDetails = `The request waits 5 s, and then answers running with a callId. status is otherwise success, failed, unknown,
approval_required, account_selection_required or refused; with the last three, nothing ran.

The server's tools are listed before each call; before a read from over 100 tools, at most once a minute, unless the
tool has an x-mcp-header. Arguments must fit the tool's schema, with exponents up to 999. A pattern that Go cannot
compile, or of over 1,000 bytes, is left to the server. A schema of over 5,000 parts or 100 levels, or a check of over
300,000 steps or 3 s, is refused as invalid_schema. Scopes are checked where the server names both the account's and the
tool's.

A call is sent once, or after a 401 again with a renewed OAuth token. It certainly did not run if no connection was
made, or the answer was 401, 403, 404, 405, 413 or 429. After any other failure a write is unknown. instruction, and the
prompt that wakes an agent, hold none of the server's text but a plain tool name. A result is kept for a day, and a
file's link lasts 15 minutes.`

const bridgeDetails = `The console speaks MCP Apps 2026-01-26. tools/call runs a tool of the same connection, under the thread's grants and
denials. ui/update-model-context becomes a prompt that is marked as data, since an agent has no other way in.
resources/read, sampling and full screen are not offered. A tool that is visible only to apps is hidden from agents, and
the other way round.

Without confirmed, the answer is 409 mcp_app_confirmation_required. The page is stored with its hash; once its tool's
definition, or the connection's account, key or address, has changed, calls get mcp_app_identity_mismatch. A page that
is too large, or cannot be read in 10 s, is not published, and its call is unaffected.`

const jobDetails = `state is awaiting_approval, rejected or expired (nothing ran); queued (approved, and waiting up to 24 hours for its
machine); running; succeeded or failed (by exitCode, or see detail); cancelled or timed_out (SIGTERM, and SIGKILL after
5 s); or unknown (its supervisor was killed, the machine restarted, or its connector was revoked or lost its files).

output has no terminal codes, and text that looks like a token is masked. It is updated each second at first, and every
30 s after 15 minutes. Policy judges the command as shell input, when it is asked for and again when it is approved.`
