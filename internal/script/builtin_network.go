package script

import (
	"fmt"
	"net/netip"

	"github.com/weir/weir/internal/table/phone"
	"github.com/weir/weir/pkg/udr"
)

func networkBuiltins() []builtin {
	return []builtin{
		pure2("e164(number, country string) string", func(number string, country *phone.Plan) string { return country.E164(number) }),
		pure1("isIP(s string) bool", succeeds(netip.ParseAddr)),
		pure1("isIPv4(address ip) bool", func(address netip.Addr) bool { return address.Unmap().Is4() }),
		pure1("isPrivate(address ip) bool", netip.Addr.IsPrivate),
		pure2("inNetwork(address ip, network string) bool", func(address netip.Addr, network netip.Prefix) bool {
			return network.Contains(address) || network.Contains(address.Unmap())
		}),
		fallible2("mask(address ip, bits int) ip", mask),
	}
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
