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
	piece := rapid.SampledFrom([]string{`"`, `""`, `","`, `"a""b",`, `"c,",`, ",", ",", " ", "\r", "a", "0123456789"})
	rapid.Check(t, func(t *rapid.T) {
		end, separator := strings.Join(rapid.SliceOfN(piece, 0, 8).Draw(t, "end"), ""), rapid.SampledFrom([]byte(", \t\x00")).Draw(t, "separator")
		for shift := range 2*blockSize + 2 { // each sign comes to lie at each place in a block
			text := strings.Repeat("x", shift)
			for _, row := range []string{end, text + "," + end, `"` + text + `",` + end, `"` + text + end, "\"\n" + text + end} {
				checkMeasure(t, strings.ReplaceAll(row, ",", string(separator)), separator)
			}
		}
	})
}

func FuzzMeasure(f *testing.F) {
	f.Add(`a,"b ""c""",,"",`+strings.Repeat("\"d,\ne\",", 20), byte(','))
	f.Fuzz(func(t *testing.T, row string, separator byte) {
		parts := strings.Split(row, `"`)
		for i := 0; i < len(parts); i += 2 { // outside quotes, a line feed would have ended the row
			parts[i] = strings.ReplaceAll(parts[i], "\n", "")
		}
		if canSeparate(rune(separator)) {
			checkMeasure(t, strings.Join(parts, `"`), separator)
		}
	})
}

func checkMeasure(t interface{ Fatalf(string, ...any) }, row string, separator byte) {
	measuring := &splitter{separator: separator}
	got, gotErr := measuring.split(row)
	want, wantErr := (&splitter{separator: separator}).cutAll(row)
	if !slices.Equal(got, want) || (gotErr == nil) != (wantErr == nil) {
		t.Fatalf("in %q: got %q, %v; want %q, %v", row, got, gotErr, want, wantErr)
	}
	if wantErr == nil && !strings.ContainsAny(row, " \t\r") && measuring.measure(row) == nil {
		t.Fatalf("%q is a usual row, but was not measured", row)
	}
}

func TestSignsAreTheSameOnEveryProcessor(t *testing.T) {
	letter := rapid.SampledFrom([]byte{';', ';' + 1, ';' | 0x80, '"', '"' - 1, '\r', '\r' | 0x80, 0, 0xFF})
	rapid.Check(t, func(t *rapid.T) {
		whole := string(rapid.SliceOfN(letter, 3*blockSize, 3*blockSize).Draw(t, "text"))
		if rapid.Bool().Draw(t, "one return") {
			whole = strings.Replace(whole, "\r", "x", strings.Count(whole, "\r")-1)
		}
		for size := blockSize; size <= len(whole); size++ {
			text, want := whole[:size], [3]signs{}
			for i := range size {
				switch text[i] {
				case ';':
					want[i/blockSize].separators |= 1 << (i % blockSize)
				case '"':
					want[i/blockSize].quotes |= 1 << (i % blockSize)
				}
			}
			for _, find := range []func([]signs, string, byte) bool{findSigns, findSignsByWords} {
				var got [3]signs
				if hasReturn := find(got[:], text, ';'); got != want || hasReturn != strings.Contains(text, "\r") {
					t.Fatalf("in %q: got %x and %v, want %x", text, got, hasReturn, want)
				}
			}
		}
	})
}
