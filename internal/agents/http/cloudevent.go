package http

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// cloudEvent is the attributes that the collector itself needs.
type cloudEvent struct {
	SpecVersion, Source, ID string
	Time                    json.RawMessage
}

// readCloudEvent returns nil for other JSON. declared means that the request's type says what it is.
func readCloudEvent(event []byte, declared bool) *cloudEvent {
	if !declared && !bytes.Contains(event, []byte(`"specversion"`)) {
		return nil
	}
	e := new(cloudEvent)
	if json.Unmarshal(event, e) != nil || e.SpecVersion == "" && !declared {
		return nil
	}
	return e
}

// isGarbled reports whether decoding has put the replacement character in the event's name, which another's may then equal.
func (e *cloudEvent) isGarbled() bool {
	return strings.ContainsRune(e.Source, utf8.RuneError) || strings.ContainsRune(e.ID, utf8.RuneError)
}

// withTime returns the event's JSON with the time of its arrival, if it has none. Null is the same as none.
func (e *cloudEvent) withTime(event []byte, arrival time.Time) []byte {
	if e.Time != nil && string(e.Time) != "null" {
		return event
	}
	stamp := `"` + arrival.UTC().Truncate(time.Millisecond).Format(time.RFC3339Nano) + `"`
	hasMembers := bytes.ContainsRune(event, ':')
	if e.Time == nil && hasMembers {
		return slices.Concat(event[:len(event)-1], []byte(`,"time":`+stamp+"}"))
	}
	var members map[string]json.RawMessage
	_ = json.Unmarshal(event, &members) // it has been read as an object already
	members["time"] = json.RawMessage(stamp)
	event, _ = json.Marshal(members) // each member is sound
	return event
}

// addBinaryCloudEvent formats an event whose attributes are headers as a structured one.
func (e *events) addBinaryCloudEvent(header http.Header, data []byte) error {
	event := map[string]any{}
	for name, values := range header {
		attribute, is := strings.CutPrefix(strings.ToLower(name), "ce-")
		if !is {
			continue
		}
		value, err := decodeAttribute(values)
		if err != nil {
			return refuse(http.StatusBadRequest, "the header %s: %v", name, err)
		}
		event[attribute] = value
	}
	if kind := header.Get("Content-Type"); kind != "" {
		event["datacontenttype"] = kind
	}
	if len(data) > 0 {
		event["data"] = json.RawMessage(data)
	}
	line, err := json.Marshal(event)
	if err != nil {
		return refuse(http.StatusBadRequest, "the event's data is not sound JSON: %v", errors.Unwrap(err))
	}
	return e.add(line)
}

// decodeAttribute follows section 3.1.3.2 of the HTTP binding: quotes first, and then one round of percent-decoding.
func decodeAttribute(values []string) (string, error) {
	if slices.ContainsFunc(values, func(other string) bool { return other != values[0] }) {
		return "", errors.New("it comes twice, with different values")
	}
	value, err := unquote(values[0])
	if err != nil {
		return "", err
	}
	if value, err = url.PathUnescape(value); err != nil {
		return "", err
	}
	if !utf8.ValidString(value) {
		return "", errors.New("it is not UTF-8")
	}
	return value, nil
}

// unquote removes HTTP's double quotes, between which a backslash makes the next byte plain.
func unquote(value string) (string, error) {
	var plain strings.Builder
	quoted := false
	for i := 0; i < len(value); i++ {
		switch {
		case value[i] == '"':
			quoted = !quoted
			continue
		case value[i] == '\\' && quoted && i+1 < len(value):
			i++
		}
		plain.WriteByte(value[i])
	}
	if quoted {
		return "", errors.New("a quote is not closed; write one that is a part of the value as %22")
	}
	return plain.String(), nil
}
