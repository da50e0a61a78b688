package core

import (
	"context"
	"encoding/json"

	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// SealJSON seals a value for one purpose.
func (c *Core) SealJSON(ctx context.Context, value any, purpose string) (string, error) {
	plain, err := wire.Encode(value)
	if err != nil {
		return "", err
	}
	return c.Seal.Close(ctx, string(plain), purpose)
}

// OpenJSON undoes SealJSON.
func (c *Core) OpenJSON(ctx context.Context, sealed, purpose string, value any) error {
	plain, err := c.Seal.Open(ctx, sealed, purpose)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(plain), value)
}

// LinkKey signs the links to media and files.
func (c *Core) LinkKey(ctx context.Context) ([]byte, error) {
	if key := c.Settings.MediaSigningKey; key != "" {
		return []byte(key), nil
	}
	return c.Seal.Key(ctx, "media links")
}

// PutJSON stores a value as a blob.
func (c *Core) PutJSON(ctx context.Context, key string, value any) error {
	data, err := wire.Encode(value)
	if err != nil {
		return err
	}
	return c.Blobs.Put(ctx, key, data)
}

// GetJSON reads what PutJSON has stored.
func (c *Core) GetJSON(ctx context.Context, key string, into any) error {
	data, err := c.Blobs.Get(ctx, key)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

const purgeBatch = 50

// DeleteBatch deletes the first rows of a range, each after its blob, and reports whether there were any.
func (c *Core) DeleteBatch(ctx context.Context, query table.Query, keep table.Key) (deleted bool, err error) {
	query.Limit = purgeBatch
	err = c.Update(ctx, func(tx *table.Tx, _ wire.Time) error {
		page, err := tx.Query(ctx, query)
		deleted = false
		for i := 0; err == nil && i < len(page.Items); i++ {
			if item := page.Items[i]; item.Key != keep {
				deleted = true
				tx.Delete(ctx, item.Key)
				err = table.WithRow(item, func(row struct{ Blob string }) error {
					if row.Blob == "" {
						return nil
					}
					return c.Blobs.Delete(ctx, row.Blob)
				})
			}
		}
		return err
	})
	return deleted, err
}
