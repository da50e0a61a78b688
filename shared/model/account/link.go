package account

import (
	"time"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

const (
	// LinkLife is how long a link can be used, and then how long its use can be repeated.
	LinkLife = 15 * time.Minute
	// linkKept lets a link that is opened late say so.
	linkKept = 7 * 24 * time.Hour

	anotherLink = "Get another from Settings in a browser that is signed in, or with: agentctl token link"
)

// Why a code signs nobody in.
var (
	ErrUnknownLink = fault.New(fault.NotFound, "link_not_found", "This is not a sign-in code of this gateway. Check it for a typing mistake. "+anotherLink)
	ErrLinkExpired = fault.New(fault.Gone, "link_expired", "This sign-in link has expired. "+anotherLink)
	ErrLinkUsed    = fault.New(fault.Gone, "link_used", "This sign-in link has been used, and each works once. "+anotherLink)
)

// LinkView is what an owner sees of a sign-in link.
type LinkView struct {
	ID        string    `json:"id"`
	ExpiresAt wire.Time `json:"expiresAt"`
	UsedAt    wire.Time `json:"usedAt" nullable:"true"`
}

// Link signs one browser in.
type Link struct {
	LinkView
	MadeBy audit.Actor `json:"madeBy"`
	// Salt keeps a code that is found in a log from leading to its session's secret.
	Salt    string `json:"salt"`
	TokenID string `json:"tokenId,omitempty"`
}

// NewLink also returns the link's code, of 100 bits.
func NewLink(by audit.Actor, now wire.Time) (Link, string) {
	return Link{LinkView: LinkView{ID: ident.New("link"), ExpiresAt: now.Plus(LinkLife)}, MadeBy: by, Salt: ident.Secret()}, ident.Code() + "-" + ident.Code()
}

// SessionSecret is the same for each repeat of a request, though nothing stores it.
func (l Link) SessionSecret(code, clientRequestID string) string {
	return ident.Derive(l.Salt, ident.CleanCode(code)+"\n"+clientRequestID)
}

// Repeatable reports whether the browser that used the link may still be waiting for its reply.
func (l Link) Repeatable(now wire.Time) bool { return now.Since(l.UsedAt) < LinkLife }

// LinkKey locates a link.
func LinkKey(id string) table.Key { return table.Key{Partition: id, Sort: "self"} }

// Key implements table.Record.
func (l Link) Key() table.Key { return LinkKey(l.ID) }

// Expiry implements table.Expiring.
func (l Link) Expiry() time.Time { return l.ExpiresAt.Add(linkKept) }

// Owner is the account that the link signs in to.
func (l Link) Owner() string { return l.MadeBy.UserID }

// LinkCode leads from a code's hash to its link.
type LinkCode struct {
	Hash      string    `json:"hash"`
	LinkID    string    `json:"linkId"`
	ExpiresAt wire.Time `json:"expiresAt"`
}

// LinkCodeKey locates the LinkCode of a code as it was typed.
func LinkCodeKey(code string) table.Key { return LinkCode{Hash: ident.HashCode(code)}.Key() }

// Key implements table.Record.
func (c LinkCode) Key() table.Key { return table.Key{Partition: "linkcode#" + c.Hash, Sort: "self"} }

// Expiry implements table.Expiring.
func (c LinkCode) Expiry() time.Time { return c.ExpiresAt.Add(linkKept) }
