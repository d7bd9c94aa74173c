package remote

import (
	"strings"
	"testing"

	"github.com/jlaffaye/ftp"
)

func TestTwoEndsOfAFolderAreWholeOnlyIfTheyAreInOrderAndMeet(t *testing.T) {
	of := func(names string) (l listing) {
		for name := range strings.SplitSeq(names, "") {
			l.entries = append(l.entries, &ftp.Entry{Name: name})
		}
		return l
	}
	for _, c := range []struct {
		first, last string
		want        bool
	}{
		{"abc", "edc", true},
		{"abc", "fed", false},
		{"abc", "abc", false}, // the server ignores the option
		{"cab", "bac", false}, // it has an order of its own
		{"", "", false},
	} {
		if got := meet(of(c.first), of(c.last)); got != c.want {
			t.Errorf("%q and %q: got %v", c.first, c.last, got)
		}
	}
}
