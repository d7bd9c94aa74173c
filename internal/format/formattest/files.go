package formattest

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quagmt/udecimal"
	"pgregory.net/rapid"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/udr"
)

func parse(kind format.Kind, definition string) (format.Format, error) {
	return format.Catalog{Kinds: []format.Kind{kind}}.Parse("test.yaml", []byte("kind: "+kind.Name+"\n"+definition))
}

// Compile makes the format of a definition that must be right. Its first line, the kind, is added.
func Compile(kind format.Kind, definition string) format.Format { return Must(parse(kind, definition)) }

// Decoder makes the decoder of a format that has its own types.
func Decoder(f format.Format) format.Decoder { return Must(f.NewDecoder(nil, format.ReadOptions{})) }

// ExpectMistakes checks, for each definition, the messages of all its mistakes.
func ExpectMistakes(t *testing.T, kind format.Kind, cases map[string]string) {
	t.Helper()
	for definition, want := range cases {
		_, err := parse(kind, definition)
		report, _ := errors.AsType[config.Report](err)
		var messages []string
		for _, finding := range report {
			messages = append(messages, finding.Message)
		}
		if !Matches(strings.Join(messages, "\n"), want) {
			t.Errorf("%s\ngot  %v\nwant %s", definition, err, want)
		}
	}
}

// ReadChecked is [Read] after [CheckContract], with the source cut at each byte.
func ReadChecked(t T, f format.Format, source string) []Outcome {
	t.Helper()
	d := Decoder(f)
	for cut := range len(source) + 1 {
		CheckContract(t, d, source, cut)
	}
	return Read(d, source)
}

// Records returns the records of a source that has nothing else.
func Records(t T, f format.Format, source string) (records []*udr.Record) {
	t.Helper()
	for _, o := range Read(Decoder(f), source) {
		records = append(records, o.Record)
		if o.Record == nil {
			t.Fatalf("%q gives %s", source, o)
		}
	}
	return records
}

// Write returns the file of some records, with the given sequence number, or the first error.
func Write(f format.Format, sequence int64, records ...*udr.Record) (string, error) {
	encoder, err := f.NewEncoder(records[0].Type(), format.WriteOptions{EscapeFormulas: new(false)})
	if err != nil {
		return "", err
	}
	file := Must(encoder.Begin(nil))
	for _, r := range records {
		if file, err = encoder.Append(file, r); err != nil {
			return "", err
		}
	}
	file, err = encoder.End(file)
	if numbered, may := encoder.(format.Numbered); may && err == nil {
		for _, blank := range numbered.Blanks() {
			copy(file[blank.Offset:], blank.Encode(sequence))
		}
	}
	return string(file), err
}

// ExpectWrittenBack checks that the records of a source make just that source again.
func ExpectWrittenBack(t T, f format.Format, sequence int64, source string) {
	t.Helper()
	if got, err := Write(f, sequence, Records(t, f, source)...); got != source || err != nil {
		t.Fatalf("got  %q, %v\nwant %q", got, err, source)
	}
}

// Drawn has the generators of the fields that may not hold just any value of their type.
type Drawn map[string]*rapid.Generator[udr.Value]

// Texts draws strings that match a regular expression.
func Texts(pattern string) *rapid.Generator[udr.Value] {
	return rapid.Map(rapid.StringMatching(pattern), udr.StringValue)
}

// Ints draws from a range.
func Ints(lowest, highest int64) *rapid.Generator[udr.Value] {
	return rapid.Map(rapid.Int64Range(lowest, highest), udr.IntValue)
}

// Amounts draws decimals with so many places, whose digits are at most limit either side of zero.
func Amounts(limit int64, places uint8) *rapid.Generator[udr.Value] {
	return rapid.Map(rapid.Int64Range(-limit, limit), func(n int64) udr.Value {
		return Must(udr.DecimalValue(udecimal.MustFromInt64(n, places)))
	})
}

// Seconds draws whole seconds from 1973 to 2033.
var Seconds = rapid.Map(rapid.Int64Range(1e8, 2e9), func(n int64) udr.Value { return udr.TimeValue(time.Unix(n, 0)) })

// CheckOwnRoundTrip is [CheckRoundTrip] for the main type of a format that has its own.
func CheckOwnRoundTrip(t *testing.T, f format.Format, drawn Drawn) {
	t.Helper()
	decoder := Decoder(f)
	typ := decoder.Routes()[0].Type
	rapid.Check(t, func(t *rapid.T) {
		written := make([]*udr.Record, rapid.IntRange(1, 5).Draw(t, "records"))
		for i := range written {
			written[i] = drawn.record(t, typ)
		}
		source, err := Write(f, 1, written...)
		if err != nil {
			t.Fatalf("cannot write %v: %v", written, err)
		}
		expectReadBack(t, decoder, source, written)
	})
}

func expectReadBack(t *rapid.T, d format.Decoder, source string, written []*udr.Record) {
	read := ReadGrowing(t, d, source, DrawCuts(t, source)...)
	if !slices.EqualFunc(read, written, func(o Outcome, r *udr.Record) bool { return udr.RecordValue(o.Record).Equal(udr.RecordValue(r)) }) {
		t.Fatalf("wrote %v as %q, but read:\n%s", written, source, describe(read))
	}
}

// FuzzSources holds some formats to [CheckContract] on any source.
func FuzzSources(f *testing.F, seeds []string, formats ...format.Format) {
	for _, seed := range seeds {
		f.Add(seed, uint(len(seed)/2))
	}
	f.Fuzz(func(t *testing.T, source string, cut uint) {
		for _, each := range formats {
			CheckContract(t, Decoder(each), source, int(cut%uint(len(source)+1)))
		}
	})
}
