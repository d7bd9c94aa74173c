package ownagents

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
	"github.com/weir/weir/pkg/xmlpush"
)

// Trip is an outsider's record type.
type Trip struct {
	Stages []Stage
	plate  string
}

// Stage is a type within another.
type Stage struct{ Metres, Seconds uint16 }

// Speed panics for a stage of no time.
func (s Stage) Speed() uint16 { return s.Metres / s.Seconds }

// Plate returns the vehicle's number.
func (t Trip) Plate() string { return t.plate }

// SetPlate keeps it in capitals.
func (t *Trip) SetPlate(plate string) { t.plate = strings.ToUpper(plate) }

// Metres returns the length of all stages.
func (t Trip) Metres() (sum int) {
	for _, stage := range t.Stages {
		sum += int(stage.Metres)
	}
	return sum
}

func toll(trip Trip, perMetre int) (int, error) {
	if perMetre == 0 {
		return 0, errors.New("there is no tariff")
	}
	return trip.Metres() * perMetre, nil
}

// trips is an outsider's format. It reads <trip plate="P">METRES SECONDS</trip>, and writes P=METRES.
var trips = agent.Format{
	Name: "trips", Suffix: "txt", Type: udr.TypeFor[Trip](),
	NewDecoder: func(*udr.Type) (agent.Decoder, error) { return tripCodec{}, nil },
	NewEncoder: func(*udr.Type) (agent.Encoder, error) { return tripCodec{}, nil },
}

type tripCodec struct{}

func (tripCodec) Begin(dst []byte) ([]byte, error) { return dst, nil }
func (tripCodec) End(dst []byte) ([]byte, error)   { return dst, nil }

func (tripCodec) Append(dst []byte, r *udr.Record) ([]byte, error) {
	plate, plateErr := r.Get("plate")
	metres, metresErr := r.Get("metres")
	return fmt.Appendf(dst, "%s=%s\n", plate, metres), errors.Join(plateErr, metresErr)
}

func (tripCodec) Decode(in agent.Stream, resume []byte) agent.RecordReader {
	r := new(tripReader)
	r.Reader = xmlpush.NewStreamReader(in, resume, r)
	_ = r.Want("trip") // the path is valid
	return r
}

type tripReader struct {
	*xmlpush.Reader
	record *udr.Record
}

func (r *tripReader) Read(records agent.Allocator) (*udr.Record, error) {
	r.record = records.New(udr.TypeFor[Trip]())
	return r.record, r.Step()
}

func (*tripReader) Done() error { return nil }

func (r *tripReader) Push(e xmlpush.Element) error {
	trip := Trip{Stages: make([]Stage, 1)}
	trip.plate, _ = e.Attr("plate")
	_, err := fmt.Sscan(e.Text(), &trip.Stages[0].Metres, &trip.Stages[0].Seconds)
	if err == nil {
		err = r.record.SetFrom(trip)
	}
	if err != nil {
		return r.Refuse(e, err)
	}
	r.record.Origin = udr.Origin{Line: e.Line(), Offset: e.Offset()}
	return nil
}
