// Package upload is the forwarder that delivers each batch as one file on an SFTP, FTP or
// S3 server. The file is out of sight until the batch commits. It knows no protocol.
package upload

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/weir/weir/internal/agents/internal/outfile"
	"github.com/weir/weir/internal/connect/remote"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/agent"
)

// Settings configures the forwarder of remote files.
type Settings struct {
	Connection string `yaml:"connection" required:"true" doc:"The SFTP, FTP or S3 server."`
	Dir        string `yaml:"dir" required:"true" doc:"The folder on the server to deliver to. It is made if it does not exist."`
	Name       string `yaml:"name" default:"{source}-{txn}.{ext}" doc:"The template of a file's name."`
	Gzip       bool   `yaml:"gzip" doc:"Compress each file, and add .gz to its name."`
}

// Factory makes forwarders of remote files.
var Factory = agent.Define("upload", func(s Settings) *uploader { return &uploader{settings: s} }).
	WithSummary("Delivers files to SFTP, FTP or S3.")

type uploader struct {
	settings Settings
	server   *remote.Server
	// owner keeps apart the hidden files of those who share a folder.
	owner  string
	name   outfile.Template
	blanks func(agent.Batch) ([]format.Blank, error)
	// transfer is nil until the batch has bytes, so an empty batch leaves no file.
	transfer *transfer
	// staged says where that goes.
	staged note
	// confined means that the server has refused a folder beside the output.
	confined bool
}

// note is the stored form of [agent.Staged.Note].
type note struct {
	Account string      `json:"account"`
	Hidden  remote.Path `json:"hidden"`
	// FolderID is that of Hidden's folder, when the file was begun.
	FolderID string `json:"folder,omitempty"`
	// Dir is the output folder, unless the file waits there.
	Dir  string       `json:"dir,omitempty"`
	Name outfile.Name `json:"name"`
	// SHA256 is that of the file with its blanks empty.
	SHA256 string `json:"sha256"`
	// Blanks are the places of the sequence number within the file.
	Blanks []format.Blank `json:"blanks,omitempty"`
}

func (u *uploader) Configure(c agent.Config) error {
	u.owner = c.Workflow().Name() + "-" + c.Name()
	var serverErr, dirErr, nameErr, blanksErr error
	u.server, serverErr = remote.Find(c, u.settings.Connection)
	u.settings.Dir, dirErr = u.server.Folder("dir", u.settings.Dir)
	if u.name, nameErr = outfile.ParseTemplate(u.settings.Name, c); nameErr == nil && !remote.IsSafe(u.settings.Name) {
		nameErr = agent.Mistakef("name", "a file's name cannot hold a backslash or a control character")
	}
	u.blanks, blanksErr = outfile.FindBlanks(c, u.settings.Gzip)
	return errors.Join(serverErr, dirErr, nameErr, blanksErr)
}

func (u *uploader) ConsumeBytes(b agent.Batch, data []byte, records int) error {
	if u.transfer == nil {
		var err error
		if u.staged, err = u.choosePlace(b.Context(), b.Attempt()); err != nil {
			return err
		}
		u.transfer = startTransfer(b, u.server, u.staged.Hidden, u.settings.Gzip)
	}
	if _, err := u.transfer.Write(data); err != nil {
		return err
	}
	b.Delivered(records)
	return nil
}

func (u *uploader) Stage(b agent.Batch) ([]agent.Staged, error) {
	if u.transfer == nil {
		return nil, nil
	}
	n := u.staged
	var nameErr, blanksErr, sendErr error
	n.Name, nameErr = u.name.Fill(b, u.settings.Gzip)
	if final := n.Name.Numbered(1); nameErr == nil && !remote.IsSafe(final) {
		nameErr = fmt.Errorf("the name %q holds a control character", final)
	}
	n.Blanks, blanksErr = u.blanks(b)
	n.SHA256, sendErr = u.transfer.finish()
	if err := errors.Join(nameErr, blanksErr, sendErr); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(n)
	return []agent.Staged{{Note: encoded, Numbered: len(n.Name) > 1 || len(n.Blanks) > 0}}, err
}

func (u *uploader) Cleanup() error {
	if u.transfer != nil {
		u.transfer.abandon()
		u.transfer = nil
	}
	return nil
}

func (u *uploader) Publish(ctx context.Context, staged agent.Staged) (agent.Delivery, error) {
	var n note
	if err := json.Unmarshal(staged.Note, &n); err != nil {
		return agent.Delivery{}, err
	}
	hidden := n.Hidden
	final := remote.Path{Dir: cmp.Or(n.Dir, n.Hidden.Dir), Name: n.Name.Numbered(staged.Sequence)}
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
