//go:build !linux

package writers

// probe never knows, as only Linux has leases.
func probe(string) (open, known bool) {
	return false, false
}
