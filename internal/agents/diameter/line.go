package diameter

import (
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/record/resend"
)

const (
	// timeKey holds Event-Timestamp, or else the time of arrival.
	timeKey = "time"
	// maxDepth is three times that of any standard's groups. Deeper ones stay in hex.
	maxDepth = 24
	// hexPrefix marks a value that is written in hex.
	hexPrefix = "hex:"
)

// line returns a request as the next agent decodes it. size is that of its message.
func (d dictionary) line(id resend.Identity, request avps, arrival time.Time, size int) []byte {
	object := append(make([]byte, 0, 3*size), `{"`+timeKey+`":`...)
	if stamp, _ := request.find(codeEventTimestamp); len(stamp) == 4 {
		object = appendTime(object, stamp)
	} else {
		object = appendInstant(object, arrival)
	}
	object = d.appendMembers(append(object, ','), request, 1)
	return id.Append(make([]byte, 0, len(object)+resend.MaxStamp), append(object, "}\n"...))
}

// member is an AVP with its entry.
type member struct {
	entry
	data []byte
}

// appendMembers writes AVPs in the order of their keys, and those that share one as a list.
func (d dictionary) appendMembers(dst []byte, group avps, depth int) []byte {
	members := make([]member, 0, usualAVPs)
	for _, a := range group {
		members = append(members, member{d.find(a.avpID), a.data})
	}
	slices.SortStableFunc(members, func(a, b member) int { return strings.Compare(a.key, b.key) })
	for i, m := range members {
		if i > 0 {
			dst = append(dst, ',')
		}
		follows := i > 0 && members[i-1].key == m.key
		isFollowed := i+1 < len(members) && members[i+1].key == m.key
		if !follows {
			dst = append(append(append(dst, '"'), m.key...), `":`...)
		}
		if isFollowed && !follows {
			dst = append(dst, '[')
		}
		dst = d.appendValue(dst, m, depth)
		if follows && !isFollowed {
			dst = append(dst, ']')
		}
	}
	return dst
}

func (d dictionary) appendValue(dst []byte, m member, depth int) []byte {
	if m.format != nil {
		return m.format(dst, m.data)
	}
	group, refused := parseAVPs(make(avps, 0, usualAVPs), m.data)
	if refused != nil || depth >= maxDepth {
		return appendHex(dst, m.data)
	}
	return append(d.appendMembers(append(dst, '{'), group, depth+1), '}')
}
