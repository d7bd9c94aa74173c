package sequence

import (
	"strings"
	"testing"
)

func TestNumbersThatAreDatesMissOnlyDates(t *testing.T) {
	for files, want := range map[string]string{
		"30122026 31122026 01012027":  "",
		"12302026 12312026 01022027":  "1012027-1012027",
		"01032026 02032026 05032026":  "3032026-4032026",
		"260330 260331 260401":        "",
		"260227 260302":               "260228-260301",
		"301226 311226 020127 311226": "10127-10127",
		"112026 122026 022027":        "12027-12027",
		"010120 010121 010123":        "10122-10122",
		"000131 000201":               "132-200",
		"260330 260331 260401 260450": "260332-260400 260402-260449",
	} {
		k := newKeeper(Counter{MayBeDates: true})
		for _, text := range strings.Fields(files) {
			k.addFile(0, text)
			k.review(t)
		}
		if got := k.String(); got != want {
			t.Errorf("%s: got %q, want %q", files, got, want)
		}
	}
}
