package usage

import (
	"math"
	"testing"

	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/internal/record/packed"
)

func FuzzATextIsReadBackAfterAnyOther(f *testing.F) {
	f.Add("447700900123", "447700900124")
	f.Add("447700900123", "547700900123")
	f.Add("1774483200.10000", "1774483200.10000")
	f.Add("0123456789abcdefX", "0123456789abcdefY")
	f.Add("short", "")
	f.Add("4477009001", "+44770090012")
	f.Add("", "*+,-./0123456789")
	f.Add("", "12345678901234567")
	f.Add("acct-0138", "acct-3999")
	f.Add("ab)12345678", "ab)12345679")
	f.Add("1234567:9", "1234567)9")
	f.Fuzz(func(t *testing.T, last, text string) { checkReadBack(t, last, text, text, last, text) })
}

// checkReadBack writes the texts after the first.
func checkReadBack(t *testing.T, texts ...string) {
	var rows column.Rows
	for row := 1; row < len(texts); row++ {
		rows = append(rows, int32(row))
	}
	in := packed.NewReader(appendTexts(nil, texts, rows, texts[0]))
	for _, row := range rows {
		last, text := texts[row-1], texts[row]
		if read, isNew := ReadText(&in, []byte(last)); string(read) != text || isNew != (text != last) {
			t.Fatalf("%q after %q is read as %q, %v", text, last, read, isNew)
		}
	}
	if in.Err() != nil || in.More() {
		t.Fatalf("the cells of %q end wrongly: %v", texts, in.Err())
	}
}

func TestATextOfAnyLengthIsReadBackWhereverItDiffers(t *testing.T) {
	const digits = "9876543210*+,-./0123456789987654321"
	for size := range len(digits) {
		for at := range size {
			for letter := range size + 1 {
				last := (digits[:letter] + ":" + digits[letter+1:])[:size]
				checkReadBack(t, "", last, last[:at]+"5"+last[at+1:], last, last[:at]+")"+last[at+1:], last[1:])
			}
		}
	}
}

func TestACellThatSharesMoreThanThereIsIsDamaged(t *testing.T) {
	for _, head := range []int64{rest - 9, rest - 20, restInDigits - 9, wholeInDigits - maxDigits - 1, math.MinInt64} {
		var cell packed.Writer
		cell.Int(head)
		in := packed.NewReader(append(cell, make([]byte, 9)...))
		if ReadText(&in, []byte("12345678")); in.More() || in.Err() == nil {
			t.Errorf("a cell that starts with %d is read", head)
		}
	}
}

func TestStoredCellsAreRead(t *testing.T) {
	in := packed.NewReader([]byte("\x12abcdefgh\x0dXY\x00\x4d\x87\x91\x01\x71\x98\xba\xdc"))
	var text []byte
	for _, want := range []string{"abcdefgh", "abcdefXY", "abcdefXY", "abcdef12", "+1234567"} {
		if text, _ = ReadText(&in, text); string(text) != want {
			t.Fatalf("got %q, want %q", text, want)
		}
	}
	if in.Err() != nil {
		t.Error(in.Err())
	}
}
