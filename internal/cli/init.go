package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/starter"
	"github.com/weir/weir/internal/workflow"
)

func (a *app) initCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "init FILE",
		Short:   "Draft a workflow and a format file from a sample of CSV, JSON or XML",
		Example: "  weir init exports/usage.csv --dir meters",
		Args:    oneArgument("the sample"),
	}
	dir := command.Flags().String("dir", "", "the `folder` to write to (default: the sample's name, without its ending)")
	command.RunE = action(func(_ context.Context, args []string) error {
		draft, err := readDraft(args[0])
		if err != nil {
			return err
		}
		if *dir == "" {
			*dir, _, _ = strings.Cut(filepath.Base(args[0]), ".")
		}
		if err := writeDraft(draft, args[0], *dir); err != nil {
			return err
		}
		formatFile := filepath.Join(*dir, starter.FormatFileName)
		_, err = fmt.Fprintf(a.stdout, "Wrote %s and %s, guessing from %s. Check the types, and then try:\n  weir decode %[2]s %[4]s\n  weir run %[5]s --try\n",
			filepath.Join(*dir, workflow.FileName), formatFile, count(int64(draft.Records), "record", "records"), args[0], *dir)
		return err
	})
	return command
}

func readDraft(sample string) (draft starter.Draft, err error) {
	file, err := os.Open(sample)
	if err != nil {
		return draft, err
	}
	defer file.Close()
	if draft, err = starter.Read(decompress(file)); err != nil {
		return draft, fmt.Errorf("%s: %w", sample, err)
	}
	return draft, nil
}

var globSigns = regexp.MustCompile(`[*?[\\]`)

// writeDraft makes a workflow that reads the sample where it is.
func writeDraft(draft starter.Draft, sample, dir string) error {
	sample, sampleErr := filepath.Abs(sample)
	home, homeErr := filepath.Abs(dir)
	in, inErr := filepath.Rel(home, filepath.Dir(sample))
	if err := cmp.Or(sampleErr, homeErr, inErr); err != nil {
		return err
	}
	files := [][2]string{
		{filepath.Join(dir, starter.FormatFileName), draft.Format},
		{filepath.Join(dir, workflow.FileName), draft.Workflow(filepath.Base(home), in, globSigns.ReplaceAllString(filepath.Base(sample), `\$0`))},
	}
	for _, file := range files {
		if _, err := os.Lstat(file[0]); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s is in the way; name another folder with --dir", file[0])
		}
	}
	err := os.MkdirAll(dir, 0o777)
	for _, file := range files {
		err = cmp.Or(err, os.WriteFile(file[0], []byte(file[1]), 0o666))
	}
	return err
}
