//go:build !linux

package writers

// Open never knows, as only Linux has leases.
func Open(string) (open, known bool) {
	return false, false
}
