package usage

import (
	"math"
	"testing"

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
	f.Fuzz(func(t *testing.T, last, text string) {
		in := packed.NewReader(appendText(nil, text, last))
		if read, isNew := ReadText(&in, []byte(last)); string(read) != text || isNew != (text != last) || in.Err() != nil || in.More() {
			t.Fatalf("%q after %q is read as %q, %v, %v", text, last, read, isNew, in.Err())
		}
	})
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
