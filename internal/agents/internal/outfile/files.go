package outfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Destination is where a forwarder stages its files, one after another.
type Destination interface {
	// Begin starts the nth file of a batch, from 0.
	Begin(b agent.Batch, nth int) (io.Writer, error)
	// End makes that durable, and returns its [agent.Staged.Note].
	End(b agent.Batch, about Description) ([]byte, error)
}

// Description is the part of a note that is the same for any destination.
type Description struct {
	// Name is the final name, with the places of the sequence number open.
	Name Name `json:"name"`
	// Digits, unless it is 0, is how many that number has before it wraps.
	Digits int `json:"digits,omitempty"`
	// Blanks are the places of the sequence number within the file.
	Blanks []format.Blank `json:"blanks,omitempty"`
	// Copy is where the file lies in its forwarder's copy, if that has others too.
	Copy *[2]int64 `json:"copy,omitempty"`
}

// FinalName returns the name under which the file is published.
func (d Description) FinalName(sequence int64) string {
	number := fmt.Sprintf("%06d", sequence)
	if d.Digits > 0 {
		number = string(format.Blank{Width: d.Digits, Numerals: format.ASCIIDigits}.Encode(sequence))
	}
	return strings.Join(d.Name, number)
}

// OwnCopy returns the file's part of its forwarder's copy.
func (d Description) OwnCopy(all io.Reader) (io.Reader, error) {
	if d.Copy == nil {
		return all, nil
	}
	_, err := io.CopyN(io.Discard, all, d.Copy[0])
	return io.LimitReader(all, d.Copy[1]-d.Copy[0]), err
}

// Files is the part of a forwarder that makes files of a batch's bytes: one, or one for each value of the fields in their name.
type Files struct {
	to       Destination
	template string
	gzip     bool
	// continues holds the names of the last files that another system has made.
	continues []string
	// records is the type that the encoder before it is given, if that can split.
	records *udr.Type
	name    Template
	blanks  func(agent.Batch) string

	// only is the one file of a batch that is not split. It is nil until the batch has bytes, so an empty batch leaves no file.
	only  io.Writer
	spool spool
}

// NewFiles takes the settings "name", "gzip" and "continues".
func NewFiles(to Destination, template string, gzip bool, continues []string) *Files {
	return &Files{to: to, template: template, gzip: gzip, continues: continues}
}

// SplitFields implements [plan.Splitter].
func (f *Files) SplitFields() []string { return fieldsIn(f.template) }

// SplitRecords implements [plan.Splitter].
func (f *Files) SplitRecords(t *udr.Type) { f.records = t }

// SeriesMeaning implements [plan.Splitter].
func (f *Files) SeriesMeaning() string {
	meaning := "one sequence of files"
	if pieces := partnerIn(f.template); len(pieces) > 0 {
		meaning = "a sequence of files for each " + strings.Join(pieces, "")
	}
	// The count goes on past a wrap, so with other digits it would show as another number.
	if f.name.digits > 0 {
		meaning += ", numbered up to " + strings.Repeat("9", f.name.digits)
	}
	return meaning
}

// Configure checks the settings, and that the folder was not meant to split the batch.
func (f *Files) Configure(c agent.Config, dir string) error {
	for _, name := range fieldsIn(dir) {
		if f.records != nil && slices.Contains(f.records.FieldNames(), name) {
			return agent.Mistakef("dir", "a folder cannot be named by a field; put {%s} into name", name)
		}
	}
	var nameErr, blanksErr error
	f.name, nameErr = parseTemplate(f.template, c, f.records)
	f.blanks, blanksErr = findBlanks(c, f.gzip)
	if nameErr == nil {
		nameErr = checkContinues(f.name, f.template, f.continues)
	}
	return errors.Join(nameErr, blanksErr)
}

// ConsumeBytes implements [agent.ByteConsumer].
func (f *Files) ConsumeBytes(b agent.Batch, data []byte, records int) error {
	if err := f.add(b, data); err != nil {
		return err
	}
	b.Delivered(records)
	return nil
}

func (f *Files) add(b agent.Batch, data []byte) (err error) {
	if len(f.name.fields) > 0 {
		return f.spool.add(data)
	}
	if f.only == nil {
		if f.only, err = f.to.Begin(b, 0); err != nil {
			return err
		}
	}
	_, err = f.only.Write(data)
	return err
}

// Stage implements [agent.Forwarder].
func (f *Files) Stage(b agent.Batch) (all []agent.Staged, _ error) {
	if f.only != nil {
		staged, err := f.finish(b, "", []byte(f.blanks(b)), nil)
		return []agent.Staged{staged}, err
	}
	counted := &copyCounter{Batch: b}
	valuesOf := map[string]string{}
	for nth, file := range f.spool.files {
		partner := f.name.partner(strings.Split(file.values, valueEnd))
		if other, isTaken := valuesOf[partner]; isTaken {
			return nil, fmt.Errorf("the values %s and %s both give a file the name %s; put between the fields in name what none of them holds",
				strings.TrimSuffix(other, valueEnd), strings.TrimSuffix(file.values, valueEnd), partner)
		}
		valuesOf[partner] = file.values
		counted.place = &[2]int64{counted.size, counted.size}
		if err := f.send(counted, nth, file); err != nil {
			return nil, err
		}
		staged, err := f.finish(counted, file.values, file.blanks, counted.place)
		if err != nil {
			return nil, err
		}
		staged.Series = fmt.Sprintf("%x", xxh3.HashString128(partner).Bytes()) // a value may be personal
		all = append(all, staged)
	}
	return all, nil
}

// copyCounter follows where each file lies in the copy. A file's end moves on until its note is made.
type copyCounter struct {
	agent.Batch
	size  int64
	place *[2]int64
}

func (c *copyCounter) KeepCopy(data []byte) error {
	c.size += int64(len(data))
	c.place[1] = c.size
	return c.Batch.KeepCopy(data)
}

// leaseKeeper is the engine's batch. Its lease is otherwise renewed only as its source is read.
type leaseKeeper interface{ KeepLease() error }

func (f *Files) send(b *copyCounter, nth int, file *spooled) error {
	to, err := f.to.Begin(b, nth)
	if err != nil {
		return err
	}
	for _, extent := range file.content() {
		if _, err := io.Copy(to, extent); err != nil {
			return err
		}
		if err := b.Batch.(leaseKeeper).KeepLease(); err != nil {
			return err
		}
	}
	return nil
}

// finish fails for a name that cannot be published now, while the batch can be done again.
func (f *Files) finish(b agent.Batch, values string, blanks []byte, inCopy *[2]int64) (agent.Staged, error) {
	about := Description{Name: f.name.fill(b, strings.Split(values, valueEnd), f.gzip), Digits: f.name.digits, Copy: inCopy}
	if final := about.FinalName(1); len(final) > maxName {
		return agent.Staged{}, fmt.Errorf("the name %s is longer than %d bytes; shorten the name setting", final, maxName)
	}
	if len(blanks) > 0 {
		if err := json.Unmarshal(blanks, &about.Blanks); err != nil {
			return agent.Staged{}, err
		}
	}
	note, err := f.to.End(b, about)
	return agent.Staged{Note: note, Numbered: len(about.Name) > 1 || len(about.Blanks) > 0, After: about.lastOf(f.continues)}, err
}

// Reset ends a batch.
func (f *Files) Reset() {
	f.only = nil
	f.spool.reset()
}

// findBlanks returns how to ask the sending encoder where a file holds its sequence number.
func findBlanks(c agent.Config, gzip bool) (func(agent.Batch) string, error) {
	for _, sender := range c.Workflow().Agent(c.Name()).Before {
		metric, _, err := c.FindMetric(sender + "." + format.BlanksMetric)
		if err != nil {
			continue
		}
		if gzip {
			return nil, agent.Mistakef("gzip", "the files of %s hold their sequence number, which cannot be put into a compressed file; remove gzip", sender)
		}
		return func(b agent.Batch) string { return b.Metric(metric).Text() }, nil
	}
	return func(agent.Batch) string { return "" }, nil
}
