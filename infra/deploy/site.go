package main

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"mime"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"agentcontroller/console"
	"agentcontroller/infra/release"
)

// siteFile is one that CloudFront serves.
type siteFile struct{ key, source, contentType string }

// siteFiles puts last each file that names others, so that nobody is sent to one which is not there yet.
func siteFiles() (files []siteFile, err error) {
	for _, folder := range []struct{ dir, prefix, index string }{
		{"dist", strings.TrimPrefix(release.Path, "/"), release.ManifestFile}, {"console/dist", "", "index.html"},
	} {
		if _, err := os.Stat(filepath.Join(folder.dir, folder.index)); err != nil {
			return nil, fmt.Errorf("run make deploy, which builds what is missing: %w", err)
		}
		err := fs.WalkDir(os.DirFS(folder.dir), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			file := siteFile{folder.prefix + name, filepath.Join(folder.dir, name), "application/octet-stream"}
			if extension := path.Ext(name); folder.prefix == "" {
				if extension == ".br" || extension == ".gz" {
					return nil // CloudFront compresses for itself
				}
				file.contentType = cmp.Or(mime.TypeByExtension(extension), file.contentType)
			}
			files = append(files, file)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	rank := func(file siteFile) int {
		return slices.Index([]string{release.ChecksumsFile, release.ManifestFile, "index.html", "sw.js"}, path.Base(file.key))
	}
	slices.SortStableFunc(files, func(a, b siteFile) int { return rank(a) - rank(b) })
	return files, nil
}

// upload deletes nothing, since a page that is still open loads its own release's scripts.
func upload(ctx context.Context, config aws.Config, bucket string, files []siteFile) error {
	client := s3.NewFromConfig(config, func(o *s3.Options) { o.UsePathStyle = config.BaseEndpoint != nil })
	for _, file := range files {
		content, err := os.Open(file.source)
		if err != nil {
			return err
		}
		_, err = client.PutObject(ctx, &s3.PutObjectInput{
			Bucket: &bucket, Key: &file.key, Body: content, ContentType: &file.contentType, CacheControl: new(console.CacheControl(file.key)),
		})
		_ = content.Close()
		if err != nil {
			return fmt.Errorf("upload %s: %w", file.source, err)
		}
	}
	return nil
}
