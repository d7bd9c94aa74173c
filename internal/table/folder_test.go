package table_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/delimited"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/table"
	"github.com/weir/weir/internal/table/notice"
)

// folder holds the content of each notice, by its name.
type folder map[string]string

func (f folder) bundle() []byte {
	var files []notice.File
	for name, content := range f {
		files = append(files, notice.File{Name: name, Content: []byte(content)})
	}
	return notice.Bundle(files)
}

func (f folder) with(name, content string) folder {
	more := maps.Clone(f)
	more[name] = content
	return more
}

func newFolderTable(columns string, settings table.Settings) *table.Table {
	settings.Folder = "notices"
	settings.Full = []string{"az_{date}.*", "az_{date}_{number}.*"}
	settings.Partial = []string{"up_{date}.*", "up_{date}_{number}.*"}
	if settings.Deletion == nil {
		settings.Deletion = &table.Deletion{Column: "change", Values: []string{"delete"}}
	}
	return newTable(columns, settings)
}

func loadFolder(t formattest.T, columns string, settings table.Settings, f folder) *table.Table {
	t.Helper()
	rates := newFolderTable(columns, settings)
	if err := rates.Load(f.bundle()); err != nil {
		t.Fatalf("Load: %v", err)
	}
	return rates
}

const (
	azHeader = "prefix,from,rate\n"
	upHeader = "prefix,from,rate,change\n"
)

var january = folder{"az_2026-01-01.csv": azHeader + "44,,1\n447,,2\n33,,3\n"}

func TestNoticesTakeEffectByTheirDates(t *testing.T) {
	for name, c := range map[string]struct {
		notices folder
		// want has a number's start, a day of 2026 and the rate.
		want []string
	}{
		"an A-Z replaces all": {
			folder{"az_2026-02-01.csv": azHeader + "44,,4\n"},
			[]string{"447 01-31 2", "447 02-01 4", "33 01-31 3", "33 02-01 "},
		},
		"a later price keeps the old one until then": {
			folder{"az_2026-02-01.csv": azHeader + "44,,0.5\n447,2026-02-08,9\n"},
			[]string{"44 02-01 0.5", "447 02-07 2", "447 02-08 9"},
		},
		"an A-Z does not reach back": {
			folder{"az_2026-02-01.csv": azHeader + "44,2025-06-01,4\n"},
			[]string{"44 01-31 1", "44 02-01 4"},
		},
		"a partial notice can": {
			folder{"up_2026-02-01.csv": upHeader + "44,2026-01-20,4,\n"},
			[]string{"44 01-19 1", "44 01-20 4", "447 02-01 2"},
		},
		"a later notice supersedes a pending change": {
			folder{"up_2026-02-01.csv": upHeader + "44,2026-02-08,9,\n", "up_2026-02-03.csv": upHeader + "44,,5,\n"},
			[]string{"44 02-02 1", "44 02-03 5", "44 02-09 5"},
		},
		"a deleted code falls to a shorter one": {
			folder{"up_2026-02-01.csv": upHeader + "447,,,DELETE\n49,,n/a,delete\n"},
			[]string{"447 01-31 2", "447 02-01 1", "49 02-01 "},
		},
		"numbers order one day's notices": {
			folder{"up_2026-02-01_10.csv": upHeader + "44,,5,\n", "up_2026-02-01_9.csv": upHeader + "44,,4,\n"},
			[]string{"44 02-01 5"},
		},
		"notices of one day that agree need none": {
			folder{"up_2026-02-01.csv": upHeader + "44,,5,\n", "up_20260201.csv": upHeader + "44,,5.00,new\n33,,6,\n"},
			[]string{"44 02-01 5", "33 02-01 6"},
		},
		"each is saved in its own way": {
			folder{"UP_2026-02-01.CSV": "\uFEFFRate;Change;Prefix;From\r\n0,5;New;+44;15/02/2026\r\n"},
			[]string{"44 02-14 1", "44 02-15 0.5"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			maps.Copy(c.notices, january)
			rates := loadFolder(t, "prefix,from,rate", table.Settings{}, c.notices)
			for _, want := range c.want {
				parts := strings.Split(want, " ")
				expect(t, rates, parts[0], "2026-"+parts[1]+" 00:00:00", parts[2])
			}
		})
	}
}

