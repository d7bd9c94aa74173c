// Package upload is the forwarder that delivers each batch as a file, or several, on an SFTP, FTP or
// S3 server. A file is out of sight until the batch commits. It knows no protocol.
package upload

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/weir/weir/internal/agents/internal/outfile"
	"github.com/weir/weir/internal/connect/remote"
	"github.com/weir/weir/pkg/agent"
)

// Settings configures the forwarder of remote files.
type Settings struct {
	Connection string `yaml:"connection" required:"true" doc:"The SFTP, FTP or S3 server."`
	Dir        string `yaml:"dir" required:"true" doc:"The folder on the server to deliver to. It is made if it does not exist."`
	Name       string `yaml:"name" default:"{source}-{txn}.{ext}" doc:"The template of a file's name."`
	Gzip       bool   `yaml:"gzip" doc:"Compress each file, and add .gz to its name."`

	Continues []string `yaml:"continues" doc:"The name of the last file that an earlier system has made in each sequence."`
}

// Factory makes forwarders of remote files.
var Factory = agent.Define("upload", newUploader).
	WithSummary("Delivers files to SFTP, FTP or S3.")

type uploader struct {
	*outfile.Files
	settings Settings
	server   *remote.Server
	// owner keeps apart the hidden files of those who share a folder.
	owner string
	// transfer is that of the batch's latest file, if any.
	transfer *transfer
	// staged says where that goes.
	staged note
	// confined means that the server has refused a folder beside the output.
	confined bool
}

func newUploader(s Settings) *uploader {
	u := &uploader{settings: s}
	u.Files = outfile.NewFiles(u, s.Name, s.Gzip, s.Continues)
	return u
}

// note is the stored form of [agent.Staged.Note].
type note struct {
	outfile.Description
	Account string      `json:"account"`
	Hidden  remote.Path `json:"hidden"`
	// FolderID is that of Hidden's folder, when the file was begun.
	FolderID string `json:"folder,omitempty"`
	// Dir is the output folder, unless the file waits there.
	Dir string `json:"dir,omitempty"`
	// SHA256 is that of the file with its blanks empty.
	SHA256 string `json:"sha256"`
}

func (u *uploader) Configure(c agent.Config) error {
	u.owner = c.Workflow().Name() + "-" + c.Name()
	var serverErr, dirErr error
	u.server, serverErr = remote.Find(c, u.settings.Connection)
	u.settings.Dir, dirErr = u.server.Folder("dir", u.settings.Dir)
	nameErr := u.Files.Configure(c, u.settings.Dir)
	if nameErr == nil && !remote.IsSafe(u.settings.Name) {
		nameErr = agent.Mistakef("name", "a file's name cannot hold a backslash or a control character")
	}
	return errors.Join(serverErr, dirErr, nameErr)
}

// Begin implements [outfile.Destination].
func (u *uploader) Begin(b agent.Batch, nth int) (_ io.Writer, err error) {
	if u.staged, err = u.choosePlace(b.Context(), b.Attempt(), nth); err != nil {
		return nil, err
	}
	u.transfer = startTransfer(b, u.server, u.staged.Hidden, u.settings.Gzip)
	return u.transfer, nil
}

// End implements [outfile.Destination].
func (u *uploader) End(_ agent.Batch, about outfile.Description) (_ []byte, err error) {
	if final := about.FinalName(1); !remote.IsSafe(final) {
		return nil, fmt.Errorf("the name %q holds a control character", final)
	}
	n := u.staged
	n.Description = about
	if n.SHA256, err = u.transfer.finish(); err != nil {
		return nil, err
	}
	return json.Marshal(n)
}

func (u *uploader) Cleanup() error {
	if u.transfer != nil {
		u.transfer.abandon()
		u.transfer = nil
	}
	u.Reset()
	return nil
}

func (u *uploader) Publish(ctx context.Context, staged agent.Staged) (agent.Delivery, error) {
	var n note
	if err := json.Unmarshal(staged.Note, &n); err != nil {
		return agent.Delivery{}, err
	}
	hidden := n.Hidden
	final := remote.Path{Dir: cmp.Or(n.Dir, n.Hidden.Dir), Name: n.FinalName(staged.Sequence)}
	delivery := agent.Delivery{Location: u.server.Location(final), SHA256: n.SHA256}
	var err error
	if len(n.Blanks) > 0 {
		hidden, delivery.SHA256, err = fillBlanks(ctx, u.server, hidden, n.Blanks, staged.Sequence)
		if errors.Is(err, remote.ErrSwept) {
			return delivery, u.explainMissing(ctx, n, final, delivery.SHA256)
		} else if err != nil {
			return delivery, err
		}
	}
	file, err := u.server.Stat(ctx, hidden)
	if errors.Is(err, fs.ErrNotExist) {
		return delivery, u.explainMissing(ctx, n, final, delivery.SHA256)
	}
	if err == nil { // the consumer may have moved the folder away
		err = u.server.MakeDir(ctx, final.Dir)
	}
	if err == nil {
		err = u.server.Publish(ctx, file, final)
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return delivery, fmt.Errorf("cannot publish %s, since a file of that name exists; move that file away and run again", delivery.Location)
	case errors.Is(err, remote.ErrUnconfirmed):
		return delivery, agent.Outage(err)
	case errors.Is(err, remote.ErrUntraceable):
		return delivery, &agent.MissingError{Staged: u.server.Location(hidden)}
	case errors.Is(err, fs.ErrNotExist):
		return delivery, u.explainMissing(ctx, n, final, delivery.SHA256)
	}
	return delivery, err
}

// explainMissing is for a hidden file that is gone. It returns nil if that has its final name.
func (u *uploader) explainMissing(ctx context.Context, n note, final remote.Path, sum string) error {
	if now := u.server.Account(); now != n.Account {
		return fmt.Errorf("cannot publish %s, which was staged as %s, since the connection now signs in as %s; change it back for one run", final.Name, n.Account, now)
	}
	switch _, err := u.server.Stat(ctx, n.Hidden); {
	case err == nil:
		return agent.Outage(fmt.Errorf("cannot publish %s, which is still changing", u.server.Location(n.Hidden)))
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	digest := sha256.New()
	err := u.download(ctx, final, digest)
	if err == nil && sum == hex.EncodeToString(digest.Sum(nil)) {
		return nil
	} else if errors.Is(err, agent.ErrOutage) { // any other may only mean that files cannot be read back
		return err
	}
	id, err := u.readID(ctx, n.Hidden.Dir)
	if errors.Is(err, agent.ErrOutage) {
		return err
	}
	return &agent.MissingError{Staged: u.server.Location(n.Hidden), Undisturbed: id != "" && id == n.FolderID}
}

func (u *uploader) Close() error { return u.server.Close() }

// Locate implements [agent.Locator].
func (u *uploader) Locate(agent.System) agent.Location {
	return agent.Location{Place: strings.TrimSuffix(u.server.Account(), "/") + path.Join("/", u.settings.Dir), Pattern: u.settings.Name}
}

// IsEmpty implements [plan.Inspector].
func (u *uploader) IsEmpty(ctx context.Context) (bool, error) {
	if err := u.server.MakeDir(ctx, u.settings.Dir); err != nil {
		return false, err
	}
	files, err := u.server.List(ctx, u.settings.Dir, func(name string) bool { return !strings.HasPrefix(name, ".") })
	return len(files) == 0, err
}
