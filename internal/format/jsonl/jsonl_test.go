package jsonl_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/pkg/udr"
)

var (
	item  = formattest.Must(udr.RecordType("Item", udr.Field{Name: "units", Type: udr.IntType}))
	event = formattest.Must(udr.RecordType("Event",
		udr.Field{Name: "id", Type: udr.StringType},
		udr.Field{Name: "unit_price", Type: formattest.Money, Optional: true},
		udr.Field{Name: "main", Type: item, Optional: true},
		udr.Field{Name: "items", Type: formattest.Must(udr.TableType(item)), Optional: true},
		udr.Field{Name: "by_hour", Type: formattest.Must(udr.MapType(udr.IntType, udr.ListType(udr.BoolType))), Optional: true},
		udr.Field{Name: "tags", Type: formattest.Must(udr.MapType(udr.StringType, udr.StringType)), Optional: true},
		udr.Field{Name: "all", Type: formattest.Scalars, Optional: true},
	))
	encoder = formattest.Must(jsonl.Format.NewEncoder(event, format.WriteOptions{}))
)

func TestMain(m *testing.M) { formattest.Main(m) }

func decoder(t formattest.T, typ *udr.Type) format.Decoder {
	t.Helper()
	return formattest.NewDecoder(t, jsonl.Format, typ, format.ReadOptions{})
}

func TestLinesAreReadByTheType(t *testing.T) {
	for line, want := range map[string]string{
		`{"id":"a","extra":[{"id":1}],"unit_price":1.25e1}`: `Event{id: "a", unit_price: 12.5}`,
		`{ "ID" : 12 , "unitPrice" : "0.5" }`:               `Event{id: "12", unit_price: 0.5}`,
		`{"id":"","unit_price":"","main":null}`:             `Event{id: ""}`,
		`{"id":"a","main":{"units":9007199254740993}}`:      `Event{id: "a", main: Item{units: 9007199254740993}}`,
		`{"id":"a","items":[{"units":1},{"units":2e3}]}`:    `Event{id: "a", items: [Item{units: 1}, Item{units: 2000}]}`,
		`{"id":"a","by_hour":{"9":[true],"10":[]}}`:         `Event{id: "a", by_hour: {9: [true], 10: []}}`,
		`{"id":"\ud83d\ude00\n\/` + "\xa5" + `\"\u00e9"}`:   `Event{id: "😀\n/\xa5\"é"}`,
	} {
		formattest.Expect(t, formattest.Read(decoder(t, event), "\uFEFF\r\n "+line+" \r\n\n"), "2: "+want)
	}
}

func TestABadLineCostsOnlyItself(t *testing.T) {
	for line, want := range map[string]string{
		`{}`:                                    `id: the key is missing…`,
		`{"id":null}`:                           `id: expected string but found null`,
		`{"id":4.4e11}`:                         `id: expected string but found a number, "4.4e11"`,
		`{"id":"a","Id":"b"}`:                   `id: the key appears twice`,
		`{"id":"a","unit_price":0.00001}`:       `unit_price: "0.00001" has more decimal places than decimal(4) holds`,
		`{"id":"a","items":[{"units":1.5}]}`:    `items: item 0: units: "1.5" is not a whole number`,
		`{"id":"a","by_hour":{"1":[],"01":[]}}`: `by_hour: key "01": the key appears twice`,
		`{"id":"a"}{"id":"b"}`:                  `expected the line to end after the object…`,
		`{"id":"a`:                              `expected a closed string…`,
		`{"id":"\x"}`:                           `expected a string with valid escapes…`,
		`{"id":007}`:                            `expected a JSON number but found "007}"`,
		`[{"id":"a"}]`:                          `expected a whole JSON object on each line…`,
		`{"x":` + strings.Repeat("[", 100_000):  `objects and lists nest deeper than the limit of 64`,
	} {
		formattest.Expect(t, formattest.Read(decoder(t, event), line+"\n"+`{"id":"next"}`), "1: BAD_RECORD: "+want, `2: Event{id: "next"}`)
	}
}

