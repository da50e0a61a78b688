// Package s3blob is the AWS side of the blob store.
package s3blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"agentcontroller/shared/platform/blob"
)

// Store keeps objects in one bucket.
type Store struct {
	client *s3.Client
	bucket *string
}

var _ blob.Store = (*Store)(nil)

// New uses an existing bucket.
func New(config aws.Config, bucket string) *Store {
	client := s3.NewFromConfig(config, func(o *s3.Options) {
		o.UsePathStyle = config.BaseEndpoint != nil // a stand-in has no host name per bucket
		o.DisableLogOutputChecksumValidationSkipped = true
	})
	return &Store{client: client, bucket: &bucket}
}

// Put implements blob.Store.
func (s *Store) Put(ctx context.Context, key string, data []byte) error {
	if err := blob.ValidateKey(key); err != nil {
		return err
	}
	_, err := s.client.PutObject(ctx, &s3.PutObjectInput{Bucket: s.bucket, Key: &key, Body: bytes.NewReader(data)})
	return describe("put", key, err)
}

// Get implements blob.Store.
func (s *Store) Get(ctx context.Context, key string) ([]byte, error) {
	if err := blob.ValidateKey(key); err != nil {
		return nil, err
	}
	out, err := s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: s.bucket, Key: &key})
	if _, missing := errors.AsType[*types.NoSuchKey](err); missing {
		return nil, blob.ErrNotFound
	}
	if err != nil {
		return nil, describe("get", key, err)
	}
	defer out.Body.Close()
	data, err := io.ReadAll(out.Body)
	return data, describe("read", key, err)
}

// Delete implements blob.Store.
func (s *Store) Delete(ctx context.Context, key string) error {
	if err := blob.ValidateKey(key); err != nil {
		return err
	}
	_, err := s.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: s.bucket, Key: &key})
	return describe("delete", key, err)
}

// SignGet implements blob.Store.
func (s *Store) SignGet(ctx context.Context, key string, life time.Duration) (string, error) {
	if err := blob.ValidateKey(key); err != nil {
		return "", err
	}
	signed, err := s3.NewPresignClient(s.client).PresignGetObject(ctx,
		&s3.GetObjectInput{Bucket: s.bucket, Key: &key}, s3.WithPresignExpires(life))
	if err != nil {
		return "", describe("sign", key, err)
	}
	return signed.URL, nil
}

func describe(action, key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s object %s: %w", action, key, err)
}
