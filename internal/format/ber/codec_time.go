package ber

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/weir/weir/pkg/udr"
)

const fullLayout = "20060102150405"

// decodeUTCTime takes two digits for a year from 1950 to 2049, as RFC 5280 does.
func decodeUTCTime(contents string, w *workspace) (udr.Value, error) {
	century := "20"
	if contents >= "5" {
		century = "19"
	}
	v, err := decodeGeneralizedTime(century+contents, w)
	if err != nil {
		return v, errors.New("expected a time such as 260326143000Z")
	}
	return v, nil
}

func encodeUTCTime(dst []byte, v udr.Value) ([]byte, error) {
	return v.Time().AppendFormat(dst, "060102150405Z"), checkWholeSecond(v, 1950, 2049)
}

func checkWholeSecond(v udr.Value, firstYear, lastYear int) error {
	if at := v.Time(); at.Year() < firstYear || at.Year() > lastYear || at.Nanosecond() != 0 {
		return fmt.Errorf("%s is not a whole second in the years %d to %d", v, firstYear, lastYear)
	}
	return nil
}

func decodeGeneralizedTime(contents string, w *workspace) (udr.Value, error) {
	digits := len(contents) - len(strings.TrimLeft(contents, "0123456789"))
	if digits == 10 || digits == 12 || digits == 14 {
		for _, zone := range []string{"Z0700", "Z07", ""} {
			at, err := time.Parse(fullLayout[:digits]+zone, contents)
			if err == nil && zone == "" {
				at = w.zone.Instant(at)
			}
			if year := at.UTC().Year(); err == nil && 0 <= year && year <= 9999 {
				return udr.TimeValue(at), nil
			}
		}
	}
	return udr.Value{}, errors.New("expected a time such as 20260326143000Z")
}

func encodeGeneralizedTime(dst []byte, v udr.Value) ([]byte, error) {
	if year := v.Time().Year(); year < 0 || year > 9999 {
		return dst, fmt.Errorf("%s is outside the years 0 to 9999", v)
	}
	return v.Time().AppendFormat(dst, fullLayout+".999999999Z"), nil
}
