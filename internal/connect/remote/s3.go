package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/pkg/agent"
)

const (
	// partSize is the memory that the upload of a large object takes.
	partSize = 8 << 20
	// maxObject is the most that S3 copies in one request.
	maxObject = 5 << 30
	// originHeader tells a copy that a crash has left beside its original from another object.
	originHeader = "X-Amz-Meta-Weir-Origin"
)

// s3Driver takes paths that start with the bucket.
type s3Driver struct {
	client minio.Core
	bucket string
}

func bucketOf(address *url.URL) string {
	bucket, _, _ := strings.Cut(strings.TrimPrefix(address.Path, "/"), "/")
	return bucket
}

func checkS3(address *url.URL) error {
	if bucketOf(address) == "" {
		return errors.New("an S3 URL names the server and then the bucket, as in s3://s3.amazonaws.com/BUCKET?region=eu-west-2")
	}
	for option, values := range address.Query() {
		if option != "region" && (option != "tls" || values[0] != "off") {
			return fmt.Errorf("an S3 URL has the options region=NAME and tls=off, but not this %s", option)
		}
	}
	return nil
}

func signInS3(ctx context.Context, c agent.Connection, secret string, w *wire) (driver, error) {
	address := connect.AddressOf(c)
	config, err := connect.TLS(c)
	if err != nil {
		return nil, err
	}
	config.ServerName = "" // the bucket may be part of the host's name
	client, err := minio.NewCore(address.Host, &minio.Options{
		Creds: credentials.NewStaticV4(c.User, secret, ""), Region: cmp.Or(address.Query().Get("region"), "us-east-1"),
		Secure: !address.Query().Has("tls"), MaxRetries: 1,
		Transport: conditional{&http.Transport{
			DialContext:     func(_ context.Context, network, address string) (net.Conn, error) { return w.dial(network, address) },
			TLSClientConfig: config, DisableCompression: true,
		}},
	})
	if err != nil {
		return nil, agent.Fatal(err)
	}
	d := &s3Driver{*client, bucketOf(address)}
	// S3 has no sessions, and its answer to HEAD gives no cause.
	switch err := d.enter(ctx, address.Path); {
	case errors.Is(err, http.ErrSchemeMismatch):
		return nil, agent.Fatal(fmt.Errorf("%w; for a server without TLS, add ?tls=off to the URL", err))
	case s3Answer(err).Code == "AccessDenied": // the keys may be good for one folder alone
	case s3Answer(err).StatusCode == http.StatusForbidden:
		return nil, refusedSignIn(c.User, err)
	case d.isAnswer(err):
		return nil, agent.Fatal(err)
	case err != nil:
		return nil, err
	}
	return d, nil
}

func s3Answer(err error) minio.ErrorResponse {
	answer, _ := errors.AsType[minio.ErrorResponse](err)
	return answer
}

func (d *s3Driver) key(file string) string { return strings.TrimPrefix(file, "/"+d.bucket+"/") }

func (d *s3Driver) prefix(dir string) string { return d.key(strings.TrimSuffix(dir, "/") + "/") }

func (d *s3Driver) enter(ctx context.Context, dir string) error {
	for object := range d.client.ListObjectsIter(ctx, d.bucket, minio.ListObjectsOptions{Prefix: d.prefix(dir), MaxKeys: 1}) {
		return object.Err
	}
	return ctx.Err()
}

// makeDir has nothing to do, since a folder is only the start of a key.
func (*s3Driver) makeDir(context.Context, string) error { return nil }

