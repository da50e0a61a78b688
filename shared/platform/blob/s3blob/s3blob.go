// Package s3blob is the AWS side of the blob store.
package s3blob

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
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
	body, err := s.Open(ctx, key, 0)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	return data, describe("read", key, err)
}

// Open implements blob.Store.
func (s *Store) Open(ctx context.Context, key string, offset int64) (io.ReadCloser, error) {
	if err := blob.ValidateKey(key); err != nil {
		return nil, err
	}
	object := &s3.GetObjectInput{Bucket: s.bucket, Key: &key}
	if offset > 0 {
		object.Range = new(fmt.Sprintf("bytes=%d-", offset))
	}
	out, err := s.client.GetObject(ctx, object)
	if _, missing := errors.AsType[*types.NoSuchKey](err); missing {
		return nil, blob.ErrNotFound
	}
	if err != nil {
		return nil, describe("get", key, err)
	}
	return out.Body, nil
}

// Delete implements blob.Store.
func (s *Store) Delete(ctx context.Context, key string) error {
	if err := blob.ValidateKey(key); err != nil {
		return err
	}
	_, err := s.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: s.bucket, Key: &key})
	return describe("delete", key, err)
}

// List implements blob.Store.
func (s *Store) List(ctx context.Context, folder, after string, limit int) (objects []blob.Object, _ error) {
	if err := blob.ValidateKey(folder); err != nil {
		return nil, err
	}
	// S3 may answer with fewer than it has.
	pages := s3.NewListObjectsV2Paginator(s.client, &s3.ListObjectsV2Input{
		Bucket: s.bucket, Prefix: new(folder + "/"), StartAfter: &after, MaxKeys: new(int32(min(limit, blob.MaxDeleted))), //nolint:gosec // it is bounded
	})
	for pages.HasMorePages() && len(objects) < limit {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, describe("list", folder, err)
		}
		for _, object := range page.Contents {
			objects = append(objects, blob.Object{Key: *object.Key, Size: *object.Size})
		}
	}
	return objects[:min(len(objects), limit)], nil
}

// DeleteFolder implements blob.Store.
func (s *Store) DeleteFolder(ctx context.Context, folder string) (bool, error) {
	objects, err := s.List(ctx, folder, "", blob.MaxDeleted)
	if len(objects) == 0 {
		return err == nil, err
	}
	doomed := &types.Delete{Quiet: new(true)}
	for _, object := range objects {
		doomed.Objects = append(doomed.Objects, types.ObjectIdentifier{Key: &object.Key})
	}
	out, err := s.client.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: s.bucket, Delete: doomed})
	if err == nil && len(out.Errors) > 0 {
		err = errors.New(aws.ToString(out.Errors[0].Message))
	}
	return err == nil && len(objects) < blob.MaxDeleted, describe("delete", folder, err)
}

// SignGet implements blob.Store.
func (s *Store) SignGet(ctx context.Context, key, contentType string, life time.Duration) (string, error) {
	return s.SignDownload(ctx, key, contentType, "", life)
}

// SignDownload implements blob.Store.
func (s *Store) SignDownload(ctx context.Context, key, contentType, disposition string, life time.Duration) (string, error) {
	if err := blob.ValidateKey(key); err != nil {
		return "", err
	}
	object := &s3.GetObjectInput{Bucket: s.bucket, Key: &key, ResponseContentType: &contentType, ResponseCacheControl: new("no-store")}
	if disposition != "" {
		object.ResponseContentDisposition = &disposition
	}
	signed, err := s3.NewPresignClient(s.client).PresignGetObject(ctx, object, s3.WithPresignExpires(life))
	if err != nil {
		return "", describe("sign", key, err)
	}
	return signed.URL, nil
}

// SignPut implements blob.Store.
func (s *Store) SignPut(ctx context.Context, key string, size int64, sha256 []byte, life time.Duration) (blob.Put, error) {
	if err := blob.ValidateKey(key); err != nil {
		return blob.Put{}, err
	}
	object := &s3.PutObjectInput{Bucket: s.bucket, Key: &key, ContentLength: &size, ChecksumSHA256: new(base64.StdEncoding.EncodeToString(sha256))}
	signed, err := s3.NewPresignClient(s.client).PresignPutObject(ctx, object, s3.WithPresignExpires(life))
	if err != nil {
		return blob.Put{}, describe("sign", key, err)
	}
	put := blob.Put{URL: signed.URL, Headers: map[string]string{}}
	for name := range signed.SignedHeader {
		if name != "Host" && name != "Content-Length" { // a browser sets these itself
			put.Headers[strings.ToLower(name)] = signed.SignedHeader.Get(name)
		}
	}
	return put, nil
}

func describe(action, key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s object %s: %w", action, key, err)
}
