package tool

import (
	"slices"
	"strings"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/protocol"
)

// States of a service, for one thread.
const (
	Ready       = "ready"
	Available   = "available"
	NeedsOwner  = "needs_user_action"
	Unavailable = "unavailable"
	// Declined answers a request that the owner has refused before.
	Declined = "declined"
)

// Account is a connection that a thread has a grant for.
type Account struct {
	Connection
	Grant       Grant
	Catalog     Catalog
	Permissions Permissions
}

// May reports whether the thread may run a tool, perhaps after asking.
func (a Account) May(e Entry) bool { return a.Grant.Covers(e) && a.Permissions.Of(e) != Denied }

// Usable reports whether any call could get through.
func (a Account) Usable() bool {
	return a.Enabled && a.Status != NeedsSignIn && slices.ContainsFunc(a.Catalog, a.May)
}

// AllDenied reports a connection that no card could open.
func (a Account) AllDenied() bool {
	return len(a.Catalog) > 0 && !slices.ContainsFunc(a.Catalog, func(e Entry) bool { return a.Permissions.Of(e) != Denied })
}

// Admit returns a tool that the thread's agent may run with this account, or says why not.
func (a Account) Admit(name string) (Entry, error) { return a.admit(name, protocol.ForModel) }

// AppPin is what an app's account and tool were when it was published.
type AppPin struct {
	PartID   string `json:"partId"`
	Tool     string `json:"tool"`
	Version  string `json:"version"`
	Identity int    `json:"identity"`
}

// AdmitApp is Admit for a call from an app on the thread.
func (a Account) AdmitApp(pin AppPin, name string) (Entry, error) {
	if own, _ := a.Catalog.Find(pin.Tool); own.Version != pin.Version || a.Identity != pin.Identity {
		return Entry{}, fault.New(
			fault.Conflict,
			"mcp_app_identity_mismatch",
			"This app's tool or account has changed since it was published. Have the agent run the tool again.",
		)
	}
	return a.admit(name, protocol.ForApp)
}

func (a Account) admit(name, caller string) (Entry, error) {
	entry, listed := a.Catalog.Find(name)
	switch {
	case !a.Enabled:
		return entry, fault.New(fault.Forbidden, "connection_disabled", "The owner has switched this connection off. Do not look for a way around that.")
	case !listed || !entry.VisibleTo(caller):
		return entry, fault.New(fault.NotFound, "tool_not_found", "This service has no such tool. Find one with tool_search.")
	case a.Permissions.Of(entry) == Denied:
		return entry, ErrDenied
	case !a.Grant.Covers(entry):
		return entry, fault.New(fault.Forbidden, "tool_not_granted",
			"This tool has not been granted, or its definition or its account has changed since. Ask with connection_request, naming it in tools.")
	case a.Status == NeedsSignIn:
		return entry, fault.New(fault.Forbidden, protocol.ToolSignIn, "The owner must sign in to this service again. Ask with connection_request.")
	}
	if missing := MissingScopes(entry, a.Connection); len(missing) > 0 {
		return entry, fault.New(
			fault.Forbidden,
			protocol.ToolScope,
			"This account lacks the scopes %.500s. Tell the owner, who must sign in again with them.",
			strings.Join(missing, ", "),
		)
	}
	return entry, nil
}

// ErrDenied is the owner's standing no.
var ErrDenied = fault.New(fault.Forbidden, "tool_denied", "The owner has denied this tool. Asking or reconnecting does not lift that.")

// Access is how one thread stands with one service.
type Access struct {
	Service string
	// Connections are all that could serve the thread, and Accounts those that its grant is for.
	Connections []Connection
	Accounts    []Account
	// Revoked is true when the grant that would apply has been revoked.
	Revoked bool
}

// Choose returns the account with this id, or with no id the only one. It never picks among several.
func (a Access) Choose(accountID string) (Account, error) {
	for _, account := range a.Accounts {
		if account.ID == accountID || (accountID == "" && len(a.Accounts) == 1) {
			return account, nil
		}
	}
	switch {
	case a.Revoked:
		return Account{}, fault.New(fault.Forbidden, "grant_revoked", "The owner has revoked this thread's grant for that service.")
	case len(a.Accounts) == 0:
		return Account{}, fault.New(
			fault.Forbidden,
			"not_granted",
			"This thread has no grant for that service. Find it with connections_search, and ask with connection_request.",
		)
	case accountID == "":
		return Account{}, ErrSeveralAccounts
	default:
		return Account{}, fault.New(
			fault.Forbidden,
			"account_not_granted",
			"This thread has no grant for that account. Do not use another in its place without asking the owner.",
		)
	}
}

// ErrSeveralAccounts asks the agent to choose.
var ErrSeveralAccounts = fault.New(fault.Conflict, "account_selection_required",
	"This service has several accounts. Call again with the accountId of the one that is meant, and ask the owner if that is unclear.")

// State says whether the thread can use the service, and why.
func (a Access) State() (state, reason string) {
	some := func(test func(Account) bool) bool { return slices.ContainsFunc(a.Accounts, test) }
	switch {
	case some(Account.Usable) && len(a.Accounts) > 1:
		return Ready, "It has several accounts, so each call must name one."
	case some(Account.Usable):
		return Ready, "This thread can use it."
	case len(a.Connections) == 0:
		return Available, "The owner has not connected it yet."
	case !slices.ContainsFunc(a.Connections, func(c Connection) bool { return c.Enabled }):
		return Unavailable, "The owner has switched it off."
	case a.Revoked:
		return NeedsOwner, "This thread's grant was revoked."
	case len(a.Accounts) == 0:
		return NeedsOwner, "It is connected, but this thread has no grant for it."
	case some(Account.AllDenied):
		return Unavailable, "The owner has denied all of its tools."
	case some(func(account Account) bool { return account.Status != Working || !account.Enabled }):
		return NeedsOwner, "The owner must reconnect it."
	default:
		return NeedsOwner, "Its tools or its account have changed since they were granted."
	}
}

// AccountView is what an agent is told of an account.
type AccountView struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Account string `json:"account,omitempty"`
}

// AccountViews lists the accounts to choose from.
func (a Access) AccountViews() (views []AccountView) {
	for _, account := range a.Accounts {
		views = append(views, AccountView{account.ID, account.Name, string(account.Account)})
	}
	return views
}
