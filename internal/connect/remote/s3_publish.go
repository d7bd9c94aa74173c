package remote

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
)

const (
	uploadHeader = "X-Amz-Meta-Weir-Upload"
	partHeader   = "X-Amz-Meta-Weir-Part"
	// uploadLife is well short of the day after which a bucket may abort an upload.
	uploadLife = 12 * time.Hour
)

// ErrUntraceable means that a server no longer shows whether it has published a file.
var ErrUntraceable error = refusal("the server does not show whether it was published")

// pendingUpload is a multipart upload that lacks only its completion.
type pendingUpload struct {
	id, partETag, origin string
	begun                time.Time
}

// publish gives an object its final name once. A copy could be made again after a crash, if its
// reader has removed it by then, but a multipart upload can only be completed once.
func (d *s3Driver) publish(ctx context.Context, from, to string) error {
	hidden, err := d.head(ctx, from)
	if err != nil {
		return err
	}
	upload := pendingUpload{
		id:       hidden.Metadata.Get(uploadHeader),
		partETag: hidden.Metadata.Get(partHeader),
		origin:   cmp.Or(hidden.Metadata.Get(originHeader), d.originOf(from, hidden)),
		begun:    hidden.LastModified,
	}
	switch present, err := d.head(ctx, to); {
	case errors.Is(err, fs.ErrNotExist) && upload.id == "":
		if upload, err = d.beginUpload(ctx, from, to, hidden); err != nil {
			return err
		}
		if err := d.completeUpload(ctx, to, upload); err != nil {
			return err
		}
	case errors.Is(err, fs.ErrNotExist):
		err := d.completeUpload(ctx, to, upload)
		if completedBefore := errors.Is(err, ErrUntraceable) && time.Since(upload.begun) < uploadLife; err != nil && !completedBefore {
			return err
		}
	case err != nil:
		return err
	case present.Metadata.Get(originHeader) != upload.origin:
		return fs.ErrExist
	}
	// A refusal now must not pass for one of the publication.
	if err := d.remove(ctx, from); !d.isAnswer(err) {
		return err
	}
	return nil
}

// beginUpload moves the bytes of a hidden object into an upload, and leaves the object empty but for the upload's ID.
func (d *s3Driver) beginUpload(ctx context.Context, from, to string, hidden minio.ObjectInfo) (pendingUpload, error) {
	origin := d.originOf(from, hidden)
	id, err := d.client.NewMultipartUpload(ctx, d.bucket, d.key(to), minio.PutObjectOptions{UserMetadata: map[string]string{originHeader: origin}})
	if err != nil {
		return pendingUpload{}, err
	}
	const whole = -1
	unchanged := map[string]string{"X-Amz-Copy-Source-If-Match": `"` + hidden.ETag + `"`}
	part, err := d.client.CopyObjectPart(ctx, d.bucket, d.key(from), d.bucket, d.key(to), id, 1, 0, whole, unchanged)
	if err != nil || part.ETag == "" { // a copy that fails late has the status of a success
		_ = d.client.AbortMultipartUpload(ctx, d.bucket, d.key(to), id) // the cause is known
		return pendingUpload{}, cmp.Or(err, errors.New("the server has not confirmed the copy"))
	}
	upload := pendingUpload{id: id, partETag: strings.Trim(part.ETag, `"`), origin: origin}
	options := minio.PutObjectOptions{UserMetadata: map[string]string{uploadHeader: id, partHeader: upload.partETag, originHeader: origin}}
	options.SetMatchETag(hidden.ETag) // so that only one of two processors has its upload completed
	_, err = d.client.Client.PutObject(ctx, d.bucket, d.key(from), strings.NewReader(""), 0, options)
	return upload, err
}

// completeUpload returns [ErrUntraceable] if the upload was completed or aborted before.
func (d *s3Driver) completeUpload(ctx context.Context, to string, upload pendingUpload) error {
	var options minio.PutObjectOptions
	options.SetMatchETagExcept("*")
	parts := []minio.CompletePart{{PartNumber: 1, ETag: upload.partETag}}
	_, err := d.client.CompleteMultipartUpload(ctx, d.bucket, d.key(to), upload.id, parts, options)
	switch s3Answer(err).Code {
	case minio.NoSuchUpload:
		return ErrUntraceable
	case minio.PreconditionFailed:
		return fs.ErrExist
	}
	return err
}
