package pickup

import (
	"slices"
	"time"

	"github.com/weir/weir/internal/record/compression"
)

// ChooseDisposer takes the files of an archive, all of which have committed. It returns the one that
// was claimed last, whose disposal takes the archive away, and the identities of all as its twins.
func ChooseDisposer[F any](files []F, claimed func(F) time.Time, identity func(F) string) (disposer F, twins []string) {
	for _, f := range files {
		twins = append(twins, identity(f))
	}
	return slices.MaxFunc(files, func(a, b F) int { return claimed(a).Compare(claimed(b)) }), twins
}

// Wrapping is how the content of a file is got at.
type Wrapping struct {
	// Size is that of the whole file.
	Size        int64
	Compression string
	Part        *compression.Part
}

// Overrides reports whether a file that has committed with the wrapping w, and seems to have another now,
// may only have been touched. If it starts the same, it is unwrapped as before, so that its content stays known.
func (w Wrapping) Overrides(now Wrapping) bool {
	return w.Part == nil && now.Size == w.Size && (now.Part != nil || now.Compression != w.Compression)
}
