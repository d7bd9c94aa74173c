package delimited

import "golang.org/x/sys/cpu"

func findSigns(into []signs, text string, separator byte) (hasReturn bool) {
	if cpu.X86.HasAVX2 {
		return findSignsAVX2(into, text, separator)
	}
	return findSignsByWords(into, text, separator)
}

// findSignsAVX2 does what [findSignsByWords] does.
//
//go:noescape
func findSignsAVX2(into []signs, text string, separator byte) (hasReturn bool)
