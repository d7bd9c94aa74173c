package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

type drop struct {
	Dir  agent.Path `yaml:"dir" shorthand:"true" required:"true" doc:"The folder to fill, which must exist."`
	text []byte
}

var dropFactory = agent.Define("drop", func(d drop) *drop { return &d })

func (d *drop) Prepare(agent.Batch) error {
	d.text = d.text[:0]
	return nil
}

func (d *drop) Consume(b agent.Batch, r *udr.Record) error {
	d.text = fmt.Appendln(d.text, r)
	b.Delivered(1)
	return nil
}

func (d *drop) hidden(a agent.Attempt) string {
	return filepath.Join(string(d.Dir), fmt.Sprintf(".%d-%d.txt", a.TxnID, a.Number))
}

func (d *drop) Stage(b agent.Batch) ([]agent.Staged, error) {
	if len(d.text) == 0 {
		return nil, nil
	}
	path := d.hidden(b.Attempt())
	return []agent.Staged{{Note: []byte(path)}}, errors.Join(os.WriteFile(path, d.text, 0o666), syncFile(path), syncFile(string(d.Dir)))
}

func (*drop) Publish(_ context.Context, staged agent.Staged) (agent.Delivery, error) {
	dir, name := filepath.Split(string(staged.Note))
	delivery := agent.Delivery{Location: dir + name[1:]}
	_, hiddenErr := os.Stat(dir + name)
	_, finalErr := os.Stat(delivery.Location)
	switch gone := errors.Is(hiddenErr, fs.ErrNotExist); {
	case gone && finalErr == nil: // it has been published
		return delivery, syncFile(dir)
	case gone:
		return delivery, &agent.MissingError{Staged: dir + name}
	case finalErr == nil:
		return delivery, fmt.Errorf("%s is in the way", delivery.Location)
	}
	return delivery, errors.Join(os.Rename(dir+name, delivery.Location), syncFile(dir))
}

func (d *drop) Discard(_ context.Context, lost agent.Attempt) error {
	return os.RemoveAll(d.hidden(lost))
}

func syncFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
