package privacy

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol/lazy"
	"agentcontroller/shared/wire"
)

const (
	// exportPageBytes leaves room in a page for one more row of the largest size.
	exportPageBytes = core.MaxPageBytes - table.MaxItemBytes - 100_000
	exportPageFiles = 100
	exportLinkLife  = 15 * time.Minute
	maxExportCursor = 4096
)

var (
	// secretField names what checks or holds a credential.
	secretField = lazy.Regexp(`^(sealed\w*|salt|candidate|(secret|claimCode|endpoint)Hash)$`)
	// othersWords are objects whose field names are not ours.
	othersWords = []string{"arguments", "result", "answers", "resolvedAnswers", "heldAnswers"}
)

// Export is one page of all that is held on an account: records first, then files.
type Export struct {
	Records    []ExportedRecord `json:"records"`
	Files      []ExportedFile   `json:"files"`
	NextCursor wire.String      `json:"nextCursor" doc:"Null on the last page. A page before it may be empty."`
}

// ExportedRecord is a row as it is stored, without its secrets.
type ExportedRecord struct {
	Kind string         `json:"kind"`
	Key  string         `json:"key" doc:"A record that two others lead to may come twice, under the same key."`
	Data map[string]any `json:"data" doc:"Its shape is the store's, and is no interface."`
}

// ExportedFile is an upload, an agent's file, or text that was too long for its record.
type ExportedFile struct {
	Path      string `json:"path" doc:"Has the id of the record that it belongs to."`
	SizeBytes int64  `json:"sizeBytes"`
	URL       string `json:"url" doc:"Needs no credential, for 15 minutes. It may be relative to the gateway."`
}

type exportCursor struct {
	Places []place `json:"p,omitempty"`
	Files  bool    `json:"f,omitempty"`
	After  string  `json:"a,omitempty"`
}

func (c exportCursor) encode() wire.String {
	data, _ := json.Marshal(c) // strings and numbers always encode
	return wire.String(base64.RawURLEncoding.EncodeToString(data))
}

func decodeExportCursor(text string) (cursor exportCursor, _ error) {
	data, err := base64.RawURLEncoding.DecodeString(text)
	if len(text) > maxExportCursor || err != nil || json.Unmarshal(data, &cursor) != nil || len(cursor.After) > table.MaxSortBytes ||
		slices.ContainsFunc(cursor.Places, func(p place) bool { return p.Holding < 0 || len(p.After) > table.MaxSortBytes }) {
		return cursor, fault.Field("cursor", "must be the nextCursor of an earlier page of this export")
	}
	return cursor, nil
}

// Export returns the page at cursor. The first is audited.
func (f *Feature) Export(ctx context.Context, by audit.Actor, cursor string) (page Export, err error) {
	page = Export{Records: []ExportedRecord{}, Files: []ExportedFile{}}
	var from exportCursor
	if cursor == "" {
		err = f.Audit(ctx, by, "account.exported")
	} else {
		from, err = decodeExportCursor(cursor)
	}
	switch {
	case err != nil:
	case from.Files:
		err = f.exportFiles(ctx, by.UserID, from.After, &page)
	default:
		err = f.exportRecords(ctx, by.UserID, from.Places, &page)
	}
	return page, err
}

func (f *Feature) exportRecords(ctx context.Context, userID string, from []place, page *Export) error {
	size := 0
	w := walk{table: f.Table, userID: userID, skip: func(h core.Holding) bool { return h.Kind == "" && h.Under == nil }}
	w.visit = func(h core.Holding, item table.Item) (bool, error) {
		if h.Kind == "" {
			return true, nil
		}
		record := ExportedRecord{Kind: h.Kind, Key: item.Key.Partition + "/" + item.Key.Sort}
		decoder := json.NewDecoder(bytes.NewReader(item.Data))
		decoder.UseNumber()
		err := decoder.Decode(&record.Data)
		dropSecrets(record.Data)
		page.Records = append(page.Records, record)
		size += item.Size()
		return size < exportPageBytes, err
	}
	stopped, err := w.through(ctx, f.HoldingsOf(core.Holder{UserID: userID}).All(), from)
	page.NextCursor = exportCursor{Places: stopped, Files: stopped == nil}.encode()
	return err
}

func dropSecrets(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			dropSecrets(item)
		}
	case map[string]any:
		for name, field := range value {
			if secretField().MatchString(name) {
				delete(value, name)
			} else if !slices.Contains(othersWords, name) {
				dropSecrets(field)
			}
		}
	}
}

func (f *Feature) exportFiles(ctx context.Context, userID, after string, page *Export) error {
	objects, err := f.Blobs.List(ctx, userID, userID+"/"+after, exportPageFiles)
	if err != nil {
		return err
	}
	for _, object := range objects {
		file := ExportedFile{Path: strings.TrimPrefix(object.Key, userID+"/"), SizeBytes: object.Size}
		if file.URL, err = f.Blobs.SignDownload(ctx, object.Key, "application/octet-stream", "attachment", exportLinkLife); err != nil {
			return err
		}
		page.Files = append(page.Files, file)
		after = file.Path
	}
	if len(objects) == exportPageFiles {
		page.NextCursor = exportCursor{Files: true, After: after}.encode()
	}
	return nil
}
