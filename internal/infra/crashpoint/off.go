//go:build !crashpoints

package crashpoint

// Reach marks a moment.
func Reach(Point) {}
