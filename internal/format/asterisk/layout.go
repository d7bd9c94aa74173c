package asterisk

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/delimited"
	"github.com/weir/weir/pkg/udr"
)

// callType has the fields in the order in which cdr_csv writes them.
var callType = must(udr.RecordType("Asterisk",
	udr.Field{Name: "accountcode", Type: udr.StringType},
	udr.Field{Name: "src", Type: udr.StringType},
	udr.Field{Name: "dst", Type: udr.StringType},
	udr.Field{Name: "dcontext", Type: udr.StringType},
	udr.Field{Name: "clid", Type: udr.StringType},
	udr.Field{Name: "channel", Type: udr.StringType},
	udr.Field{Name: "dstchannel", Type: udr.StringType},
	udr.Field{Name: "lastapp", Type: udr.StringType},
	udr.Field{Name: "lastdata", Type: udr.StringType},
	udr.Field{Name: "start", Type: udr.TimeType},
	udr.Field{Name: "answer", Type: udr.TimeType, Optional: true},
	udr.Field{Name: "end", Type: udr.TimeType},
	udr.Field{Name: "duration", Type: udr.IntType},
	udr.Field{Name: "billsec", Type: udr.IntType},
	udr.Field{Name: "disposition", Type: udr.StringType},
	udr.Field{Name: "amaflags", Type: udr.StringType},
	udr.Field{Name: "uniqueid", Type: udr.StringType, Optional: true},
	udr.Field{Name: "userfield", Type: udr.StringType, Optional: true},
	udr.Field{Name: "peeraccount", Type: udr.StringType, Optional: true},
	udr.Field{Name: "linkedid", Type: udr.StringType, Optional: true},
	udr.Field{Name: "sequence", Type: udr.IntType, Optional: true},
))

// cdr_csv always writes 16 columns. Its settings loguniqueid, loguserfield and
// newcdrcolumns add one, one and three, in that order.
const (
	fewestColumns = 16
	mostColumns   = 21
)

// Positions in callType, and so among the columns of cdr_csv.
const (
	accountcodeField = 0
	srcField         = 1
	dstField         = 2
	dispositionField = 14
	amaflagsField    = 15
	uniqueidField    = 16
)

var (
	// layouts has, by the number of added columns, those that start with uniqueid
	// where there is a choice.
	layouts = [...]*delimited.Layout{
		standard(),
		standard("uniqueid"),
		standard("uniqueid", "userfield"),
		standard("peeraccount", "linkedid", "sequence"),
		standard("uniqueid", "peeraccount", "linkedid", "sequence"),
		standard("uniqueid", "userfield", "peeraccount", "linkedid", "sequence"),
	}
	userfieldAlone  = standard("userfield")
	userfieldAndNew = standard("userfield", "peeraccount", "linkedid", "sequence")
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func standard(added ...string) *delimited.Layout {
	names := slices.Concat(callType.FieldNames()[:fewestColumns], added)
	return keepingEmpty(must(delimited.Match(callType, names)))
}

// keepingEmpty leaves out uniqueid, since calls with an empty one would all be
// duplicates of each other.
func keepingEmpty(layout *delimited.Layout) *delimited.Layout {
	layout.KeepEmpty("userfield", "peeraccount", "linkedid")
	return layout
}

// standardLayout returns the layout in which cdr_csv wrote cells. It refuses cells
// that show signs of another order, even if their times and numbers fall into place.
func standardLayout(cells []string) (*delimited.Layout, error) {
	if len(cells) < fewestColumns || len(cells) > mostColumns {
		return nil, fmt.Errorf("expected %d to %d columns but found %d", fewestColumns, mostColumns, len(cells))
	}
	added := cells[fewestColumns:]
	switch {
	case isCallerID(cells[accountcodeField]):
		return nil, fmt.Errorf("accountcode: %s is a caller ID", format.Quote(cells[accountcodeField]))
	case !isAMAFlag(cells[amaflagsField]):
		return nil, fmt.Errorf("amaflags: %s is not DOCUMENTATION, BILLING or OMIT", format.Quote(cells[amaflagsField]))
	case len(added) == 1 && !isUniqueID(added[0]):
		return userfieldAlone, nil
	case len(added) == 2 && isUniqueID(added[1]) && !isUniqueID(added[0]):
		return nil, fmt.Errorf("uniqueid: found %s, with a uniqueid in the column after it", format.Quote(added[0]))
	case len(added) == 3 && isUniqueID(added[0]):
		return nil, fmt.Errorf("peeraccount: %s is a uniqueid", format.Quote(added[0]))
	case len(added) == 4 && !isUniqueID(added[0]):
		return userfieldAndNew, nil
	}
	return layouts[len(added)], nil
}

func isCallerID(cell string) bool {
	return strings.HasSuffix(cell, ">") && strings.Contains(cell, " <")
}

// isAMAFlag also takes the numbers that database exports hold.
func isAMAFlag(cell string) bool {
	switch strings.TrimSpace(cell) {
	case "DOCUMENTATION", "BILLING", "OMIT", "DEFAULT", "Unknown", "", "0", "1", "2", "3":
		return true
	}
	return false
}

// isUniqueID reports whether cell has the shape [system-]epoch.number.
func isUniqueID(cell string) bool {
	const shortestEpoch = 9 // so that an amount such as 12.50 is none
	rest, number := cutLastDigits(cell)
	rest, hasPoint := strings.CutSuffix(rest, ".")
	system, epoch := cutLastDigits(rest)
	return number > 0 && hasPoint && epoch >= shortestEpoch && (system == "" || strings.HasSuffix(system, "-"))
}

func cutLastDigits(text string) (rest string, digits int) {
	end := len(text)
	for end > 0 && text[end-1]-'0' <= 9 {
		end--
	}
	return text[:end], len(text) - end
}
