package parquetrows

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// appender adds a value as JSON, with all its digits.
type appender func(dst []byte, v parquet.Value) []byte

func logicalOf(t parquet.Type) format.LogicalTypeValue {
	if logical := t.LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}

func appenderOf(t parquet.Type) appender {
	switch logical := logicalOf(t).(type) {
	case *format.StringType, *format.EnumType, *format.JsonType:
		return func(dst []byte, v parquet.Value) []byte { return appendString(dst, v.ByteArray()) }
	case *format.UUIDType:
		return appendUUID
	case *format.DecimalType:
		return func(dst []byte, v parquet.Value) []byte { return appendDecimal(dst, v, int(logical.Scale)) }
	case *format.DateType:
		return func(dst []byte, v parquet.Value) []byte {
			return appendTime(dst, time.Unix(intOf(v)*secondsADay, 0), time.DateOnly)
		}
	case *format.TimestampType:
		return timestampAppender(logical)
	case *format.TimeType:
		return func(dst []byte, v parquet.Value) []byte {
			return appendString(dst, (time.Duration(intOf(v)) * unitOf(logical.Unit)).String())
		}
	case *format.IntType:
		if !logical.IsSigned {
			return appendUnsigned
		}
	}
	return appendPlain
}

const (
	secondsADay = 24 * 60 * 60
	// julianEpoch is the Julian day of 1 January 1970.
	julianEpoch = 2440588
	// localLayout has no offset, so that the reader's time zone applies.
	localLayout = "2006-01-02T15:04:05.999999999"
)

func appendPlain(dst []byte, v parquet.Value) []byte {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(dst, v.Boolean())
	case parquet.Int32, parquet.Int64:
		return strconv.AppendInt(dst, intOf(v), 10)
	case parquet.Int96: // a time, as Spark and Hive write it
		parts := v.Int96()
		return appendTime(dst, time.Unix((int64(parts[2])-julianEpoch)*secondsADay, int64(parts[1])<<32|int64(parts[0])), time.RFC3339Nano)
	case parquet.Float:
		return appendFloat(dst, float64(v.Float()), 32)
	case parquet.Double:
		return appendFloat(dst, v.Double(), 64)
	}
	return appendString(dst, hex.EncodeToString(v.ByteArray()))
}

func intOf(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func appendUnsigned(dst []byte, v parquet.Value) []byte {
	if v.Kind() == parquet.Int32 {
		return strconv.AppendUint(dst, uint64(v.Uint32()), 10)
	}
	return strconv.AppendUint(dst, v.Uint64(), 10)
}

func appendFloat(dst []byte, f float64, bits int) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return appendString(dst, fmt.Sprint(f))
	}
	return strconv.AppendFloat(dst, f, 'g', -1, bits)
}

// Beyond these, the digits of a decimal would only cost time.
const maxDecimalSize, maxScale = 64, 150

func appendDecimal(dst []byte, v parquet.Value, scale int) []byte {
	unscaled := big.NewInt(intOf(v))
	if v.Kind() == parquet.ByteArray || v.Kind() == parquet.FixedLenByteArray {
		raw := v.ByteArray()
		if len(raw) > maxDecimalSize {
			return appendString(dst, fmt.Sprintf("a decimal of %d bytes", len(raw)))
		}
		unscaled.SetBytes(raw)
		if len(raw) > 0 && raw[0] >= 0x80 {
			unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
		}
	}
	if scale < 0 || scale > maxScale {
		return fmt.Appendf(dst, "%de%d", unscaled, -scale)
	}
	digits, negative := strings.CutPrefix(unscaled.String(), "-")
	if negative {
		dst = append(dst, '-')
	}
	if scale == 0 {
		return append(dst, digits...)
	}
	digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
	point := len(digits) - scale
	return append(dst, digits[:point]+"."+digits[point:]...)
}

func unitOf(unit format.TimeUnit) time.Duration {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return time.Millisecond
	case *format.MicroSeconds:
		return time.Microsecond
	}
	return time.Nanosecond
}

func timestampAppender(t *format.TimestampType) appender {
	layout := localLayout
	if t.IsAdjustedToUTC {
		layout = time.RFC3339Nano
	}
	unit := int64(unitOf(t.Unit))
	perSecond := int64(time.Second) / unit
	return func(dst []byte, v parquet.Value) []byte {
		return appendTime(dst, time.Unix(v.Int64()/perSecond, v.Int64()%perSecond*unit), layout)
	}
}

func appendTime(dst []byte, at time.Time, layout string) []byte {
	return append(at.UTC().AppendFormat(append(dst, '"'), layout), '"')
}

func appendUUID(dst []byte, v parquet.Value) []byte {
	id := v.ByteArray()
	return fmt.Appendf(dst, `"%x-%x-%x-%x-%x"`, id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

// appendString keeps bytes that are not UTF-8, which encoding/json would replace.
func appendString[T string | []byte](dst []byte, text T) []byte {
	dst = append(dst, '"')
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, c)
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
