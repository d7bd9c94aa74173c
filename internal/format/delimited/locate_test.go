package delimited

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestLocateFindsEachPosition(t *testing.T) {
	// The other bytes differ from a comma by the bits that could carry within a word.
	letter := rapid.SampledFrom([]byte{',', ',' + 1, ',' - 1, ',' | 0x80, 0, 0xFF})
	rapid.Check(t, func(t *rapid.T) {
		whole := rapid.SliceOfN(letter, 200, 200).Draw(t, "text")
		var want []int32
		for size, c := range whole {
			if got := locate(nil, string(whole[:size]), ','); !slices.Equal(got, want) {
				t.Fatalf("in %q: got %v, want %v", whole[:size], got, want)
			}
			if c == ',' {
				want = append(want, int32(size))
			}
		}
	})
}