func TestAnUnusualWordGivesAPriceOnceItIsListed(t *testing.T) {
	settings := table.Settings{Deletion: &table.Deletion{Column: "change", Values: []string{"delete"}, Others: []string{"neu"}}}
	rates := loadFolder(t, "prefix,from,rate", settings, january.with("up_2026-02-01.csv", upHeader+"44,,5,NEU\n33,,6,No Change\n"))
	expect(t, rates, "44", "2026-02-01 00:00:00", "5")
	expect(t, rates, "33", "2026-02-01 00:00:00", "6")
}

func TestAFolderMayMixWorkbooksWithText(t *testing.T) {
	london := table.Settings{ReadOptions: format.ReadOptions{Timezone: "Europe/London"}, Deletion: &table.Deletion{Column: "rate", Values: []string{"closed"}}}
	rates := loadFolder(t, "prefix,rate", london, folder{"az_2026-01-01.xlsx": spreadsheet("rates.xlsx"), "up_2026-07-01.csv": "prefix;rate\n447;Closed\n"})
	expect(t, rates, "447", "2026-06-30 22:59:59", "0.1")
	expect(t, rates, "447", "2026-06-30 23:00:00", "0.012")
}

func TestAFormatFileDescribesEachNotice(t *testing.T) {
	acme := formattest.Compile(delimited.Kind, `
column_names: search
timezone: Asia/Tokyo
records:
  Notice: {fields: {prefix: {column: Dial Codes}, rate: {type: "decimal?", column: Rate/Min}, change: string}}
`)
	const preamble = "Acme\nDate:,today\n\nDial Codes,Rate/Min,Change\n"
	rates := loadFolder(t, "prefix,rate", table.Settings{Format: acme}, folder{
		"az_2026-01-01.csv": preamble + "44,1,\n447,2,\n", "up_2026-02-01.csv": preamble + "447,,Delete\n",
	})
	expect(t, rates, "447", "2026-01-31 14:59:59", "2")
	expect(t, rates, "447", "2026-01-31 15:00:00", "1")
}

