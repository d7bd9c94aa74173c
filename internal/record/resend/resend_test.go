package resend

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestPartsDoNotRunTogether(t *testing.T) {
	if KeyOf("ab", "c") == KeyOf("a", "bc") {
		t.Error("two sources and IDs have one key")
	}
}

func FuzzAStampIsReadBackAndLeavesTheObjectAsSound(f *testing.F) {
	for _, object := range []string{`}`, ` }`, `"a":1}`, `"weir_id":"zz"}`, `,}`, ``} {
		f.Add(object, false)
		f.Add(object, true)
	}
	f.Fuzz(func(t *testing.T, members string, chosen bool) {
		object, id := "{"+members, Identity{Key: KeyOf(members)}
		if chosen {
			id.Content = KeyOf(members, "")
		}
		Read(object)
		stamped := id.Append(nil, []byte(object))
		if Read(string(stamped)) != id || json.Valid(stamped) != json.Valid([]byte(object)) {
			t.Errorf("%s became %s", object, stamped)
		}
		if bare := string(AppendBare(nil, stamped)); bare != object && !strings.Contains(object, "\n") {
			t.Errorf("%s came back as %s", object, bare)
		}
	})
}
