// Package backup copies a data folder, in use or not, into one zip file, and brings it back.
package backup

import (
	"archive/zip"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"agentcontroller/shared/app"
	"agentcontroller/shared/app/wiring"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/platform/blob/dirblob"
	"agentcontroller/shared/platform/disk"
	"agentcontroller/shared/platform/table/sqltable"
)

// ErrNotEmbedded refuses a gateway whose data is on AWS.
var ErrNotEmbedded = errors.New("this gateway keeps its data on AWS, where the table has point-in-time recovery")

// connectorFiles make agentctl up the same machine again. Their journals are left out: an old one would claim that later prompts never ran.
var connectorFiles = []string{wiring.ConnectorFolder + "/connector.json", wiring.DemoConnectorFolder + "/connector.json"}

// Write audits the backup, and writes it. The queues are left out, since tick fills them again from the table.
func Write(ctx context.Context, gateway *app.App, dir string, to io.Writer) error {
	records, embedded := gateway.Table.(*sqltable.Table)
	blobs, _ := gateway.Blobs.(*dirblob.Store)
	if !embedded {
		return ErrNotEmbedded
	}
	if err := record(ctx, gateway, "backup.created"); disk.Full(err) {
		gateway.Log.WarnContext(ctx, "The disk is full, so this backup is not in the audit log.")
	} else if err != nil {
		return err
	}
	archive := zip.NewWriter(to)
	// Nothing is compressed: the table's log grows while it is read, and recordings and pictures would not shrink.
	create := func(name string) (io.Writer, error) {
		header := &zip.FileHeader{Name: name, Modified: time.Now()}
		header.SetMode(0o600)
		return archive.CreateHeader(header)
	}
	err := blobs.Snapshot(func() error {
		return records.Copy(ctx, func(suffix string) (io.Writer, error) { return create(wiring.TableFile + suffix) })
	}, func(key string, content io.Reader) error {
		entry, err := create(wiring.BlobFolder + "/" + key)
		if err == nil {
			_, err = io.Copy(entry, content)
		}
		return errors.Join(err, ctx.Err())
	})
	if err != nil {
		return err
	}
	for _, name := range append([]string{wiring.SigningKeyFile, wiring.SealKeyFile}, connectorFiles...) {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if slices.Contains(connectorFiles, name) && errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		entry, err := create(name)
		if err == nil {
			_, err = entry.Write(content)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

func record(ctx context.Context, gateway *app.App, action string) error {
	user, err := gateway.Accounts.LocalUser(ctx, account.DefaultSubject, "")
	if err != nil {
		return err
	}
	return gateway.Audit(ctx, audit.Operator(user.ID), action)
}