func TestABadNoticeIsNamedWithItsLine(t *testing.T) {
	for _, c := range []struct{ name, content, want string }{
		{"up_2026-02-01.csv", upHeader + "33,,1,\n44,,,\n", "up_2026-02-01.csv:3: rate: the cell is empty…"},
		{"up_2026-02-01.csv", upHeader + "44,,1,blocked\n", `up_2026-02-01.csv:2: change: "blocked" may or may not delete…`},
		{"up_2026-02-01.csv", upHeader + "44,,1,\n44,,,delete\n", "up_2026-02-01.csv:3: line 2 and line 3 overlap…"},
		{"up_2026-02-01.csv", upHeader + "44,01/02/2026,1,\n", "up_2026-02-01.csv:2: from: …set time_layout…"},
		{"up_2026-02-01.csv", upHeader + "0049,,1,\n", `up_2026-02-01.csv:2: the prefix "0049" starts with 00, but "33" on line 4 of az_2026-01-01.csv…`},
		{"up_2026-02-01.csv", azHeader + "44,,1\n", `up_2026-02-01.csv:1: expected a column "change"…`},
		{"up_2026-02-01.csv", "", "up_2026-02-01.csv:1: the table has no rows…"},
		{"az_2026-02-01.xlsx", "PK", "az_2026-02-01.xlsx:1: …"},
		{"up_2025-12-01.csv", upHeader + "44,,1,\n", "up_2025-12-01.csv: the notice is partial, and no A-Z comes before it…"},
		{"up_2026-01-01.csv", upHeader + "44,,7,\n", `up_2026-01-01.csv:2: az_2026-01-01.csv has the same date and differs for prefix "44"…`},
		{"up_2026-01-01.csv", upHeader + "49,,7,\n", `up_2026-01-01.csv:2: az_2026-01-01.csv has the same date and differs for prefix "49"…`},
		{"az_20260101.csv", azHeader + "44,,1\n33,,3\n", `az_2026-01-01.csv:3: az_20260101.csv has the same date and differs for prefix "447"…`},
		{"rates.csv", azHeader + "44,,1\n", "rates.csv: the name fits neither…"},
	} {
		err := newFolderTable("prefix,from,rate", table.Settings{}).Load(january.with(c.name, c.content).bundle())
		if !formattest.Matches(fmt.Sprint(err), "notices/"+c.want) {
			t.Errorf("%s with %q: got %v, want %s", c.name, c.content, err, c.want)
		}
	}
	err := newFolderTable("prefix,rate", table.Settings{}).Load(folder{}.bundle())
	if want := "notices: the folder has no notices…"; !formattest.Matches(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestAFolderIsDoubtedOnlyForWhatNoNoticeSays(t *testing.T) {
	const update = upHeader + "44,,4,\n33,,5,\n"
	before := january.with("up_2026-01-10.csv", update)
	rates := newFolderTable("prefix,from,rate", table.Settings{})
	for name, c := range map[string]struct {
		now  folder
		want string
	}{
		"deletions":          {before.with("up_2026-02-01.csv", upHeader+"447,,,delete\n33,,,delete\n"), ""},
		"deletions in an AZ": {before.with("az_2026-02-01.csv", upHeader+"44,,1,\n447,,,delete\n33,,,delete\n"), ""},
		"a new name":         {january.with("up_2026-01-11.csv", update), ""},
		"a corrected price":  {before.with("up_2026-01-10.csv", upHeader+"44,,4,\n33,,6,\n"), ""},
		"a short A-Z":        {before.with("az_2026-02-01.csv", azHeader+"33,,1\n"), "has the notice az_2026-02-01.csv, which is an A-Z that has lost 2 of its 3 prefixes (44, 447)"},
		"a lost notice":      {january, "has lost 1 of its 2 notices (up_2026-01-10.csv)"},
		"both":               {january.with("az_2026-02-01.csv", azHeader+"33,,1\n"), "has lost 1 of its 2 notices (…), and has the notice az_2026-02-01.csv, which …"},
		"a notice now cut":   {before.with("up_2026-01-10.csv", upHeader+"44,,4,\n"), "has the notice up_2026-01-10.csv, which has lost 1 of its 2 prefixes (33)"},
		"a cut last cell":    {before.with("az_2026-02-01.csv", azHeader+"44,,1\n33,,3\n447,,0.0"), `has the notice az_2026-02-01.csv, which ends in "447,,0.0" with no line end…`},
	} {
		got := formattest.Must(rates.Census(c.now.bundle())).Since(formattest.Must(rates.Census(before.bundle())))
		if !formattest.Matches(got.Doubt, c.want) || !got.Any {
			t.Errorf("%s: got %+v, want %q", name, got, c.want)
		}
	}
}

func FuzzNotices(f *testing.F) {
	f.Add("prefix,origin,from,to,rate\n44,,,,1\n447,33,,2026-03-01,2\n", "prefix,origin,from,to,rate,change\n447,33,2026-02-03,,,delete\n", true)
	f.Fuzz(func(t *testing.T, full, partial string, sameDay bool) {
		name := "up_2026-02-01.csv"
		if sameDay {
			name = "az_20260101.csv"
		}
		rates := newFolderTable("prefix,origin,from,to,rate", table.Settings{})
		err := rates.Load(folder{"az_2026-01-01.csv": full, name: partial}.bundle())
		if err != nil && !strings.HasPrefix(err.Error(), "notices") {
			t.Errorf("the error names no file: %v", err)
		}
	})
}

// BenchmarkLoadFolder has every price change in each A-Z, so that all rows stay.
func BenchmarkLoadFolder(b *testing.B) {
	for _, notices := range []int{3, 30} {
		b.Run(fmt.Sprint(notices, "x100000"), func(b *testing.B) {
			f := folder{}
			for n := range notices {
				content := []byte(azHeader)
				for code := range 100_000 {
					content = fmt.Appendf(content, "44%d,2026-01-%02d,0.%04d\n", code, n+1, (code+n)%10_000)
				}
				f[fmt.Sprintf("az_2026-01-%02d.csv", n+1)] = string(content)
			}
			bundle := f.bundle()
			for b.Loop() {
				if err := newFolderTable("prefix,from,rate", table.Settings{}).Load(bundle); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
