package binary

import (
	"fmt"
	"strings"
)

// A half of a byte is the sign at its place in one of these. The last fills up a field.
const (
	hexDigits  = "0123456789ABCDEF"
	tbcdDigits = "0123456789*#abcF"
	filler     = "F"
)

// digitsToText reads two digits from each byte. In TBCD the low half comes first, and a
// packed number ends in its sign.
func digitsToText(data string, f form) (string, error) {
	halves := make([]byte, 0, 2*len(data))
	for i := range len(data) {
		high, low := data[i]>>4, data[i]&0xF
		if f == tbcd {
			halves = append(halves, tbcdDigits[low], tbcdDigits[high])
		} else {
			halves = append(halves, hexDigits[high], hexDigits[low])
		}
	}
	digits, sign := strings.TrimRight(string(halves), filler), ""
	if f == packed {
		last := halves[len(halves)-1]
		digits = string(halves[:len(halves)-1])
		if last == 'B' || last == 'D' {
			sign = "-"
		} else if last <= '9' {
			return "", fmt.Errorf("a packed number ends in a sign, such as C or D, not %c", last)
		}
	}
	if i := strings.IndexAny(digits, "ABCDEF"); i >= 0 {
		return "", fmt.Errorf("%c is no digit of %s", digits[i], f)
	}
	return sign + digits, nil
}

// digitsFromText is the reverse of digitsToText. A number fills its width with leading zeros.
func digitsFromText(text string, f form, width int, isNumber bool) ([]byte, error) {
	digits := text
	sign := ""
	alphabet := hexDigits
	allowed := hexDigits[:10]
	switch f {
	case tbcd:
		alphabet = tbcdDigits
		allowed = strings.TrimSuffix(tbcdDigits, filler)
	case packed:
		if text == "" {
			return nil, nil
		}
		sign = "C"
		var negative bool
		if digits, negative = strings.CutPrefix(text, "-"); negative {
			sign = "D"
		}
	}
	if strings.Trim(digits, allowed) != "" {
		return nil, fmt.Errorf("%q has more than the digits of %s", text, f)
	}
	halves := digits + sign
	missing := max(2*width-len(halves), len(halves)%2)
	if digits != "" && (isNumber || f == packed) {
		halves = strings.Repeat("0", missing) + halves
	} else {
		halves += strings.Repeat(filler, missing)
	}
	data := make([]byte, len(halves)/2)
	for i := range data {
		first := byte(strings.IndexByte(alphabet, halves[2*i]))
		second := byte(strings.IndexByte(alphabet, halves[2*i+1]))
		data[i] = first<<4 | second
		if f == tbcd {
			data[i] = second<<4 | first
		}
	}
	return data, nil
}
