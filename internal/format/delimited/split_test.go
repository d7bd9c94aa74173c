package delimited

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestBareRowsAreCutAtEachSeparator(t *testing.T) {
	// The other bytes differ from a comma by the bits that could carry within a word.
	letter := rapid.SampledFrom([]byte{',', ',' + 1, ',' - 1, ',' | 0x80, 0, 0xFF})
	rapid.Check(t, func(t *rapid.T) {
		whole := rapid.SliceOfN(letter, 200, 200).Draw(t, "text")
		for size := range whole {
			row := string(whole[:size])
			if got, err := (&splitter{separator: ','}).split(row); err != nil || !slices.Equal(got, strings.Split(row, ",")) {
				t.Fatalf("in %q: got %q, %v", row, got, err)
			}
		}
	})
}

func TestMeasuredRowsHaveTheCellsThatCuttingFinds(t *testing.T) {
	piece := rapid.SampledFrom([]string{`"`, `""`, `","`, ",", ",", " ", "\r", "a", "0123456789"})
	rapid.Check(t, func(t *rapid.T) {
		row := strings.Join(rapid.SliceOfN(piece, 0, 8).Draw(t, "row"), "")
		got, gotErr := (&splitter{separator: ','}).split(row)
		want, wantErr := (&splitter{separator: ','}).cutAll(row)
		if !slices.Equal(got, want) || (gotErr == nil) != (wantErr == nil) {
			t.Fatalf("in %q: got %q, %v; want %q, %v", row, got, gotErr, want, wantErr)
		}
	})
}
