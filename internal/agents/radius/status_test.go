package radius

import (
	"bytes"
	"encoding/hex"
	"testing"

	"layeh.com/radius"
)

func TestAStatusServerMustBeSignedWithTheSecret(t *testing.T) {
	// The request to an accounting port in section 6.2 of RFC 5997.
	signed, _ := hex.DecodeString("0cb30026925f6b66dd5fed571fcb1db7ad3882605012e8d6eabda910875cd91fdade26367858")
	shared := []byte("xyzzy5461")
	if _, err := parseRequest(append(bytes.Clone(signed), 0, 0), shared); err != nil {
		t.Errorf("with padding: %v", err)
	}
	if _, err := parseRequest(signed, secret); err == nil {
		t.Error("it was taken under another secret")
	}
	for i := range signed {
		changed := bytes.Clone(signed)
		changed[i] ^= 1
		if _, err := parseRequest(changed, shared); err == nil {
			t.Errorf("it was taken with byte %d changed", i)
		}
	}
	unsigned, _ := radius.New(radius.CodeStatusServer, shared).Encode()
	if _, err := parseRequest(unsigned, shared); err == nil {
		t.Error("it was taken with no Message-Authenticator")
	}
}
