package remote

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
)

// Folders returns the names of the wanted folders within one, in order. It leaves out those that are not safe.
func (s *Server) Folders(ctx context.Context, dir string, wanted func(name string) bool) (names []string, err error) {
	err = s.inFolder(ctx, "list", dir, func(d *session, dir string) (err error) {
		names, err = d.folders(ctx, dir, func(name string) bool { return IsSafe(name) && wanted(name) })
		return err
	})
	slices.Sort(names)
	return names, err
}

func (d *sftpDriver) folders(ctx context.Context, dir string, wanted func(string) bool) (names []string, _ error) {
	entries, err := d.client.ReadDirContext(ctx, dir)
	for _, entry := range entries {
		if entry.IsDir() && wanted(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (d *s3Driver) folders(ctx context.Context, dir string, wanted func(string) bool) (names []string, _ error) {
	for object := range d.client.ListObjectsIter(ctx, d.bucket, minio.ListObjectsOptions{Prefix: d.prefix(dir)}) {
		if object.Err != nil {
			return nil, object.Err
		}
		if name, isFolder := strings.CutSuffix(strings.TrimPrefix(object.Key, d.prefix(dir)), "/"); isFolder && wanted(name) {
			names = append(names, name)
		}
	}
	return names, ctx.Err()
}

// folders tries to enter each name, since only some servers say which are folders.
func (d *ftpDriver) folders(ctx context.Context, dir string, wanted func(string) bool) (names []string, _ error) {
	if err := d.enter(ctx, dir); err != nil {
		return nil, err
	}
	listed, err := d.names()
	if err != nil {
		return nil, err
	}
	for _, entry := range listed.entries {
		if !wanted(entry.Name) {
			continue
		}
		if err := d.enter(ctx, path.Join(dir, entry.Name)); err == nil {
			names = append(names, entry.Name)
		} else if !d.isAnswer(err) && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return names, listed.cut
}
