package radius

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"layeh.com/radius"
	"layeh.com/radius/rfc2865"

	"github.com/weir/weir/internal/record/resend"
	"github.com/weir/weir/pkg/agent"
)

const twoVendors = `VENDOR Acme 1
  # a comment that is indented
BEGIN-VENDOR Acme
ATTRIBUTE Old-Text 1 string
ATTRIBUTE Text 1 string secret
ATTRIBUTE Count 0x02 uint64
ATTRIBUTE Peer 3 combo-ip
ATTRIBUTE Since 4 date
ATTRIBUTE Offset 5 signed
ATTRIBUTE Rate 6 integer has_tag
ATTRIBUTE Key 7 string encrypt=2
ATTRIBUTE Group 8 tlv
BEGIN-TLV Group
ATTRIBUTE Part 1 byte
END-TLV Group
END-VENDOR Acme
VENDOR Wide 2 format=2,2
BEGIN-VENDOR Wide
ATTRIBUTE Wide-Port 300 short
END-VENDOR Wide
`

func readText(t testing.TB, text string) (vendors, error) {
	path := filepath.Join(t.TempDir(), "dictionary")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return readDictionaries([]agent.Path{agent.Path(path)})
}

// namesOf returns what dictionaries add to the line of a vendor's attribute, and checks that they change nothing else.
func namesOf(t *testing.T, known vendors, specific string) map[string][]string {
	request := &radius.Packet{}
	request.Add(rfc2865.VendorSpecific_Type, []byte(specific))
	var lines [2]line
	var identities [2]resend.Identity
	for i, with := range []vendors{nil, known} {
		text, err := lineOf(request, sender, arrival, with)
		if err != nil || json.Unmarshal(text, &lines[i]) != nil {
			t.Fatalf("got %q, %v", text, err)
		}
		identities[i] = resend.Read(string(text))
	}
	named := lines[1].Vendor
	lines[1].Vendor = nil
	if identities[0] != identities[1] || !reflect.DeepEqual(lines[0], lines[1]) {
		t.Fatalf("the dictionaries have changed %v, %v to %v, %v", lines[0], identities[0], lines[1], identities[1])
	}
	return named
}

func TestVendorsAttributesGetNamesAndKeepTheIdentity(t *testing.T) {
	known, err := readText(t, twoVendors)
	if err != nil {
		t.Fatal(err)
	}
	const acme = "\x00\x00\x00\x01"
	for specific, want := range map[string]map[string][]string{
		acme + "\x01\x05a,b\x01\x03\xa5":                  {"Text": {"a,b", "hex:a5"}},
		acme + "\x02\x0a\xff\xff\xff\xff\xff\xff\xff\xff": {"Count": {"18446744073709551615"}},
		acme + "\x02\x03\x01":                             {"Count": {"hex:01"}},
		acme + "\x03\x06\xc0\x00\x02\x01":                 {"Peer": {"192.0.2.1"}},
		acme + "\x04\x06\x00\x00\x00\x3c":                 {"Since": {"1970-01-01T00:01:00Z"}},
		acme + "\x05\x06\xff\xff\xff\xfe":                 {"Offset": {"-2"}},
		acme + "\x06\x06\x02\x00\x01\x00":                 {"Rate:2": {"256"}},
		acme + "\x07\x03k\x08\x05\x01\x03\x09":            {"Key": {"hex:6b"}, "Group": {"hex:010309"}},
		acme + "\x09\x03x\x01\x00":                        nil,
		"\x00\x00\x00\x02\x01\x2c\x00\x06\x07\x15":        {"Wide-Port": {"1813"}},
		"\x00\x00\x00\x03\x01\x03x":                       nil,
	} {
		if got := namesOf(t, known, specific); !reflect.DeepEqual(got, want) {
			t.Errorf("%x gives %v, not %v", specific, got, want)
		}
	}
}

func TestAMistakeInADictionaryHasItsLine(t *testing.T) {
	for text, want := range map[string]string{
		twoVendors + "ATTRIBUTE A 1 integr": `dictionary:21:1: unknown attribute type "integr"`,
		"\n$INCLUDE other":                  "dictionary:2:1: $INCLUDE is not followed; list other under dictionaries",
		"VENDOR A 1 format=1,9":             "format=1,9",
		"ATTRIBUTE A 1 string":              "declares no VENDOR",
	} {
		if _, err := readText(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("expected %q, but got %v", want, err)
		}
	}
}

func TestADictionaryMayHaveAnyLineEnds(t *testing.T) {
	want, _ := readText(t, twoVendors)
	for _, end := range []string{"\r\n", "\r"} {
		known, err := readText(t, strings.ReplaceAll(twoVendors, "\n", end))
		const specific = "\x00\x00\x00\x01\x01\x03a"
		if err != nil || !reflect.DeepEqual(namesOf(t, known, specific), namesOf(t, want, specific)) {
			t.Errorf("with %q: %v", end, err)
		}
	}
}

func FuzzNamesChangeNothingElseInALine(f *testing.F) {
	known, err := readText(f, twoVendors)
	if err != nil {
		f.Fatal(err)
	}
	f.Add("\x00\x00\x00\x01\x06\x03\x01")
	f.Add("\x00\x00\x00\x02\x01\x2c\xff\xff")
	f.Fuzz(func(t *testing.T, specific string) { namesOf(t, known, specific) })
}

func FuzzADictionaryIsRefusedOrOnlyAddsNames(f *testing.F) {
	f.Add(twoVendors, "\x00\x00\x00\x01\x06\x03\x01")
	f.Add("VENDOR A 1 format=2,0\nBEGIN-VENDOR A\nBEGIN-TLV x\nEND-TLV x\nATTRIBUTE B 0x1 uint8 has_tag\nEND-VENDOR A\n", "\x00\x00\x00\x01\x00\x01\x07")
	f.Fuzz(func(t *testing.T, text, specific string) {
		if known := (vendors{}); known.parse("dictionaries.0", "dictionary", text) == nil {
			namesOf(t, known, specific)
		}
	})
}
