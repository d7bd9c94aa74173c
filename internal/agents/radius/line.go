package radius

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"layeh.com/radius"
	"layeh.com/radius/rfc2865"
	"layeh.com/radius/rfc2866"
	"layeh.com/radius/rfc2869"
	"layeh.com/radius/rfc3162"

	"github.com/weir/weir/internal/record/resend"
)

// line is one request, as the next agent decodes it.
type line struct {
	Status          string              `json:"status,omitempty"`
	SessionID       *string             `json:"session_id,omitempty"`
	User            *string             `json:"user,omitempty"`
	NAS             string              `json:"nas"`
	Time            time.Time           `json:"time"`
	SessionTime     *uint32             `json:"session_time,omitempty"`
	InputOctets     *uint32             `json:"input_octets,omitempty"`
	OutputOctets    *uint32             `json:"output_octets,omitempty"`
	InputGigawords  *uint32             `json:"input_gigawords,omitempty"`
	OutputGigawords *uint32             `json:"output_gigawords,omitempty"`
	InputPackets    *uint32             `json:"input_packets,omitempty"`
	OutputPackets   *uint32             `json:"output_packets,omitempty"`
	TerminateCause  *uint32             `json:"terminate_cause,omitempty"`
	FramedIP        string              `json:"framed_ip,omitempty"`
	CallingStation  *string             `json:"calling_station,omitempty"`
	CalledStation   *string             `json:"called_station,omitempty"`
	Attributes      map[string]string   `json:"attributes,omitempty"`
	Vendor          map[string][]string `json:"vendor,omitempty"`
}

// hexPrefix marks text that is written in hex.
const hexPrefix = "hex:"

var statuses = map[uint32]string{1: "start", 2: "stop", 3: "interim", 7: "on", 8: "off"}

func lineOf(request *radius.Packet, from netip.Addr, arrival time.Time, known vendors) ([]byte, error) {
	rest := unread(slices.Clone(request.Attributes))
	l := line{
		SessionID: rest.text(rfc2866.AcctSessionID_Type), User: rest.text(rfc2865.UserName_Type),
		NAS: rest.nas(from), SessionTime: rest.number(rfc2866.AcctSessionTime_Type),
		InputOctets: rest.number(rfc2866.AcctInputOctets_Type), OutputOctets: rest.number(rfc2866.AcctOutputOctets_Type),
		InputGigawords: rest.number(rfc2869.AcctInputGigawords_Type), OutputGigawords: rest.number(rfc2869.AcctOutputGigawords_Type),
		InputPackets: rest.number(rfc2866.AcctInputPackets_Type), OutputPackets: rest.number(rfc2866.AcctOutputPackets_Type),
		TerminateCause: rest.number(rfc2866.AcctTerminateCause_Type), FramedIP: rest.address(rfc2865.FramedIPAddress_Type, 4),
		CallingStation: rest.text(rfc2865.CallingStationID_Type), CalledStation: rest.text(rfc2865.CalledStationID_Type),
	}
	if status := rest.number(rfc2866.AcctStatusType_Type); status != nil {
		l.Status = cmp.Or(statuses[*status], fmt.Sprint(*status))
	}
	if stamp := rest.number(rfc2869.EventTimestamp_Type); stamp != nil {
		l.Time = time.Unix(int64(*stamp), 0).UTC()
	}
	l.Attributes = rest.byNumber()
	id := l.identity()
	l.Vendor = known.byName(request.Attributes) // after the identity, which no dictionary may change
	if l.Time.IsZero() {
		l.Time = time.Unix(arrival.Unix()-int64(rfc2866.AcctDelayTime_Get(request)), 0).UTC()
	}
	text, err := json.Marshal(l)
	if err != nil {
		return nil, err
	}
	return append(id.Append(nil, text), '\n'), nil
}

// identity stands for all of a request but the attributes that differ when it is sent again.
func (l line) identity() resend.Identity {
	l.Attributes = maps.Clone(l.Attributes)
	for _, kind := range []radius.Type{rfc2866.AcctDelayTime_Type, rfc2865.ProxyState_Type, rfc2869.MessageAuthenticator_Type} {
		delete(l.Attributes, strconv.Itoa(int(kind)))
	}
	text, _ := json.Marshal(l) // whoever formats the line reports that
	return resend.Identity{Key: resend.KeyOf(string(text))}
}

// unread is the attributes that no key of the line stands for. One that is repeated, or
// has the wrong size, stays among them.
type unread radius.Attributes

// take removes the first attribute of a type that has a size, or with 0 any size.
func (u *unread) take(kind radius.Type, size int) (value []byte, found bool) {
	i := slices.IndexFunc(*u, func(a *radius.AVP) bool { return a.Type == kind && (size == 0 || len(a.Attribute) == size) })
	if i < 0 {
		return nil, false
	}
	value = (*u)[i].Attribute
	*u = slices.Delete(*u, i, i+1)
	return value, true
}

func (u *unread) number(kind radius.Type) *uint32 {
	if value, found := u.take(kind, 4); found {
		return new(binary.BigEndian.Uint32(value))
	}
	return nil
}

func (u *unread) text(kind radius.Type) *string {
	if value, found := u.take(kind, 0); found {
		return new(textOf(value))
	}
	return nil
}

// textOf formats in hex what JSON would change, and what would pass for that, so that no two values meet.
func textOf(value []byte) string {
	if !utf8.Valid(value) || strings.HasPrefix(string(value), hexPrefix) {
		return hexPrefix + hex.EncodeToString(value)
	}
	return string(value)
}

func (u *unread) address(kind radius.Type, size int) string {
	value, _ := u.take(kind, size)
	if address, valid := netip.AddrFromSlice(value); valid {
		return address.String()
	}
	return ""
}

func (u *unread) nas(sender netip.Addr) string {
	if name := u.text(rfc2865.NASIdentifier_Type); name != nil && *name != "" {
		return *name
	}
	if address := u.address(rfc2865.NASIPAddress_Type, 4); address != "" {
		return address
	}
	return cmp.Or(u.address(rfc3162.NASIPv6Address_Type, 16), sender.Unmap().String())
}

// byNumber keys the values by TYPE, 26.VENDOR.TYPE or, for a vendor with a layout of its
// own, 26.VENDOR. Commas part those of one key.
func (u unread) byNumber() map[string]string {
	values := map[string]string{}
	add := func(key string, value []byte) {
		if earlier, repeated := values[key]; repeated {
			values[key] = earlier + ","
		}
		values[key] += hex.EncodeToString(value)
	}
	for _, a := range u {
		if a.Type != rfc2865.VendorSpecific_Type || len(a.Attribute) <= 4 {
			add(strconv.Itoa(int(a.Type)), a.Attribute)
			continue
		}
		vendor := fmt.Sprint("26.", binary.BigEndian.Uint32(a.Attribute))
		inner, err := radius.ParseAttributes(a.Attribute[4:])
		if err != nil {
			add(vendor, a.Attribute[4:])
		}
		for _, own := range inner {
			add(fmt.Sprint(vendor, ".", int(own.Type)), own.Attribute)
		}
	}
	return values
}
