package standin

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/pkg/udr"
)

const number = "447700900123"

func TestWhatIsNoIdentifierIsRefusedWithoutBeingQuoted(t *testing.T) {
	for _, value := range []string{"44770", "+44770", "bob", "0.1800", "-123456", "20260301", "2026-03-01T10:00:00Z", "10:00:00", "01/03/2026", "1h30m", "a,b,c,d", "two\nlines"} {
		if _, err := Identifier(value); err == nil || strings.Contains(err.Error(), value) {
			t.Errorf("%q: %v", value, err)
		}
	}
	for value, want := range map[string]string{" +" + number: number, "1774603841.2": "1774603841.2", "alice": "alice", "10.1.2.3": "10.1.2.3"} {
		if got, err := Identifier(value); got != want {
			t.Errorf("%q is %q: %v", value, got, err)
		}
	}
}

func TestOnlyWholeIdentifiersAreReplaced(t *testing.T) {
	for _, c := range []struct{ value, text, want string }{
		{number, "#,+#,tel#;SIP/#-01 #.", "@,+@,tel@;SIP/@-01 @."},
		{number, "#4 1# 20# %2# %44#", "#4 1# 20# %2# %44#"},
		{number, "#.3gp #.20260331.wav 20260331.# Call%20#", "@.3gp @.20260331.wav 20260331.@ Call%20@"},
		{"1234567", "A# #b # #.5 0.#", "A# #b @ #.5 0.#"},
		{"bob@example.com", "<#> jim.# #.au #. to%3A#", "<@> jim.# #.au @. to%3A@"},
		{"10.1.2.3", "#:80 #4 1#", "@:80 #4 1#"},
	} {
		r := New(c.value, []byte("salt"))
		spell := strings.NewReplacer("#", c.value, "@", r.StandIn).Replace
		if got := r.Text(spell(c.text)); got != spell(c.want) || len(r.StandIn) != len(c.value) {
			t.Errorf("%s became %s", spell(c.text), got)
		}
	}
}

func TestTheStandInDependsOnTheSalt(t *testing.T) {
	first, again, other := New(number, []byte("a")), New(number, []byte("a")), New(number, []byte("b"))
	if first.StandIn != again.StandIn || first.StandIn == other.StandIn {
		t.Error(first.StandIn, again.StandIn, other.StandIn)
	}
}

func TestACopyIsTheSameWhereverItsReadsEnd(t *testing.T) {
	r := New(number, nil)
	text := strings.Repeat(number+",1"+number+","+number+".5,%20"+number+","+number+"4\n", 700) + number
	for _, from := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
		var copied strings.Builder
		if found, err := r.Copy(&copied, from); err != nil || found != (Found{AsText: true}) || copied.String() != r.Text(text) {
			t.Errorf("found %+v: %v", found, err)
		}
	}
}

func TestACopyBlanksPackedDigitsAndPassesOnAFailure(t *testing.T) {
	var copied bytes.Buffer
	from := io.MultiReader(strings.NewReader("\x91\x44\x77\x00\x09\x10\x32\x05"), iotest.ErrReader(io.ErrUnexpectedEOF))
	found, err := New(number, nil).Copy(&copied, iotest.OneByteReader(from))
	if !errors.Is(err, io.ErrUnexpectedEOF) || found != (Found{Packed: true}) || copied.String() != "\x91\x00\x00\x00\x00\x00\x00\x05" {
		t.Errorf("found %+v in %x: %v", found, copied.Bytes(), err)
	}
}