func TestWithNoTypeALineIsWrittenBackExactly(t *testing.T) {
	source := `{"n":1,"s":"","N":true}` + "\n" +
		`{"n":1.5,"s":"<a&b>","N":false}` + "\n" +
		`{"big":123456789012345678901234567890,"money":0.1234567890123456789,"tiny":1e-300}` + "\n" +
		`{"list":[1,2.5],"none":[],"rows":[{"a":1},{"b":{"c":["x"]}}],"empty":{}}` + "\n"
	var written []byte
	for _, o := range formattest.Read(decoder(t, nil), source) {
		if o.Record == nil {
			t.Fatal(o)
		}
		written = formattest.Must(encoder.Append(written, o.Record))
	}
	if string(written) != source {
		t.Errorf("got:\n%swant:\n%s", written, source)
	}
}

func TestWithNoTypeWhatNoTypeHoldsIsBad(t *testing.T) {
	formattest.Expect(t, formattest.Read(decoder(t, nil), `{"a":[1,"x"]}`+"\n"+`{"a":0.123456789012345678901234}`+"\n"+`{"":1}`),
		"1: BAD_RECORD: a: a list holds both a number and a string…", "2: BAD_RECORD: a: …has more digits…", "3: BAD_RECORD: a key is empty…")
}

func TestWhatIsWrittenIsAlwaysJSON(t *testing.T) {
	record := formattest.Record(event, udr.StringValue("\xa5\x00\"\\\n<"), formattest.Decimal("1.5"))
	want := "{\"id\":\"\uFFFD" + `\u0000\"\\\n<","unit_price":1.5000}` + "\n"
	if got, err := encoder.Append(nil, record); string(got) != want || err != nil {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}

	if err := record.Set("all.ratio", udr.FloatValue(math.NaN())); err != nil {
		t.Fatal(err)
	}
	if got, err := encoder.Append([]byte("before"), record); string(got) != "before" || fmt.Sprint(err) != "all: ratio: NaN is not a finite number" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { formattest.CheckRoundTrip(t, jsonl.Format, event, "") })
}

func TestSettingsOfColumnsAreMistakes(t *testing.T) {
	_, err := jsonl.Format.NewDecoder(event, format.ReadOptions{Separator: ";", Columns: []string{"id"}})
	if !formattest.Matches(fmt.Sprint(err), "separator: jsonl has no columns…\ncolumns: …") {
		t.Errorf("got %v", err)
	}
}

func TestReadingAFlatLineAllocatesNothing(t *testing.T) {
	read := formattest.Endless(t, decoder(t, event), "", `{"id":"a","UnitPrice":1.25,"Other Key":[1]}`+"\n")
	if n := testing.AllocsPerRun(5000, read); n != 0 {
		t.Errorf("%v allocations for each line", n)
	}
}

// FuzzRead also holds the scanner and the encoder to what encoding/json takes for valid.
func FuzzRead(f *testing.F) {
	f.Add(`{"id":"a\u00e9","items":[{"units":-1e2}],"by_hour":{"1":[true,null]}}`+"\n{}", uint(9))
	anything := decoder(f, formattest.Must(udr.RecordType("Anything")))
	decoders := []format.Decoder{decoder(f, nil), decoder(f, event)}
	f.Fuzz(func(t *testing.T, source string, cut uint) {
		for _, d := range decoders {
			formattest.CheckContract(t, d, source, int(cut%uint(len(source)+1)))
			for _, o := range formattest.Read(d, source) {
				if o.Record == nil {
					continue
				}
				if line, err := encoder.Append(nil, o.Record); err == nil && (!json.Valid(line) || !utf8.Valid(line)) {
					t.Errorf("%s was written as %q", o, line)
				}
			}
		}
		if strings.HasPrefix(source, "{") && !strings.ContainsAny(source, "\r\n") {
			got := formattest.Read(anything, source)[0]
			if (got.Record != nil) != json.Valid([]byte(source)) && !strings.Contains(got.String(), "limit") {
				t.Errorf("%q gives %s", source, got)
			}
		}
	})
}
