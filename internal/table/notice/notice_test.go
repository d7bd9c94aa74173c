package notice_test

import (
	"bytes"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/table/notice"
)

func TestANameSaysWhatANoticeIs(t *testing.T) {
	naming := formattest.Must(notice.NewNaming(
		[]string{"*a-z*{date}*", "Full {day} {month} {year}.*"},
		[]string{"update_{date}_{number}.csv", "*update*{date}*"}))
	for name, want := range map[string]string{
		"Acme A-Z 2026-03-01.xlsx":          "true 2026-03-01 0",
		"a-z_20260301 (1).CSV":              "true 2026-03-01 0",
		"FULL 01 March 2026.csv":            "true 2026-03-01 0",
		"full 01 03 2026.csv":               "true 2026-03-01 0",
		"update_2026.03.05.csv":             "false 2026-03-05 0",
		"update_2026-03-05_12.csv":          "false 2026-03-05 12",
		"prices.csv":                        "the name fits neither full (*a-z*{date}*, Full …) nor partial (…",
		"update_120260305.csv":              "the name fits neither…",
		"a-z update 2026-03-01.csv":         "the name fits both full (…) and partial (…",
		"a-z 2026-02-30.csv":                "the name gives the date 2026-02-30, which no calendar has…",
		"a-z 2026-03-01 for 2026-03-08.csv": "the name fits *a-z*{date}* in two ways…",
	} {
		label, err := naming.Read(name)
		got := fmt.Sprint(label.Full, " ", label.Day.Format(time.DateOnly), " ", label.Number)
		if err != nil {
			got = err.Error()
		}
		if !formattest.Matches(got, want) {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestAPatternNeedsOneWholeDate(t *testing.T) {
	for pattern, want := range map[string]string{
		"az*":              "needs the notice's date once…",
		"az{year}{month}*": "needs the notice's date once…",
		"{date}-{date}":    "needs the notice's date once…",
		"az{yyyy}":         "has {yyyy}, which is none of…",
	} {
		_, err := notice.NewNaming([]string{pattern}, nil)
		if !formattest.Matches(fmt.Sprint(err), "full.0: the pattern … "+want) {
			t.Errorf("%s: got %v, want %s", pattern, err, want)
		}
	}
}

func TestOnlyWhatProgramsLeaveIsStray(t *testing.T) {
	for name, want := range map[string]bool{
		".DS_Store": true, "~$az.xlsx": true, ".~lock.az.csv#": true, "#az.csv#": true, "az.csv~": true, "az.csv.PART": true, "Thumbs.db": true,
		"az.csv": false, "#12 update.csv": false, "az.partial": false, "notes.txt": false,
	} {
		if notice.IsStray(name) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}

func TestTheBytesOfABundleNeverChange(t *testing.T) {
	got := notice.Bundle([]notice.File{{Name: "é\n.csv", Content: []byte("b")}, {Name: "a.csv", Content: []byte("44,1\n")}})
	if want := "weir notices 1\n5 \"a.csv\"\n44,1\n1 \"\\u00e9\\n.csv\"\nb"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzBundle(f *testing.F) {
	f.Add("a\xff.csv", []byte("weir notices 1\n2 \"a\"\nb"))
	f.Fuzz(func(t *testing.T, name string, content []byte) {
		_, _ = notice.Unbundle(content) // it must only not panic
		files, err := notice.Unbundle(notice.Bundle([]notice.File{{Name: name, Content: content}}))
		if err != nil || len(files) != 1 || files[0].Name != name || !bytes.Equal(files[0].Content, content) {
			t.Errorf("got %q, %v", files, err)
		}
	})
}

func FuzzNaming(f *testing.F) {
	f.Add("*az*{date}*{number}*", "az 2026-03-01 v2.csv")
	f.Add("{day}{month}{year}", "01ſep2026")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		asFull, err := notice.NewNaming([]string{pattern}, nil)
		if err != nil {
			return
		}
		full, fullErr := asFull.Read(name)
		partial, partialErr := formattest.Must(notice.NewNaming(nil, []string{pattern})).Read(name)
		partial.Full = true
		if (fullErr == nil) != (partialErr == nil) || fullErr == nil && !reflect.DeepEqual(full, partial) {
			t.Errorf("as full: %v, %v; as partial: %v, %v", full, fullErr, partial, partialErr)
		}
	})
}
