package pickup

import (
	"testing"

	"github.com/weir/weir/internal/batch"
)

func TestTheSenderDayAndNumberInAName(t *testing.T) {
	// The label is that of the number after the file's own.
	for _, c := range []struct{ pattern, name, label, doubt string }{
		{`_(\d+)`, "lon_001.csv", "lon_002.csv", ""},
		{`_(\d+)`, "lon_001.csv.gz", "lon_002.csv", ""},
		{`_(\d+)`, "lon_001.zip::/a_7.csv", "lon_002.zip", ""},
		{`_(\d+)`, "sw01_000101.csv", "sw01_000102.csv", ""},
		{`_(\d+)`, "lon_20260301_001.csv", "lon_20260301_002.csv", ""},
		{`_(\d+)`, "lon_20260301_0001.csv", "lon_20260301_0002.csv", ""},
		{`_(\d+)`, "lon_20260301_000001.csv", "lon_20260301_000002.csv", ""},
		{`_(\d+)`, "lon_2026-03-01_001.csv", "lon_2026-03-01_002.csv", ""},
		{`_(\d+)`, "lon_2026_03_01_001.csv", "lon_2026_03_01_002.csv", ""},
		{`_(\d+)`, "lon_260301_001.csv", "lon_260301_002.csv", ""},
		{`_(\d+)`, "lon_260301_0001.csv", "lon_260301_0002.csv", ""},
		{`_(\d+)`, "lon_20260301120000_001.csv", "lon_20260301*_002.csv", ""},
		{`_(\d+)`, "lon_20260301_120000_0001.csv", "lon_20260301*_0002.csv", ""},
		{`_(\d+)`, "lon_001_20260301T120000Z.csv", "lon_002_20260301*.csv", ""},
		{`_(\d+)`, "lon_001_2026-03-01T12:00:00.123Z.csv", "lon_002_2026-03-01*.csv", ""},
		{`_(\d+)`, "lon_1774626439_001.csv", "lon_*_002.csv", ""},
		{`_(\d+)`, "lon_31032026_001.csv", "lon_31032026_002.csv", ""},
		{`_(\d+)`, "lon_31032026_0001.csv", "lon_31032026_0002.csv", ""},
		{`_(\d+)`, "lon_03-31-2026_1215_00001.csv", "lon_03-31-2026*_00002.csv", ""},
		{`_(\d+)`, "lon_01.03.26_001.csv", "lon_01.03.26_002.csv", ""},
		{`_(\d+)`, "lon_120326_x_20260301_001.csv", "lon_*_x_20260301_002.csv", ""},
		{`_(\d+)`, "lon_001_20260301_1200.csv", "lon_002_20260301*.csv", "several"},
		{`_(\d+)`, "a_20261101_0001_120000.csv", "a_20261101_0002_*.csv", ""},
		{`_(\d+)`, "a_20261101_0060_121500.csv", "a_20261101_0061_*.csv", ""},
		{`_(\d+)`, "a_20261101_0100_000000.csv", "a_20261101_0101_*.csv", ""},
		{`_(\d+)`, "a_20261101_120000_0001.csv", "a_20261101*_0002.csv", ""},
		{`_(\d+)`, "a_20261101_0001_000003.csv", "a_20261101_0002_*.csv", "several"},
		{`_(\d+)`, "a_20261101_1200_0001.csv", "a_20261101*_0002.csv", ""},
		{`_(\d+)`, "a_20261101_0001_1200.csv", "a_20261101*_1201.csv", "several"},
		{`_(\d+)`, "a_20261101_000001_120000.csv", "a_20261101*_120001.csv", "several"},
		{`_(\d+)`, "a_20261101_121500.csv", "a_20261101_121501.csv", "time"},
		{`_(\d+)`, "a_Nov30_001.csv", "a_*_002.csv", ""},
		{`_(\d+)`, "a_30-NOV-2026_001.csv", "a_2026-11-30_002.csv", ""},
		{`_(\d+)`, "a_30Nov26_01.csv", "a_2026-11-30_02.csv", ""},
		{`_(\d+)`, "a_2026-Nov-30_001.csv", "a_2026-11-30_002.csv", ""},
		{`_(\d+)`, "a_December_2026_001.csv", "a_*_002.csv", ""},
		{`_(\d+)`, "a_202612_001.csv", "a_*_002.csv", ""},
		{`_(\d+)`, "a_202611.csv", "a_202612.csv", ""},
		{`_(\d+)`, "mar_01.csv", "mar_02.csv", ""},
		{`_(\d+)`, "omar12_001.csv", "omar12_002.csv", ""},
		{`_(\d+)`, "sw_01_0005.csv", "sw_01_0006.csv", "several"},
		{`_(\d+)`, "cdr_20260331.csv", "cdr_20260401.csv", ""},
		{`_(\d+)`, "cdr_20260331120000.csv", "", "date"},
		{`_(\d+)`, "readme.txt", "", "no match"},
		{`_(\d+)`, "a_12345678901234567890.csv", "", "no number"},
		{`(\d+)\.csv`, "lon/2026/03/01/007.csv", "lon/2026/03/01/008.csv", ""},
		{`(\d+)\.csv`, "lon/2026/3/1/23/007.csv", "lon/2026/03/01/008.csv", ""},
		{`(\d+)\.csv`, "2026/Dec/31/007.csv", "2026/12/31/008.csv", ""},
		{`(\d+)\.csv`, "year=2026/month=12/day=31/007.csv", "2026/12/31/008.csv", ""},
		{`(\d+)\.csv`, "lon/2026/12/007.csv", "lon/*/008.csv", ""},
		{`_(\d+)`, "a_3ov01.csv", "a_4ov01.csv", ""},
		{`(\d{4})\.csv`, "CDR202603010001.csv", "CDR202603010002.csv", ""},
		{`_(?P<number>\d+)`, "cdr_20260331.csv", "cdr_20260332.csv", ""},
		{`^(?P<sender>[a-z]+)_\w+_(\d+)`, "lon_f3a9_001.csv", "lon:002", ""},
		{`^(?P<sender>)(?P<number>\d+)`, "001_f3a9.csv", "002", ""},
		{`_(?P<day>\d{8})_(?P<number>\d+)`, "lon_20260301_0001.csv", "lon_20260301_0002.csv", ""},
		{`_(?P<day>\d{8})_\d+_(?P<number>\d+)`, "lon_20260301_1200_0001.csv", "lon_20260301*_0002.csv", ""},
		{`_(?P<day>\d{8})\d\d_(?P<number>\d+)`, "lon_2026030112_0001.csv", "lon_20260301*_0002.csv", ""},
		{`_(?P<day>\d+)_(?P<number>\d+)`, "lon_31032026_0001.csv", "lon_31032026_0002.csv", ""},
		{`_(?P<day>\d+)_(?P<number>\d+)`, "lon_31132026_0001.csv", "", "no day"},
	} {
		numbering, err := newFileNumbers(c.pattern, 0, Folder{Collector: "disk", Name: "/in"})
		if err != nil {
			t.Fatal(err)
		}
		sightings, doubt := numbering.Sightings(&batch.Audit{Kind: batch.KindSources, Collector: "disk", Source: "/in/" + c.name})
		label := ""
		for _, s := range sightings {
			label = numbering.Label(s.Sender, s.Day, s.Seen[0].Lo+1, s.Seen[0].Lo+1, s.Digits)[len("/in/"):]
		}
		if label != c.label || doubt.Kind != c.doubt {
			t.Errorf("%s by %s: got %q and the doubt %q, want %q and %q", c.name, c.pattern, label, doubt.Kind, c.label, c.doubt)
		}
	}
}
