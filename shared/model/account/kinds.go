package account

import (
	"agentcontroller/shared/model/owned"
)

// Tokens are API tokens and sessions.
var Tokens = owned.Kind[Token]{Prefix: "tok", Noun: "token", Key: TokenKey}

// Links are sign-in links.
var Links = owned.Kind[Link]{Prefix: "link", Noun: "sign-in link", Key: LinkKey}
