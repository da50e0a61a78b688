package updates

import (
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/firmware"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

var errNoRelease = fault.New(fault.NotFound, "not_found", "There is no such firmware release. Check the id.")

func findRelease(ctx context.Context, from table.Reader, id string) (firmware.Record, bool, error) {
	if !ident.Valid("fw", id) {
		return firmware.Record{}, false, nil
	}
	return table.Find[firmware.Record](ctx, from, firmware.Key(id))
}

func findVersion(ctx context.Context, from table.Reader, model, channel, version string) (firmware.Record, bool, error) {
	return table.Find[firmware.Record](ctx, from, firmware.VersionKey(model, channel, version))
}

// releaseRows is a release, and every way to it.
func releaseRows(r firmware.Record) []table.Record {
	rows := []table.Record{r, firmware.ByVersion{Record: r}}
	if r.Stored {
		rows = append(rows, firmware.ByHash{Release: r.Release})
	}
	for _, model := range []string{"", r.HardwareModel} {
		for _, channel := range []string{"", r.Channel} {
			rows = append(rows, owned.Entry{List: firmware.ListName(model, channel), Order: r.Order, ID: r.ID})
		}
	}
	return rows
}

// putRelease publishes a release. If its version has the same image already, that release is brought up to date instead.
func (f *Feature) putRelease(ctx context.Context, tx *table.Tx, release firmware.Release, now wire.Time) (firmware.Release, error) {
	record, exists, err := findVersion(ctx, tx, release.HardwareModel, release.Channel, release.Version)
	if err != nil {
		return release, err
	}
	if !exists {
		release.CreatedAt = now
		tx.Put(releaseRows(firmware.Record{Release: release, Order: ident.Ordered(now.Time)})...)
		f.tellOfRelease(tx, "released", release, now)
		return release, nil
	}
	release, err = record.Republish(release)
	if err != nil || release == record.Release {
		return release, err
	}
	record.Release = release
	for _, row := range releaseRows(record) {
		tx.Delete(ctx, row.Key()) // reads it, so that it can be replaced
		tx.Put(row)
	}
	f.tellOfRelease(tx, "released", release, now)
	return release, nil
}

// PublishHosted publishes a release whose image is at an address of its own.
func (f *Feature) PublishHosted(ctx context.Context, draft firmware.Draft, address wire.String) (published firmware.Release, err error) {
	release, err := draft.HostedAt(address, f.Settings.DefaultModel, f.Settings.MaxFirmwareBytes)
	if err != nil {
		return release, err
	}
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		published, err = f.putRelease(ctx, tx, release, now)
		return err
	})
	return published, err
}

// Releases lists releases in the order of publishing. An empty model or channel stands for all.
func (f *Feature) Releases(ctx context.Context, model, channel string, page core.PageRequest) (_ core.Page[firmware.Release], err error) {
	if channel != "" {
		if channel, err = firmware.ReadChannel(channel); err != nil {
			return core.Page[firmware.Release]{}, err
		}
	}
	return core.List(ctx, f.Table, table.Query{Partition: firmware.ListName(model, channel)}, page, func(entry owned.Entry) (*firmware.Release, error) {
		record, found, err := findRelease(ctx, f.Table, entry.ID)
		if !found {
			return nil, err
		}
		return &record.Release, nil
	})
}

// DeleteRelease withdraws a release, and removes its image.
func (f *Feature) DeleteRelease(ctx context.Context, id string) (release firmware.Release, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		record, found, err := findRelease(ctx, tx, id)
		if err != nil {
			return err
		}
		release = record.Release
		if !found {
			return errNoRelease
		}
		for _, row := range releaseRows(record) {
			tx.Delete(ctx, row.Key())
		}
		f.tellOfRelease(tx, "withdrawn", release, now)
		if !release.Stored {
			return nil
		}
		return f.discardImage(ctx, tx, release, now)
	})
	return release, err
}