func (d *s3Driver) list(ctx context.Context, dir string, wanted func(string) bool) (map[string]Stamp, error) {
	files := map[string]Stamp{}
	for object := range d.client.ListObjectsIter(ctx, d.bucket, minio.ListObjectsOptions{Prefix: d.prefix(dir)}) {
		if object.Err != nil {
			return nil, object.Err
		}
		if name := strings.TrimPrefix(object.Key, d.prefix(dir)); name != "" && !strings.HasSuffix(name, "/") && wanted(name) {
			files[name] = s3Stamp(object)
		}
	}
	return files, ctx.Err()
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

func s3Stamp(object minio.ObjectInfo) Stamp {
	return Stamp{object.Size, strings.Trim(object.ETag, `"`)}
}

func (d *s3Driver) head(ctx context.Context, file string) (minio.ObjectInfo, error) {
	object, err := d.client.StatObject(ctx, d.bucket, d.key(file), minio.StatObjectOptions{})
	if s3Answer(err).Code == minio.NoSuchKey {
		err = fs.ErrNotExist
	}
	return object, err
}

func (d *s3Driver) stat(ctx context.Context, file string) (Stamp, error) {
	object, err := d.head(ctx, file)
	return s3Stamp(object), err
}

func (d *s3Driver) open(ctx context.Context, file string, offset int64) (io.ReadCloser, error) {
	var options minio.GetObjectOptions
	if offset > 0 {
		if err := options.SetRange(offset, 0); err != nil {
			return nil, err
		}
	}
	body, _, _, err := d.client.GetObject(ctx, d.bucket, d.key(file), options)
	return body, err
}

func (d *s3Driver) put(ctx context.Context, file string, content io.Reader, size int64) error {
	object, err := d.client.Client.PutObject(ctx, d.bucket, d.key(file), content, size, minio.PutObjectOptions{PartSize: partSize, SendContentMd5: true})
	if err == nil && object.Size > maxObject {
		return refusal("an object of over 5 GiB cannot be given its final name; have the encoder roll its files")
	}
	return err
}

func (d *s3Driver) originOf(file string, object minio.ObjectInfo) string {
	return url.PathEscape(d.key(file)) + " " + object.ETag
}

// rename copies and then deletes. Called again between the two, it only deletes.
func (d *s3Driver) rename(ctx context.Context, from, to string) error {
	original, err := d.head(ctx, from)
	if err != nil {
		return err
	}
	origin := d.originOf(from, original)
	switch present, err := d.head(ctx, to); {
	case errors.Is(err, fs.ErrNotExist):
		headers := map[string]string{
			"X-Amz-Metadata-Directive": "REPLACE", "Content-Type": original.ContentType, originHeader: origin,
			"X-Amz-Copy-Source-If-Match": `"` + original.ETag + `"`, "If-None-Match": "*",
		}
		for name, value := range original.UserMetadata {
			name = "X-Amz-Meta-" + name
			if name != originHeader {
				headers[name] = value
			}
		}
		copied, err := d.client.CopyObject(ctx, d.bucket, d.key(from), d.bucket, d.key(to), headers, minio.CopySrcOptions{}, minio.PutObjectOptions{})
		// A copy that fails late has the status of a success, and the original is about to go.
		if err != nil || copied.ETag == "" {
			return cmp.Or(err, errors.New("the server has not confirmed the copy"))
		}
	case err != nil:
		return err
	case present.Metadata.Get(originHeader) != origin:
		return fs.ErrExist
	}
	// A copy takes long enough for another object to come.
	if now, err := d.stat(ctx, from); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil || now != s3Stamp(original) {
		return cmp.Or(err, errChanged)
	}
	return d.removeIfStill(ctx, from, s3Stamp(original))
}

// removeIfStill deletes an object unless another has taken its place.
func (d *s3Driver) removeIfStill(ctx context.Context, file string, seen Stamp) error {
	err := d.remove(context.WithValue(ctx, etagKey{}, seen.Version), file)
	switch s3Answer(err).StatusCode {
	case http.StatusPreconditionFailed:
		return errChanged
	case http.StatusNotImplemented:
		return d.remove(ctx, file)
	}
	return err
}

type etagKey struct{}

// conditional adds the If-Match of a request's context, for which the library's delete has no option.
type conditional struct{ http.RoundTripper }

func (c conditional) RoundTrip(request *http.Request) (*http.Response, error) {
	if etag, _ := request.Context().Value(etagKey{}).(string); etag != "" {
		request = request.Clone(request.Context())
		request.Header.Set("If-Match", `"`+etag+`"`)
	}
	return c.RoundTripper.RoundTrip(request)
}

func (d *s3Driver) remove(ctx context.Context, file string) error {
	return d.client.RemoveObject(ctx, d.bucket, d.key(file), minio.RemoveObjectOptions{})
}

// removeParts frees what an upload that broke off has left. No reader can see that, so
// keys that may not do this are no reason to fail.
func (d *s3Driver) removeParts(ctx context.Context, file string) {
	_ = d.client.RemoveIncompleteUpload(ctx, d.bucket, d.key(file))
}

func (*s3Driver) isAnswer(err error) bool {
	answer := s3Answer(err)
	passes := slices.Contains([]int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}, answer.StatusCode) || answer.Code == "RequestTimeout"
	return answer.StatusCode >= 300 && answer.StatusCode < 500 && !passes || answer.StatusCode == http.StatusNotImplemented
}

func (*s3Driver) close() {}
