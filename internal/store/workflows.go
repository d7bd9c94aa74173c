package store

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/weir/weir/internal/config"
)

// Workflows keeps what was deployed. Nothing in it changes but by a rename or an erasure.
type Workflows interface {
	// KeepFile stores a file of a version or of a lookup table, and returns its checksum.
	KeepFile(ctx context.Context, content []byte) (string, error)
	// File returns the file with a checksum, or ErrNotFound.
	File(ctx context.Context, checksum string) ([]byte, error)

	// KeepVersion gives a version the next number of its workflow, unless the latest has
	// the same folder and files. It returns the number, and whether that is new. If the
	// version has a number already and that is not the next, it returns ErrRival.
	KeepVersion(ctx context.Context, version Version) (number int, isNew bool, err error)
	// Version returns a version of a workflow, with number 0 the latest, or ErrNotFound.
	Version(ctx context.Context, workflow string, number int) (Version, error)
	// MoveVersions gives a workflow's versions to another name, whose own are numbered on after them.
	MoveVersions(ctx context.Context, from, to string) error
	// Versions returns all versions, by workflow and number.
	Versions(ctx context.Context) ([]Version, error)
}

// Version is a workflow as it was deployed.
type Version struct {
	Workflow string `json:"workflow"`
	Number   int    `json:"number"`
	// Dir is where its folder was. Paths that name none of Files start from there.
	Dir string `json:"dir"`
	// Files holds the checksum of each file, by its path in the folder.
	Files    map[string]string `json:"files"`
	Deployed time.Time         `json:"deployed"`
	User     string            `json:"user"`
	// Context and Vars are those that it was checked with. It may not load without them.
	Context string                `json:"context,omitempty"`
	Vars    map[string]config.Var `json:"vars,omitempty"`
	// Edited means that it was made in the editor, and did not come from its folder.
	Edited bool `json:"edited,omitempty"`
}

// Checksum returns the name under which a file's content is stored.
func Checksum(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }
