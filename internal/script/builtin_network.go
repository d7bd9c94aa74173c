package script

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/weir/weir/pkg/udr"
)

func networkBuiltins() []builtin {
	return []builtin{
		pure2("e164(number, country string) string", e164),
		pure1("isIP(s string) bool", succeeds(netip.ParseAddr)),
		pure1("isIPv4(address ip) bool", func(address netip.Addr) bool { return address.Unmap().Is4() }),
		pure1("isPrivate(address ip) bool", netip.Addr.IsPrivate),
		pure2("inNetwork(address ip, network string) bool", func(address netip.Addr, network netip.Prefix) bool {
			return network.Contains(address) || network.Contains(address.Unmap())
		}),
		fallible2("mask(address ip, bits int) ip", mask),
	}
}

// e164 makes a dialled number international, with no plus sign.
func e164(number, country string) string {
	switch {
	case strings.HasPrefix(number, "+"):
		return number[1:]
	case strings.HasPrefix(number, "00"):
		return number[2:]
	case strings.HasPrefix(number, "0"):
		return country + number[1:]
	}
	return number
}

func parseNetwork(s string) (netip.Prefix, error) {
	network, err := netip.ParsePrefix(s)
	if err != nil {
		return netip.Prefix{}, fmt.Errorf("%.80q is not a network such as 10.0.0.0/8", s)
	}
	return network, nil
}

func mask(address netip.Addr, bits int64) (udr.Value, error) {
	if bits < 0 || bits > int64(address.BitLen()) {
		return udr.Value{}, fmt.Errorf("cannot keep %d bits of %s", bits, address)
	}
	return udr.IPValue(netip.PrefixFrom(address, int(bits)).Masked().Addr()), nil
}
