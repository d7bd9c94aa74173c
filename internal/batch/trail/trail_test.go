package trail

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

func pagesOf(notes ...Note) []Page {
	var w Writer
	for _, n := range notes {
		w.Add(n.Kind, n.Agent, &n.Origin, n.Nth, n.Detail)
	}
	w.EndPage()
	return w.Full
}

func read(pages []Page) (notes []Note, _ error) {
	for _, page := range pages {
		for note, err := range Notes(page.Notes) {
			notes = append(notes, note)
			if err != nil {
				return nil, err
			}
		}
	}
	return notes, nil
}

func TestNotesComeBackAsTheyWereAdded(t *testing.T) {
	names := rapid.SampledFrom([]string{"", "a", "b\xff"})
	note := rapid.Custom(func(t *rapid.T) Note {
		return Note{
			Kind: Kind(rapid.IntRange(0, int(Judged(agent.KeyTooOld))).Draw(t, "kind")), Agent: names.Draw(t, "agent"),
			Origin: udr.Origin{Source: names.Draw(t, "source"), Line: rapid.Int64().Draw(t, "line"), Offset: rapid.Int64().Draw(t, "offset"), TraceKey: rapid.Uint64().Draw(t, "key")},
			Nth:    rapid.IntRange(0, 1000).Draw(t, "nth"), Detail: names.Draw(t, "detail"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		notes := rapid.SliceOfN(note, 1, 50).Draw(t, "notes")
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(notes)-1), 0, 50).Draw(t, "echoed") {
			notes = append(notes, Note{Kind: notes[i].Kind, Agent: "a", Origin: notes[i].Origin})
		}
		if got, err := read(pagesOf(notes...)); err != nil || !reflect.DeepEqual(got, notes) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func TestEachPageStandsAloneAndItsFilterKnowsItsKeys(t *testing.T) {
	notes := make([]Note, 100_000)
	for i := range notes {
		notes[i] = Note{Agent: "write", Origin: udr.Origin{Source: "f", Line: int64(i), Offset: int64(i) * 270, TraceKey: Key(fmt.Sprint(i))}}
	}
	pages := pagesOf(notes...)
	if got, err := read(pages); len(pages) != 3 || !reflect.DeepEqual(got, notes) {
		t.Fatalf("%d pages: %v", len(pages), err)
	}
	own, _ := read(pages[:1])
	mistaken := 0
	for i, note := range notes {
		if held := pages[0].Filter.MayHold(note.Origin.TraceKey); i < len(own) && !held {
			t.Fatalf("the filter lacks key %d", i)
		} else if held && i >= len(own) {
			mistaken++
		}
	}
	if others := len(notes) - len(own); mistaken > others/40 {
		t.Errorf("the filter holds %d of %d other keys", mistaken, others)
	}
}

func TestAnEchoTakesTwoBytesAndNeverReachesIntoAnotherPage(t *testing.T) {
	var notes []Note
	for block := range int64(1000) {
		for _, n := range []Note{{Kind: Judged(agent.KeyNew), Agent: "dedupe", Detail: "four"}, {Agent: "write"}} {
			for i := 100 * block; i < 100*block+100; i++ {
				n.Origin = udr.Origin{Source: "f", Line: i, Offset: i * 270, TraceKey: Key(fmt.Sprint(i))}
				notes = append(notes, n)
			}
		}
	}
	pages, size := pagesOf(notes...), 0
	if got, err := read(pages); len(pages) < 3 || !reflect.DeepEqual(got, notes) {
		t.Fatalf("%d pages: %v", len(pages), err)
	}
	for i, page := range pages {
		own, _ := read([]Page{page})
		size += len(page.Notes)
		if slices.ContainsFunc(own, func(n Note) bool { return !page.Filter.MayHold(n.Origin.TraceKey) }) {
			t.Errorf("the filter of page %d lacks a key", i)
		}
	}
	if perRecord := size / (len(notes) / 2); perRecord > 20 { // the verdict takes 17
		t.Errorf("%d bytes a record", perRecord)
	}
}

func TestAnEchoGoesNoFurtherBackThanAReaderRemembers(t *testing.T) {
	first := Note{Origin: udr.Origin{Line: 7, TraceKey: 5}}
	for between := reach - 2; between <= reach+1; between++ {
		notes := append(append([]Note{first}, make([]Note, between)...), first)
		if got, err := read(pagesOf(notes...)); err != nil || !reflect.DeepEqual(got, notes) {
			t.Errorf("with %d notes between: %v", between, err)
		}
	}
}

func TestThePastKnowsARecordByItsKeyOrElseByItsPlace(t *testing.T) {
	lone := udr.Origin{Source: "a", Offset: 9}
	split := udr.Origin{Source: "a", Offset: 7}
	other := udr.Origin{Source: "b", Offset: 7}
	past := Past{}
	err := past.Add(pagesOf(
		Note{Judged(agent.KeySeen), "dedupe", lone, 0, "lone"}, Note{Judged(agent.KeyNew), "dedupe", split, 0, "air "}, Note{Judged(agent.KeySeen), "dedupe", split, 1, "toll"},
		Note{Kind: Rejected, Agent: "script", Origin: other}, Note{Kind: Filtered, Agent: "script", Origin: split},
	)[0].Notes)
	past.AddRefused("script", lone)
	past.Sort()
	script := past["script"]
	got := fmt.Sprint(err, script.SetAside(&split, 0), script.SetAside(&other, 0), script.SetAside(&other, 1), past["nobody"].InECS(&other),
		script.SetAside(&lone, 0), script.Refused(&lone), script.InECS(&lone))
	for _, asked := range []Note{{Origin: split, Detail: "toll"}, {Origin: split, Nth: 2, Detail: "air "}, {Origin: split, Detail: "fee "}, {Origin: lone, Detail: "anew"}, {Origin: other, Detail: "air "}} {
		verdict, match := past["dedupe"].Verdict(&asked.Origin, asked.Nth, KeyStart([]byte(asked.Detail)))
		got += fmt.Sprint(" ", verdict, "/", match)
	}
	if got != "<nil> false true false false false true true 1/2 0/2 0/0 1/1 0/0" {
		t.Error(got)
	}
}

func FuzzNotes(f *testing.F) {
	f.Add(pagesOf(Note{Aggregated, "sum", udr.Origin{Source: "f", Line: 1, TraceKey: 5}, 2, "key"})[0].Notes)
	f.Fuzz(func(t *testing.T, page []byte) {
		Filter(page).MayHold(Key(string(page)))
		notes, err := read([]Page{{Notes: page}})
		if again, _ := read(pagesOf(notes...)); err == nil && len(again) != len(notes) {
			t.Errorf("%d notes came back as %d", len(notes), len(again))
		}
	})
}

func TestTheStoredFormStaysAsItIs(t *testing.T) {
	origin := udr.Origin{Source: "f", Line: 2, Offset: 3, TraceKey: Key("a")}
	page := pagesOf(Note{Judged(agent.KeySeen), "d", origin, 1, "k"}, Note{Kind: Rolled, Agent: "d", Origin: udr.Origin{Source: "f"}}, Note{Kind: Duplicate, Agent: "d", Origin: origin})[0]
	if got := fmt.Sprintf("%x %x", []byte(page.Filter), page.Notes); got != "000000c030000001 fa026402661f4e961eb632c6e6060402026b0805034f00" {
		t.Error(got)
	}
}
