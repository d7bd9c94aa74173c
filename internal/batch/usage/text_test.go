package usage

import (
	"testing"

	"github.com/weir/weir/internal/record/packed"
)

func FuzzATextIsReadBackAfterAnyOther(f *testing.F) {
	f.Add("447700900123", "447700900124")
	f.Add("447700900123", "547700900123")
	f.Add("1774483200.10000", "1774483200.10000")
	f.Add("0123456789abcdefX", "0123456789abcdefY")
	f.Add("short", "")
	f.Fuzz(func(t *testing.T, last, text string) {
		in := packed.NewReader(appendText(nil, text, last))
		if read, isNew := ReadText(&in, []byte(last)); string(read) != text || isNew != (text != last) || in.Err() != nil || in.More() {
			t.Fatalf("%q after %q is read as %q, %v, %v", text, last, read, isNew, in.Err())
		}
	})
}

func TestACellThatSharesMoreThanThereIsIsDamaged(t *testing.T) {
	var cell packed.Writer
	cell.Int(-20)
	in := packed.NewReader(cell)
	if ReadText(&in, []byte("12345678")); in.Err() == nil {
		t.Error("it is read")
	}
}
