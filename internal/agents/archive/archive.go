// Package archive is the forwarder that keeps the bytes of each batch for a time, under
// their checksum, so that a dispute can be settled after the source is gone.
package archive

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/weir/weir/internal/agents/internal/outfile"
	"github.com/weir/weir/internal/infra/durable"
	"github.com/weir/weir/pkg/agent"
)

// Settings configures the archive agent.
type Settings struct {
	Dir  agent.Path    `yaml:"dir" required:"true" shorthand:"true" doc:"The folder of the archive."`
	Keep time.Duration `yaml:"keep" default:"400d" doc:"How long a batch is kept."`
}

// Factory makes archive agents.
var Factory = agent.Define("archive", func(s Settings) *archiver { return &archiver{Settings: s} }).
	WithSummary("Keeps a compressed copy of each source.")

type archiver struct {
	Settings
	outfile.Stager

	// The batch at work. file is nil until it has bytes.
	file       *outfile.Draft
	compressor *zstd.Encoder
	digest     hash.Hash
}

// note is the stored form of [agent.Staged.Note].
type note struct {
	outfile.Hidden
	Final []byte // a path, which need not be UTF-8
}

func (a *archiver) Configure(c agent.Config) error {
	a.Stager = outfile.NewStager(c, a.Dir)
	return nil
}

// Folder implements [plan.DiskUser].
func (a *archiver) Folder() agent.Path { return a.Dir }

func (a *archiver) ConsumeBytes(b agent.Batch, data []byte, records int) (err error) {
	if a.file == nil {
		if a.file, err = a.Create(b, 0); err != nil {
			return err
		}
		a.compressor, _ = zstd.NewWriter(a.file, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest)) // the options are valid
		a.digest = sha256.New()
	}
	b.Delivered(records)
	_, err = io.MultiWriter(a.digest, a.compressor).Write(data)
	return err
}

func (a *archiver) Stage(b agent.Batch) ([]agent.Staged, error) {
	if a.file == nil {
		return nil, nil
	}
	final := filepath.Join(string(a.Dir), time.Now().UTC().Format(time.DateOnly), fmt.Sprintf("%x.zst", a.digest.Sum(nil)))
	if err := a.compressor.Close(); err != nil {
		return nil, err
	}
	hidden, err := a.file.Finish()
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(note{hidden, []byte(final)})
	return []agent.Staged{{Note: encoded}}, err
}

func (a *archiver) Cleanup() error {
	if a.file != nil {
		a.file.Abandon()
		a.file = nil
	}
	return nil
}

func (a *archiver) Publish(_ context.Context, staged agent.Staged) (agent.Delivery, error) {
	var n note
	if err := json.Unmarshal(staged.Note, &n); err != nil {
		return agent.Delivery{}, err
	}
	final := string(n.Final)
	err := errors.Join(durable.MakeDir(filepath.Dir(final)), a.dropOldDays())
	if err == nil {
		err = n.Publish(final)
	}
	if errors.Is(err, fs.ErrExist) { // with the same checksum, and so the same bytes
		err = os.Remove(string(n.Path))
	}
	if _, missing := errors.AsType[*agent.MissingError](err); missing {
		if _, absent := os.Stat(final); absent == nil {
			err = nil
		}
	}
	return agent.Delivery{Location: final}, err
}

// dropOldDays removes the archived files of the days that ended longer ago than Keep.
func (a *archiver) dropOldDays() error {
	days, err := os.ReadDir(string(a.Dir))
	for _, day := range days {
		if start, err := time.Parse(time.DateOnly, day.Name()); err != nil || time.Since(start.AddDate(0, 0, 1)) < a.Keep {
			continue
		}
		folder := filepath.Join(string(a.Dir), day.Name())
		// What cannot be removed is tried again with the next batch, and holds none up.
		files, _ := os.ReadDir(folder)
		for _, file := range files {
			if name := file.Name(); len(name) == 2*sha256.Size+len(".zst") && filepath.Ext(name) == ".zst" {
				_ = os.Remove(filepath.Join(folder, name))
			}
		}
		_ = os.Remove(folder)
	}
	return err
}

// Locate implements [agent.Locator]. A source that is archived twice is kept once.
func (*archiver) Locate(agent.System) agent.Location { return agent.Location{} }
