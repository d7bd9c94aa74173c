package gaps

import (
	"testing"

	"github.com/weir/weir/internal/sequence"
)

func TestAFileThatIsSentAgainKeepsItsSender(t *testing.T) {
	n := numbers{track: &track{Series: map[string]*sequence.Series{"a_#.csv": {}, "z_#.zip": {}}}}
	for name, want := range map[string]string{
		"a_#.zip":            "a_#.csv",
		"a_#.csv.zip":        "a_#.csv",
		"a_#.CSV":            "a_#.csv",
		"A_#.CSV.GZ":         "a_#.csv",
		"a_# (1).csv":        "a_#.csv",
		"a_# - Copy (2).csv": "a_#.csv",
		"a_#_resend.zip":     "a_#.csv",
		"a_#.csv.resent":     "a_#.csv",
		"z_#.csv":            "z_#.zip",
		"a_#.xml":            "a_#.xml",
		"a_#_sms.csv":        "a_#_sms.csv",
		"b_#.zip":            "b_#.zip",
	} {
		if got := n.asFirstSent(sequence.Sighting{Sender: name}).Sender; got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestAStemKeepsAllThatTellsFilesApart(t *testing.T) {
	for name, want := range map[string]string{
		"in/A_resend.csv.gz": "in/a.csv", "in/a (1).csv": "in/a.csv", "in/cdr.A0001.csv": "in/cdr.a0001.csv", "in/cdr.lon": "in/cdr.lon",
	} {
		if got := Stem(name); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