func TestJSONChangesOnlyWhereItMay(t *testing.T) {
	r := New(number, nil)
	document := func(message, inner string) string {
		blob := base64.StdEncoding.EncodeToString([]byte(`{"message":"` + inner + `"}`))
		return `{"z": 1.50, "message" : "to ` + message + `", "sums":{"message":"` + number + `"},"n":` + number + `,"state":"` + blob + `"}`
	}
	may := func(path []string) bool { return slices.Contains(path, "message") }
	if got, isLeft, err := r.JSON([]byte(document(number, number)), may); string(got) != document(r.StandIn, r.StandIn) || isLeft || err != nil {
		t.Errorf("%s, left %v: %v", got, isLeft, err)
	}
	named := `{"agent":["` + number + `"]}`
	if got, isLeft, err := r.JSON([]byte(named), may); string(got) != named || !isLeft || err != nil {
		t.Errorf("%s, left %v: %v", got, isLeft, err)
	}
}

func TestARecordGetsAStandInOfItsFieldsKindWhichASetKnows(t *testing.T) {
	for _, c := range []struct {
		value string
		of    *udr.Type
		held  udr.Value
	}{
		{number, udr.IntType, udr.IntValue(447700900123)},
		{number, udr.ListType(udr.StringType), udr.ListValue([]udr.Value{udr.StringValue("see +" + number)})},
		{"10.1.2.3", udr.IPType, udr.IPValue(netip.MustParseAddr("10.1.2.3"))},
	} {
		call, _ := udr.RecordType("Call", udr.Field{Name: "charge", Type: udr.IntType}, udr.Field{Name: "who", Type: c.of})
		was := udr.New(call)
		was.Put(0, udr.IntValue(447700900123))
		was.Put(1, c.held)
		r := New(c.value, nil)
		r.Identifying["who"] = true
		encoded, err := r.Encoded(codec.Append(nil, was))
		now, decodeErr := new(codec.Decoder).Decode(encoded)
		if err := errors.Join(err, decodeErr); err != nil {
			t.Fatal(err)
		}
		set := NewSet([]string{"eOTHER", r.StandIn})
		if !now.At(0).Equal(was.At(0)) || now.At(1).Equal(c.held) || set.FieldOf(now) != "who" || set.FieldOf(was) != "" {
			t.Errorf("%s became %s", was, now)
		}
	}
}

func TestAnIntIsReplacedOnlyWhereItIdentifiesSomeone(t *testing.T) {
	r := New("100200", nil)
	r.Identifying = map[string]bool{"sim": true, "party": true}
	r.Amounts["charge"] = true
	for path, isReplaced := range map[string]bool{"sim": true, "left.sim": true, "party.imsi": true, "party.charge": false, "bytes": false} {
		if got := r.Number(path, 100200); (got != 100200) != isReplaced {
			t.Errorf("%s became %d", path, got)
		}
	}
	if want := map[string]int64{"charge": 1, "bytes": 1}; !maps.Equal(r.Spared, want) {
		t.Errorf("spared %v", r.Spared)
	}
}

func TestEscapesAndUTF16AreReplacedAtTheSameLength(t *testing.T) {
	name, digits := New("Zoë/Müller", nil), New(number, nil)
	check := func(r *Replacer, text, want string) {
		var copied strings.Builder
		if _, err := r.Copy(&copied, iotest.OneByteReader(strings.NewReader(text))); err != nil || copied.String() != want || r.Text(text) != want {
			t.Errorf("%q became %q: %v", text, copied.String(), err)
		}
	}
	for text, padding := range map[string]int{`Zo\u00eb/M\u00fcller`: 8, `Zo\u00EB\/M\u00FCller`: 9, `Zo\\u00eb/M\\u00fcller`: 10} {
		check(name, `"`+text+`" `+text+"s", `"`+name.StandIn+strings.Repeat("_", padding)+`" `+text+"s")
	}
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		others := ",1" + number + "," + number + "5,"
		check(digits, string(inUTF16(number+others+number, order)), string(inUTF16(digits.StandIn+others+digits.StandIn, order)))
		short := New("1234567", nil)
		check(short, string(inUTF16("1234567,1234567.5,", order)), string(inUTF16(short.StandIn+",1234567.5,", order)))
	}
}
