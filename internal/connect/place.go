package connect

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/weir/weir/pkg/agent"
)

// PlaceOf tells the URL of a connection from others without showing its path, which may hold a token.
func PlaceOf(system agent.System, name string) string {
	profile, _ := system.Connection(name) // its agent has found it
	address := AddressOf(profile)
	place := address.Scheme + "://" + address.Host
	if path := strings.Trim(address.Path, "/"); path != "" {
		digest := sha256.Sum256([]byte(path))
		place += fmt.Sprintf("/#%x", digest[:4])
	}
	return place
}
