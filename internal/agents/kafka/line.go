package kafka

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"

	"github.com/weir/weir/internal/format/lines"
)

// appendLine formats a message as exactly one line. One that a decoder would split, pass
// over or give up at is escaped, so that it is counted, and goes to ECS as one bad record.
func appendLine(dst []byte, offset int64, message []byte) []byte {
	line := bytes.TrimSuffix(bytes.TrimSuffix(message, []byte("\n")), []byte("\r"))
	if bytes.ContainsAny(line, "\r\n") && json.Valid(line) { // where they are only spacing
		line = bytes.ReplaceAll(bytes.ReplaceAll(line, []byte("\n"), []byte(" ")), []byte("\r"), []byte(" "))
	}
	blank := len(bytes.Trim(line, " \t\x00\x1a"+lines.ByteOrderMark)) == 0
	inUTF16 := bytes.HasPrefix(line, []byte("\xff\xfe")) || bytes.HasPrefix(line, []byte("\xfe\xff"))
	if blank || inUTF16 || bytes.ContainsAny(line, "\r\n") {
		return fmt.Appendf(dst, "not-one-line-at-offset-%d=%s\n", offset, url.QueryEscape(string(message)))
	}
	return append(append(dst, line...), '\n')
}
