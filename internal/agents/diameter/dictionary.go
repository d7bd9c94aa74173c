package diameter

import (
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/pkg/agent"
)

// Definition is one AVP of a dictionary.
type Definition struct {
	Name   string `yaml:"name" required:"true" doc:"Its name, such as Acme-Plan, which gives the key acme_plan."`
	Vendor int64  `yaml:"vendor" doc:"Its Vendor-Id, if it has one."`
	Code   int64  `yaml:"code" required:"true" doc:"Its code."`
	Type   string `yaml:"type" required:"true" doc:"Its type, as RFC 6733 names it."`
}

// standardAVPs has a line of vendor, code, name and type for each AVP of RFC 6733, and for those
// that TS 32.299 defines or takes from other standards.
//
//go:embed avps.txt
var standardAVPs string

// entry says how an AVP is written in JSON. It has no format if it is grouped.
type entry struct {
	key    string
	format valueFormat
}

type dictionary map[avpID]entry

func newDictionary(own []Definition) dictionary {
	d := dictionary{}
	for line := range strings.Lines(standardAVPs) {
		words := strings.Fields(line)
		vendor, _ := strconv.ParseInt(words[0], 10, 64) // a test checks the lines
		code, _ := strconv.ParseInt(words[1], 10, 64)
		d.add(Definition{words[2], vendor, code, words[3]})
	}
	for _, definition := range own {
		d.add(definition)
	}
	return d
}

func (d dictionary) add(definition Definition) {
	d[avpID{uint32(definition.Vendor), uint32(definition.Code)}] = entry{keyOf(definition.Name), formats[definition.Type]}
}

// keyOf returns a name that a field can have.
func keyOf(name string) string {
	key := strings.ToLower(strings.ReplaceAll(name, "-", "_"))
	if rest, starts := strings.CutPrefix(key, "3gpp"); starts {
		return "tgpp" + rest
	}
	return key
}

func (d dictionary) find(id avpID) entry {
	if known, found := d[id]; found {
		return known
	}
	return entry{fmt.Sprintf("avp_%d_%d", id.vendor, id.code), appendHex}
}

func checkDefinitions(all []Definition) error {
	validKey := regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
	var mistakes []error
	for i, d := range all {
		setting := fmt.Sprint("avps.", i)
		_, isType := formats[d.Type]
		switch key := keyOf(d.Name); {
		case !validKey.MatchString(key) || key == timeKey || key == "weir_id":
			mistakes = append(mistakes, agent.Mistakef(setting+".name", "%q cannot name an AVP; write it as Acme-Plan", d.Name))
		case min(d.Vendor, d.Code) < 0 || max(d.Vendor, d.Code) > math.MaxUint32:
			mistakes = append(mistakes, agent.Mistakef(setting, "a vendor and a code run from 0 to %d", uint32(math.MaxUint32)))
		case !isType:
			mistakes = append(mistakes, agent.Mistakef(setting+".type", "unknown type %q%s", d.Type, suggest.Hint(d.Type, slices.Sorted(maps.Keys(formats)))))
		}
	}
	return errors.Join(mistakes...)
}
