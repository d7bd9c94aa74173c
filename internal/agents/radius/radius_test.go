package radius

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"net/netip"
	"strings"
	"testing"
	"time"

	"layeh.com/radius"
	"layeh.com/radius/rfc2865"
	"layeh.com/radius/rfc2866"

	"github.com/weir/weir/internal/record/resend"
)

var (
	secret  = []byte("secret")
	sender  = netip.MustParseAddr("::ffff:192.0.2.9")
	arrival = time.Date(2026, 3, 27, 9, 0, 10, 5e8, time.UTC)
)

func TestWhatIsAbsentOrMalformedIsNoCounter(t *testing.T) {
	request := radius.New(radius.CodeAccountingRequest, secret)
	request.Add(rfc2866.AcctStatusType_Type, radius.NewInteger(15))
	request.Add(rfc2866.AcctDelayTime_Type, radius.NewInteger(7))
	request.Add(rfc2866.AcctInputOctets_Type, []byte{1, 2})
	request.Add(rfc2865.VendorSpecific_Type, []byte{0, 0, 0, 9, 1})
	const want = `{"weir_id":"b3b3bebba2625c27cbdfa974a11e70d3","status":"15","nas":"192.0.2.9","time":"2026-03-27T09:00:03Z","attributes":{"26.9":"01","41":"00000007","42":"0102"}}` + "\n"
	if got, err := lineOf(request, sender, arrival, nil); err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestOnlyWhatChangesInAResendLeavesTheIdentityAlone(t *testing.T) {
	identify := func(kind radius.Type, value uint32) resend.Identity {
		request := radius.New(radius.CodeAccountingRequest, secret)
		request.Add(rfc2866.AcctSessionID_Type, []byte("s1"))
		request.Add(kind, radius.NewInteger(value))
		text, err := lineOf(request, sender, arrival.Add(time.Duration(value)*time.Hour), nil)
		if err != nil {
			t.Fatal(err)
		}
		return resend.Read(string(text))
	}
	for kind := range radius.Type(256) {
		if same, want := identify(kind, 1) == identify(kind, 2), kind == 33 || kind == 41 || kind == 80; same != want {
			t.Errorf("two values of attribute %d have one identity: %v", kind, same)
		}
	}
}

func TestOnlyAuthenticAccountingRequestsAreTaken(t *testing.T) {
	for code, taken := range map[radius.Code]bool{radius.CodeAccountingRequest: true, radius.CodeAccessRequest: false, radius.CodeCoARequest: false} {
		datagram, err := radius.New(code, secret).Encode()
		if err != nil {
			t.Fatal(err)
		}
		if _, err := parseRequest(append(datagram, 0, 0), secret); (err == nil) != taken {
			t.Errorf("%s with padding: %v", code, err)
		}
		if _, err := parseRequest(datagram, []byte("other")); err == nil {
			t.Errorf("%s was taken under another secret", code)
		}
	}
}

func FuzzARequestIsOneLineThatKeepsItsUser(f *testing.F) {
	f.Add([]byte("\x01\x04\xa5\xa5\x1a\x09\x00\x00\x00\x09\x01\x03a"))
	f.Add([]byte("\x01\x0ahex:a5a5\x01\x03\n"))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		if _, err := parseRequest(encoded, secret); err == nil {
			t.Fatal("a datagram that nobody has signed was taken")
		}
		attributes, err := radius.ParseAttributes(encoded)
		if err != nil {
			return
		}
		text, err := lineOf(&radius.Packet{Attributes: attributes}, sender, arrival, nil)
		var read line
		if err != nil || bytes.Count(text, []byte("\n")) != 1 || json.Unmarshal(text, &read) != nil {
			t.Fatalf("got %q, %v", text, err)
		}
		if user, has := attributes.Lookup(rfc2865.UserName_Type); has {
			got := []byte(*read.User)
			if digits, inHex := strings.CutPrefix(*read.User, hexPrefix); inHex {
				got, _ = hex.DecodeString(digits)
			}
			if !bytes.Equal(got, user) {
				t.Fatalf("the user %q became %q", user, *read.User)
			}
		}
	})
}
