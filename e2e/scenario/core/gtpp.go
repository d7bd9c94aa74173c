package core

import (
	"bytes"
	"context"
	"encoding/asn1"
	"encoding/binary"
	"fmt"
	"net"
	"slices"
)

// CDR returns a PGW's record.
func CDR(chargingID int64) []byte {
	record, _ := asn1.MarshalWithParams(struct { // these types cannot fail
		ChargingID int64  `asn1:"tag:5"`
		Opened     []byte `asn1:"tag:13"`
		Seconds    int    `asn1:"tag:14"`
	}{chargingID, []byte("\x26\x03\x27\x09\x00\x00+\x00\x00"), 60}, "tag:79")
	return record
}

// Row returns what gtpp-gateway makes of that.
func Row(chargingID int64) string {
	return fmt.Sprintf("%d,0,,,,,2026-03-27T09:00:00Z,60,0,0\n", chargingID)
}

// Sized returns a value after its length.
func Sized(value ...byte) []byte {
	return append(binary.BigEndian.AppendUint16(nil, uint16(len(value))), value...)
}

// Packet returns one of GTP' version 2.
func Packet(kind byte, sequence uint16, elements ...byte) []byte {
	return append(binary.BigEndian.AppendUint16([]byte{0x4e, kind, byte(len(elements) >> 8), byte(len(elements))}, sequence), elements...)
}

// Transfer returns a Data Record Transfer Request with some CDRs in BER, of release 13.
func Transfer(sequence uint16, command byte, records ...[]byte) []byte {
	content := []byte{byte(len(records)), 1, 0x1d, 1}
	for _, record := range records {
		content = append(content, Sized(record...)...)
	}
	return Packet(240, sequence, slices.Concat([]byte{126, command, 252}, Sized(content...))...)
}

// Response returns the one with a cause.
func Response(sequence uint16, cause byte) []byte {
	return Packet(241, sequence, 1, cause, 253, 0, 2, byte(sequence>>8), byte(sequence))
}

// Exchange sends a packet, and returns the next that comes.
func Exchange(connection net.Conn, packet []byte) ([]byte, error) {
	if _, err := connection.Write(packet); err != nil {
		return nil, err
	}
	response := make([]byte, 100)
	size, err := connection.Read(response)
	return response[:size], err
}

func sendCDRs(ctx context.Context, address string, number int64) []string {
	connection, err := dial(ctx, []string{"udp", "tcp"}[number%2], address)
	if err != nil {
		return nil
	}
	defer connection.Close()
	response, _ := Exchange(connection, Transfer(uint16(number), 1, CDR(2*number), CDR(2*number+1)))
	if !bytes.Equal(response, Response(uint16(number), 128)) {
		return nil
	}
	return []string{Row(2 * number), Row(2*number + 1)}
}
