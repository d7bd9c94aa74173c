package sql

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/quagmt/udecimal"
	"modernc.org/sqlite"

	"github.com/weir/weir/pkg/udr"
)

// exactSum is a function for SQLite, whose own plus goes through a float.
const exactSum = "weir_sum"

var errInexactSum = errors.New("the sum cannot be kept exactly")

// The driver takes functions only for all its connections, and before they are opened.
func init() { sqlite.MustRegisterDeterministicScalarFunction(exactSum, 3, sumInSQLite) }

// isInexactSum goes by the text, which is all that SQLite keeps of a function's error.
func isInexactSum(err error) bool {
	return err != nil && strings.Contains(err.Error(), errInexactSum.Error())
}

// sumInSQLite takes two numbers, and whether their column turns a fraction into a float.
func sumInSQLite(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
	var total udr.Decimal
	for _, arg := range args[:2] {
		text := fmt.Sprint(arg)
		switch v := arg.(type) {
		case nil:
			return nil, nil
		case float64:
			text = strconv.FormatFloat(v, 'f', -1, 64)
		}
		term, err := udecimal.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("%w: the column holds %q", errInexactSum, text)
		}
		total = total.Add(term)
	}
	if args[2] != int64(0) && !survivesSQLite(total.String()) {
		return nil, fmt.Errorf("%w: %s needs a TEXT column", errInexactSum, total)
	}
	return total.String(), nil
}

// survivesSQLite reports whether a numeric column keeps a number: as an integer, or as a float of 15 digits.
func survivesSQLite(number string) bool {
	_, err := strconv.ParseInt(number, 10, 64)
	return err == nil || len(strings.Trim(strings.Replace(number, ".", "", 1), "-0")) <= 15 && len(number) <= 18
}

// sum adds two values of one numeric field, either of which may be absent.
func sum(a, b udr.Value) (udr.Value, error) {
	switch {
	case a.IsAbsent():
		return b, nil
	case b.IsAbsent():
		return a, nil
	case a.Kind() == udr.KindDecimal:
		return udr.DecimalValue(a.Decimal().Add(b.Decimal()))
	case a.Kind() == udr.KindFloat:
		return udr.FloatValue(a.Float() + b.Float()), nil
	case a.Kind() == udr.KindDuration:
		total, err := sumInts(int64(a.Duration()), int64(b.Duration()))
		return udr.DurationValue(time.Duration(total)), err
	}
	total, err := sumInts(a.Int(), b.Int())
	return udr.IntValue(total), err
}

func sumInts(a, b int64) (int64, error) {
	if total := a + b; (total > a) == (b > 0) {
		return total, nil
	}
	return 0, errInexactSum
}
