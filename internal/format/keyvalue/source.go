package keyvalue

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/lines"
	"github.com/weir/weir/internal/format/records"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// source implements [records.Source].
type source struct {
	records.LineCursor
	*syntax
	values *records.Values

	// The present block.
	typ   *blockType
	title string
	pairs []pair
	given []bool // by the type's keys
}

type pair struct{ key, value string }

func (s *syntax) newOpener(options format.ReadOptions) (records.Opener, error) {
	return func(in records.Input) (records.Source, error) {
		opened, err := s.framing.Open(in, options)
		return &source{LineCursor: opened, syntax: s, values: in.Values}, err
	}, errors.Join(options.RefuseColumns(s.name), lines.CheckOptions(options))
}

func (s *source) Next(candidates []*records.Record) (_ *records.Record, fault, err error) {
	if _, err := s.Reader.Next(); err != nil {
		if bad, isBad := errors.AsType[*agent.BadRecord](err); isBad {
			err = s.Fail(bad) // or the rest of the block would pass for a whole one
		}
		return nil, nil, err
	}
	block, err := s.ExtendWhile(func(line string) bool {
		return !lines.IsBlank(line, ' ') && (!s.titled || isIndented(line) || s.ignores(line))
	})
	if err != nil {
		return nil, nil, err
	}
	fault = s.split(block)
	for _, candidate := range candidates {
		s.typ = s.types[candidate.Number]
		if !slices.ContainsFunc(candidate.Keys, s.lacks) {
			return candidate, fault, nil
		}
	}
	return nil, cmp.Or(fault, records.Unknown(candidates, format.Quote(block))), nil
}

func isIndented(line string) bool {
	return strings.HasPrefix(line, " ") || strings.HasPrefix(line, "\t")
}

func (s *syntax) ignores(line string) bool {
	return s.framing.Ignores != nil && s.framing.Ignores(line)
}

// split takes all the pairs that it can from a block, and returns the first fault.
func (s *source) split(block string) (fault error) {
	s.title, s.pairs = "", s.pairs[:0]
	first := true
	for raw := range strings.Lines(block) {
		raw = strings.TrimRight(raw, "\r\n")
		if s.ignores(raw) {
			continue
		}
		line, err := s.charset.Decode(raw)
		switch {
		case err != nil:
		case !first || !s.titled:
			err = s.addPair(line)
		case isIndented(line):
			err = fmt.Errorf("expected a title that is not indented but found %s", format.Quote(line))
		default:
			s.title = strings.TrimRight(line, " \t")
		}
		first, fault = false, cmp.Or(fault, err)
	}
	if fault == nil && len(s.pairs) == 0 {
		return fmt.Errorf("expected indented keys and values under %s; if it is the file's title, set skip_lines", format.Quote(s.title))
	}
	return fault
}

func (s *source) addPair(line string) (err error) {
	key, value, assigned := strings.Cut(line, s.sign)
	key, value = strings.Trim(key, " \t"), strings.Trim(value, " \t")
	if !assigned || key == "" {
		return fmt.Errorf("expected a key, %q and a value but found %s", s.sign, format.Quote(line))
	}
	if strings.HasPrefix(value, `"`) {
		if value, err = unquote(value); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	s.pairs = append(s.pairs, pair{key, value})
	return nil
}

// lacks reports whether the present block has none of a key's values.
func (s *source) lacks(key *records.Field) bool {
	if key == s.typ.title {
		return !s.values.Selects(key, s.title)
	}
	return !slices.ContainsFunc(s.pairs, func(p pair) bool {
		i, found := s.typ.keys.Find(p.key)
		return found && s.typ.keys.Fields[i] == key && s.values.Selects(key, p.value)
	})
}

func (s *source) Fill(row *udr.Record) (fault error) {
	keys := &s.typ.keys
	if s.typ.title != nil {
		fault = s.values.Put(row, s.typ.title, s.title)
	}
	s.given = append(s.given[:0], make([]bool, len(keys.Fields))...)
	for _, p := range s.pairs {
		if i, declared := keys.Find(p.key); declared {
			fault = cmp.Or(fault, s.put(row, keys.Fields[i], p.value, s.given[i]))
			s.given[i] = true
		} else if others := s.typ.others; others != nil {
			addOther(row, others, p)
		}
	}
	for i, f := range keys.Fields {
		if fault == nil && !s.given[i] && !f.Optional && !f.IsList() && !f.IsPadding() {
			fault = fmt.Errorf("%s: the key is missing; if it may be, declare it as %s?", keys.Names[i], f.Type)
		}
	}
	return fault
}

func (s *source) put(row *udr.Record, f *records.Field, text string, repeated bool) error {
	if !f.IsList() && repeated {
		return fmt.Errorf("%s: the key appears twice; if it may, declare it as list(%s)", f.Name, f.Type)
	} else if !f.IsList() {
		return s.values.Put(row, f, text)
	}
	items := f.Of(row).List()
	item, err := s.values.Parse(f, text)
	if err != nil {
		return fmt.Errorf("%s.%d: %w", f.Name, len(items), err)
	}
	row.Put(f.Index, udr.ListValue(append(items, item)))
	return nil
}

func addOther(row *udr.Record, others *records.Field, p pair) {
	if others.Of(row).IsAbsent() {
		row.Put(others.Index, others.Type.Zero())
	}
	all, key := others.Of(row).Map(), udr.StringValue(p.key)
	all.Set(key, udr.ListValue(append(all.Get(key).List(), udr.StringValue(p.value))))
}
