package inbox

// These are the descriptions of the routes in the OpenAPI document.

const listDetails = `It gives the newest 50. To poll, pass each reply's nextCursor as after: notifications are stored in the order of their
cursors, so each comes once. Over the limit, the dismissed are deleted first, and then the read, oldest first.

A turn that was typed at the machine raises nothing if the next turn starts before its end was reported, or if it was
over when its thread was first seen.`

const subscribeDetails = `Pass publicKey from GET /v1/push/config to the browser's pushManager.subscribe, and post the result as subscription. A
push holds title, body, tag and url, and the url names the notification's id.`

const testPushDetails = `It goes to the subscription whose endpoint you give, or to all. With no such subscription it is 409
no_push_subscription.`

const deliveriesDetails = `It covers 7 days. The reasons for suppressed are watched, level, quiet_hours, muted, settled (the notification was
dismissed first) and revoked (the subscription ended first).

A pending push (unreachable, http_408, http_425, http_429 or http_5xx) is tried 5 times in all, no sooner than
Retry-After asks, up to an hour. The reasons for failed are http_404 and http_410 (the browser has unsubscribed, so the
subscription ends), http_403 (the service refused the key or subject), key_lost and private_address.`

const webhookDetails = `A receiver that lets an attempt time out gets one attempt at a time until it answers again. Others that fall due
meanwhile count as failed, and are tried later. On AWS, the first attempts at such a receiver can hold up other
deliveries for 5 s.`
