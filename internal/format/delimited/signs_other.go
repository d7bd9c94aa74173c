//go:build !amd64

package delimited

func findSigns(into []signs, text string, separator byte) (hasReturn bool) {
	return findSignsByWords(into, text, separator)
}
