// Package upload is the forwarder that delivers each batch as one file on an SFTP, FTP or
// S3 server. The file is hidden in its folder until the batch commits. It knows no protocol.
package upload

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/weir/weir/internal/connect/remote"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/outfile"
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
}

// note is the stored form of [agent.Staged.Note].
type note struct {
	Account string      `json:"account"`
	Hidden  remote.Path `json:"hidden"`
	// Name is the final name beside Hidden.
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

func (u *uploader) hidden(attempt agent.Attempt) remote.Path {
	return remote.Path{Dir: u.settings.Dir, Name: fmt.Sprintf(".weir-%d-%d-%s.tmp", attempt.TxnID, attempt.Number, u.owner)}
}

func (u *uploader) ConsumeBytes(b agent.Batch, data []byte, records int) error {
	if u.transfer == nil {
		if err := u.server.MakeDir(b.Context(), u.settings.Dir); err != nil {
			return err
		}
		u.transfer = startTransfer(b.Context(), u.server, u.hidden(b.Attempt()), u.settings.Gzip)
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
	n := note{Account: u.server.Account(), Hidden: u.hidden(b.Attempt())}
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
	hidden, final := n.Hidden, remote.Path{Dir: n.Hidden.Dir, Name: n.Name.Numbered(staged.Sequence)}
	delivery := agent.Delivery{Location: u.server.Location(final), SHA256: n.SHA256}
	if len(n.Blanks) > 0 {
		var err error
		if hidden, delivery.SHA256, err = fillBlanks(ctx, u.server, hidden, n.Blanks, staged.Sequence); err != nil {
			return delivery, err
		}
	}
	file, err := u.server.Stat(ctx, hidden)
	if err == nil {
		err = u.server.Rename(ctx, file, final)
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return delivery, fmt.Errorf("cannot publish %s, since a file of that name exists; move that file away and run again", delivery.Location)
	case errors.Is(err, fs.ErrNotExist):
		return delivery, u.confirmPublished(ctx, n, hidden)
	}
	return delivery, err
}

// confirmPublished is for a hidden file that is gone. Only the rename takes it away, so
// that was done before, unless we are looking in another place.
func (u *uploader) confirmPublished(ctx context.Context, n note, hidden remote.Path) error {
	if now := u.server.Account(); now != n.Account {
		return fmt.Errorf("cannot publish %s, which was staged as %s, since the connection now signs in as %s; change it back for one run", hidden.Name, n.Account, now)
	}
	if err := u.server.Enter(ctx, hidden.Dir); err != nil {
		return fmt.Errorf("cannot publish %s: %w; bring the folder back and run again", hidden.Name, err)
	}
	switch _, err := u.server.Stat(ctx, hidden); {
	case err == nil:
		return agent.Outage(fmt.Errorf("cannot publish %s, which is still changing", u.server.Location(hidden)))
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	return nil
}

func (u *uploader) Discard(ctx context.Context, lost agent.Attempt) error {
	return u.server.Clear(ctx, u.hidden(lost))
}

func (u *uploader) Close() error {
	if u.server == nil {
		return nil
	}
	return u.server.Close()
}
