package tool

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentcontroller/shared/protocol"
)

const (
	// maxToolName is twice what MCP advises.
	maxToolName = 256
	// maxToolBytes is far more than an agent can read, and still fits a reply.
	maxToolBytes = 256 << 10
)

// What a tool does.
const (
	Read  = "read"
	Write = "write"
)

// Entry is a tool in a connection's catalog.
type Entry struct {
	protocol.Tool
	Version string `json:"version"`
	// Since is the catalog's revision in which this definition came. An older grant does not cover it.
	Since int `json:"since"`

	// In lower case, for searching.
	names, words string
}

// Scope is Write unless the provider has said otherwise.
func (e Entry) Scope() string {
	if e.ReadOnly {
		return Read
	}
	return Write
}

// Label is what people call it.
func (e Entry) Label() string { return cmp.Or(e.Title, e.Name) }

// Catalog is a connection's tools, by name. One that has been indexed is shared, and must not be changed.
type Catalog []Entry

// CatalogKey is the blob of a connection's present catalog.
func (c Connection) CatalogKey() string {
	return fmt.Sprintf("%s/tools/%s-%d-%s", c.UserID, c.ID, c.Revision, c.Digest)
}

// Find returns a tool by its exact name.
func (c Catalog) Find(name string) (Entry, bool) {
	i, found := slices.BinarySearchFunc(c, name, func(e Entry, name string) int { return strings.Compare(e.Name, name) })
	if !found {
		return Entry{}, false
	}
	return c[i], true
}

// Index readies it for searching.
func (c Catalog) Index() Catalog {
	for i, e := range c {
		c[i].names = strings.ToLower(e.Name + " " + e.Title)
		c[i].words = strings.ToLower(e.Description)
	}
	return c
}

// Succeed makes the catalog of the next revision, and its digest. Names that are listed twice are left out, since
// nobody can say which definition would run.
func (c Catalog) Succeed(tools []protocol.Tool, revision int) (next Catalog, digest string) {
	listed := map[string]int{}
	for _, t := range tools {
		listed[t.Name]++
	}
	for _, t := range tools {
		if t.Name == "" || len(t.Name) > maxToolName || t.Bytes() > maxToolBytes || listed[t.Name] > 1 {
			continue
		}
		entry := Entry{Tool: t, Version: t.Hash(), Since: revision}
		if before, _ := c.Find(t.Name); before.Version == entry.Version {
			entry.Since = before.Since
		}
		next = append(next, entry)
	}
	slices.SortFunc(next, func(x, y Entry) int { return strings.Compare(x.Name, y.Name) })
	versions := make([]string, len(next))
	for i, e := range next {
		versions[i] = e.Version
	}
	return next, protocol.Key(versions...)
}

// Ref names a tool of a service, whichever account runs it.
func Ref(service, name string) string { return service + "/" + name }

// ParseRef undoes Ref.
func ParseRef(ref string) (service, name string) {
	service, name, _ = strings.Cut(strings.TrimSpace(ref), "/")
	return strings.ToLower(service), name
}

// NeedsListing reports a tool that sends arguments as headers too, which the MCP client learns only from a list in the same session.
func (e Entry) NeedsListing() bool { return bytes.Contains(e.InputSchema, []byte(`"x-mcp-header"`)) }

// MissingScopes lists what a tool needs and an account is known to lack.
func MissingScopes(e Entry, c Connection) []string {
	if c.Scopes == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(e.RequiredScopes), func(scope string) bool { return slices.Contains(c.Scopes, scope) })
}
