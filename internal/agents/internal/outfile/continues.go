package outfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/pkg/agent"
)

// maxAfterDigits is what the numbers of Redis's scripts hold exactly.
const maxAfterDigits = 15

// checkContinues refuses the names that a template cannot give, since their sequences would start at 1 all the same.
func checkContinues(t Template, template string, names []string) (err error) {
	if len(names) == 0 {
		return nil
	}
	pattern, numbers := "^", 0
	for _, piece := range placeholder.FindAllString(template, -1) {
		switch name := strings.Trim(piece, "{}"); {
		case name == piece:
			pattern += regexp.QuoteMeta(piece)
		case name == "seq":
			pattern += fmt.Sprintf(`(\d{6,%d})`, maxAfterDigits)
			numbers++
		case strings.HasPrefix(name, "seq:"):
			pattern += fmt.Sprintf(`(0{%d}\d{%d})`, max(t.digits-maxAfterDigits, 0), min(t.digits, maxAfterDigits))
			numbers++
		case slices.Contains(t.fields, name):
			pattern += ".+"
		default:
			return agent.Mistakef("continues", "with %s in name, a file cannot be known for the next of another; use only fields, fixed text and {seq}", piece)
		}
	}
	if numbers != 1 {
		return agent.Mistakef("continues", "name must have {seq} once")
	}
	fits := regexp.MustCompile(pattern + `(\.gz)?$`)
	listed := map[string]string{}
	for i, name := range names {
		setting, at := fmt.Sprint("continues.", i), fits.FindStringSubmatchIndex(name)
		if at == nil {
			err = errors.Join(err, agent.Mistakef(setting, "%s is no name that %s gives", name, template))
			continue
		}
		sequence := name[:at[2]] + "/" + name[at[3]:]
		if other, isListed := listed[sequence]; isListed {
			err = errors.Join(err, agent.Mistakef(setting, "%s and %s are of one sequence; list only its last file", other, name))
		}
		listed[sequence] = name
	}
	return err
}

// lastOf returns the highest number that a file of d's sequence has among some names, or 0.
func (d Description) lastOf(names []string) (last int64) {
	for _, name := range names {
		digits, starts := strings.CutPrefix(name, d.Name[0])
		digits = strings.TrimSuffix(strings.TrimSuffix(digits, ".gz"), strings.TrimSuffix(d.Name[1], ".gz"))
		number, err := strconv.ParseInt(digits, 10, 64)
		if starts && err == nil && strings.TrimSuffix(d.FinalName(number), ".gz") == strings.TrimSuffix(name, ".gz") {
			last = max(last, number)
		}
	}
	return last
}
