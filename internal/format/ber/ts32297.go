package ber

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"time"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/agent"
)

// The header of a file, by 3GPP TS 32.297, 6.1.1. Each of these numbers has 4 bytes.
const (
	fileLengthAt   = 0
	headerLengthAt = 4
	recordCountAt  = 18
	sequenceAt     = 22
	// leastFileHeader ends with the length of the routing filter.
	leastFileHeader = 50
	maxFileLength   = 1<<32 - 2
)

// cdrFrame is the header of a record (6.1.2): the length, a byte for the release and
// one for the encoding.
var cdrFrame = Frame{Size: 4, LengthSize: 2}

// These stand in the three high bits of their bytes.
const (
	// extendedRelease says that the release is 10 or later, and is in one more byte.
	extendedRelease = 7
	encodingBER     = 1
)

func hasReleaseExtension(header string) bool { return header[2]>>5 == extendedRelease }

func isBER(header string) bool { return header[3]>>5 == encodingBER }

// Producer is what the headers of TS 32.297 say of whoever wrote them.
type Producer struct {
	Release  int    `yaml:"release" required:"true" doc:"The 3GPP release of the records, such as 17."`
	Version  int    `yaml:"version" doc:"The middle number of the version of TS 32.298."`
	TSNumber int    `yaml:"ts_number" required:"true" doc:"TS 32.297's number for the records' specification, such as 7 for TS 32.251."`
	Node     string `yaml:"node" required:"true" doc:"The IP address of the node that writes the file."`
}

func (p *Producer) check() error {
	within := func(setting string, n, lowest, highest int) error {
		if n < lowest || n > highest {
			return agent.Mistakef("producer."+setting, "%s is from %d to %d, not %d", setting, lowest, highest, n)
		}
		return nil
	}
	_, err := netip.ParseAddr(p.Node)
	if err != nil {
		err = agent.Mistakef("producer.node", "%q is not an IP address", p.Node)
	}
	return errors.Join(within("release", p.Release, 4, 98), within("version", p.Version, 0, 31), within("ts_number", p.TSNumber, 0, 31), err)
}

// release returns the byte for the release and version, and any that extends it.
func (p *Producer) release() (identifier byte, extension []byte) {
	if p.Release >= 10 {
		return extendedRelease<<5 | byte(p.Version), []byte{byte(p.Release - 10)}
	}
	return byte(p.Release-3)<<5 | byte(p.Version), nil
}

// appendFileHeader leaves zeros for the numbers that [fileBlanks] gives.
func (p *Producer) appendFileHeader(dst []byte, now time.Time) []byte {
	identifier, extension := p.release()
	const offsetIsAhead = 1 << 11 // as +00:00 is
	stamp := uint32(now.Month())<<28 | uint32(now.Day())<<23 | uint32(now.Hour())<<18 | uint32(now.Minute())<<12 | offsetIsAhead
	node := netip.MustParseAddr(p.Node).As16()

	start := len(dst)
	dst = append(dst, 0, 0, 0, 0, 0, 0, 0, 0, identifier, identifier)
	dst = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(dst, stamp), stamp) // opened, and last added to
	dst = append(dst, 0, 0, 0, 0, 0, 0, 0, 0, 0)                                          // count, sequence, a normal closing
	dst = append(append(dst, 0xFF, 0xFF, 0xFF, 0xFF), node[:]...)
	dst = append(dst, 0, 0, 0, 0, 0) // no lost records, routing filter or private extension
	dst = append(append(dst, extension...), extension...)
	binary.BigEndian.PutUint32(dst[start+headerLengthAt:], uint32(len(dst)-start))
	return dst
}

// appendRecordHeader leaves zeros for the length.
func (p *Producer) appendRecordHeader(dst []byte) []byte {
	identifier, extension := p.release()
	return append(append(dst, 0, 0, identifier, encodingBER<<5|byte(p.TSNumber)), extension...)
}

func fileBlanks(length, records int64) []format.Blank {
	blank := func(at, number int64) format.Blank {
		return format.Blank{Offset: at, Width: 4, Numerals: format.BigEndian, Number: number}
	}
	blanks := []format.Blank{blank(fileLengthAt, length), blank(sequenceAt, 0)}
	if records > 0 {
		blanks = append(blanks, blank(recordCountAt, records))
	}
	return blanks
}
