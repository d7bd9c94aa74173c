// Package dedupe is the agent that drops records whose key has been seen before. It
// owns what a key is; where keys are kept is the ledger's business.
package dedupe

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/format/localtime"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Settings configures the dedupe agent.
type Settings struct {
	Key    []string      `yaml:"key" required:"true" doc:"The fields that together tell one record from all others."`
	Time   string        `yaml:"time" doc:"The field with the record's own time."`
	Window time.Duration `yaml:"window" required:"true" doc:"How long a key is kept after the later of its commit and its record's time, such as 30d."`
}

// Factory makes dedupe agents.
var Factory = agent.Define("dedupe", func(s Settings) *deduper { return &deduper{settings: s} }).
	WithSummary("Drops the records that have been seen before.")

const duplicatesRoute = "duplicates"

// sliceOf returns the slice of a key by the first time in it. Stored keys depend on it.
func sliceOf(first time.Time) int32 { return int32(first.Unix() / (60 * 60)) }

type deduper struct {
	settings Settings
	key      []udr.Path
	time     *udr.Path
	zones    []*localtime.Zone
	// keyTimes holds the times in key.
	keyTimes []*udr.Path
	// contents holds the content keys that are new in this batch.
	contents map[[16]byte]bool
	// duplicates is nil unless the workflow leads that route somewhere.
	duplicates *agent.Route

	// The block at hand: a claim for each record that has a key, or two in the repeated hour, and what each of the
	// others lacks.
	claims     []agent.KeyClaim
	lacks      []*udr.Path
	claimed    int
	consumed   int
	encoded    []byte
	keyVectors []*column.Vector
}

func (d *deduper) Configure(c agent.Config) (err error) {
	c.Output(agent.MainRoute, c.Input())
	if slices.Contains(c.Workflow().Agent(c.Name()).Routes, duplicatesRoute) {
		d.duplicates = new(c.Output(duplicatesRoute, c.Input()))
	}
	if len(d.settings.Key) == 0 {
		err = agent.Mistakef("key", "the key needs at least one field")
	}
	d.key = nil
	d.keyTimes = nil
	d.zones = localZones(c.Workflow(), c.Name())
	var meaning []string
	for i, name := range d.settings.Key {
		path, mistake := suggest.Setting(c.Input(), fmt.Sprint("key.", i), name)
		err = errors.Join(err, mistake)
		if mistake == nil {
			d.key = append(d.key, path)
			meaning = append(meaning, name+" "+path.Field().Type.Kind().String())
			if path.Field().Type == udr.TimeType {
				d.keyTimes = append(d.keyTimes, &path)
			}
		}
	}
	c.KeepKeys("keys of ("+strings.Join(meaning, ", ")+")", d.settings.Window)
	if d.settings.Time == "" {
		return err
	}
	path, mistake := suggest.Setting(c.Input(), "time", d.settings.Time)
	d.time = &path
	if mistake == nil && path.Field().Type.Kind() != udr.KindTime {
		mistake = agent.Mistakef("time", "%s is %s, not a time", path, path.Field().Type)
	}
	return errors.Join(err, mistake)
}

// Prepare has the ledger load its keys, so that a kill during that long wait is not
// blamed on the first block.
func (d *deduper) Prepare(b agent.Batch) error {
	d.contents = map[[16]byte]bool{}
	return b.ClaimKeys(nil)
}

func (d *deduper) beginBlock() {
	d.claims = d.claims[:0]
	d.lacks = d.lacks[:0]
	d.claimed = 0
	d.consumed = 0
}

func (d *deduper) PreviewBlock(b agent.Batch, block []*udr.Record) error {
	d.beginBlock()
	for _, r := range block {
		d.lacks = append(d.lacks, d.addClaim(r))
	}
	return b.ClaimKeys(d.claims)
}

// addClaim adds the claim of r, or returns the field that r lacks.
func (d *deduper) addClaim(r *udr.Record) (lacks *udr.Path) {
	d.encoded = d.encoded[:0]
	for i := range d.key {
		v := d.key[i].Get(r)
		// The first field names the record, so empty is as good as missing. A later
		// one may well be empty, as the second channel of a call to voicemail is.
		if v.IsAbsent() || i == 0 && v.Kind() == udr.KindString && v.Text() == "" {
			return &d.key[i]
		}
		d.encoded = codec.AppendValue(d.encoded, v)
	}
	claim := agent.KeyClaim{Key: xxh3.Hash128(d.encoded).Bytes(), Record: r}
	if len(d.keyTimes) > 0 {
		claim.Slice = sliceOf(d.keyTimes[0].Get(r).Time())
	}
	if d.time != nil {
		v := d.time.Get(r)
		if v.IsAbsent() {
			return d.time
		}
		claim.Time = v.Time()
	}
	d.claims = append(d.claims, claim)
	if d.inRepeatedHour(r) {
		claim.Key = d.contentKey(r)
		claim.Slice = 0 // its copies differ in their times
		d.claims = append(d.claims, claim)
	}
	return nil
}

func (d *deduper) Consume(b agent.Batch, r *udr.Record) error {
	lacks := d.lacks[d.consumed]
	d.consumed++
	if lacks != nil {
		b.Reject("NO_KEY", fmt.Sprintf("the record has no %s, so it cannot be checked for duplicates", lacks))
		return nil
	}
	claim := &d.claims[d.claimed]
	d.claimed++
	if d.claimed < len(d.claims) && d.claims[d.claimed].Record == r && d.inRepeatedHour(r) {
		content := &d.claims[d.claimed]
		d.claimed++
		if claim.Verdict == agent.KeyNew || claim.Verdict == agent.KeySeen {
			d.decideTwin(b, r, claim, content)
			return nil
		}
	}
	switch claim.Verdict {
	case agent.KeyNew:
		b.Route(agent.Main, r)
	case agent.KeySeen:
		b.Duplicate()
		if d.duplicates != nil {
			b.Route(*d.duplicates, r)
		}
	case agent.KeyBusy:
		b.Defer()
	case agent.KeyTooOld:
		cause := "some keys have been lost"
		if !claim.Time.IsZero() {
			cause = fmt.Sprintf("keys from %s have been purged", claim.Time.Format(time.RFC3339))
		}
		b.Reject("TOO_OLD", cause+", so this may be a duplicate; replay it with --force if it is not")
	}
	return nil
}
