package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/dryrun/scaffold"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/record/wrapping"
	"github.com/weir/weir/internal/workflow"
)

func (p *program) initCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "init {FILE | --example NAME}",
		Short:   "Draft a workflow from a sample of CSV, JSON or XML, or write out an example",
		Example: "  weir init exports/usage.csv --dir meters\n  weir init --example rate-calls",
	}
	dir := command.Flags().String("dir", "", "the `folder` to write to (default: the name of the example, or of the sample without its ending)")
	example := command.Flags().String("example", "", "the `name` of an example: "+strings.Join(scaffold.Examples(), ", "))
	_ = command.RegisterFlagCompletionFunc("example", cobra.FixedCompletions(scaffold.Examples(), cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	command.Args = func(_ *cobra.Command, args []string) error {
		if *example == "" {
			return oneArgument("the sample")(command, args)
		} else if len(args) > 0 {
			return errors.New("--example takes no sample; to name its folder, use --dir")
		}
		return nil
	}
	return withWork(command, func(_ context.Context, args []string) error {
		if *example != "" {
			return p.initExample(*example, cmp.Or(*dir, *example))
		}
		stem, _, _ := strings.Cut(filepath.Base(args[0]), ".")
		return p.initDraft(args[0], cmp.Or(*dir, stem))
	})
}

func (p *program) initDraft(sample, dir string) error {
	draft, err := readDraft(sample)
	if errors.Is(err, fs.ErrNotExist) && slices.Contains(scaffold.Examples(), sample) {
		return fmt.Errorf("%w; did you mean --example %s?", err, sample)
	} else if err != nil {
		return err
	}
	formatFile := filepath.Join(dir, scaffold.FormatFileName)
	var notes string
	for _, note := range draft.Notes {
		notes += "\n" + printable(note)
	}
	return p.say(writeDraft(draft, sample, dir), "Wrote %s and %s, guessing from %s.%s\nCheck the types, and then try:\n  weir decode %s %s\n  weir run %s --try",
		filepath.Join(dir, workflow.FileName), formatFile, count(int64(draft.Records), "record", "records"), notes, shellWord(formatFile), shellWord(sample), shellWord(dir))
}

func readDraft(sample string) (draft scaffold.Draft, err error) {
	err = compression.EachSource(sample, wrapping.Text, func(suffix string, raw io.Reader, _ int64) error {
		if draft, err = scaffold.Read(compression.Open(raw, wrapping.Text)); err != nil {
			return fmt.Errorf("%s%s: %w", sample, suffix, err)
		}
		return fs.SkipAll // the first file of an archive stands for the others
	})
	if errors.Is(err, fs.SkipAll) {
		return draft, nil
	}
	return draft, err
}

// writeDraft makes a workflow that reads the sample where it is.
func writeDraft(draft scaffold.Draft, sample, dir string) error {
	sample, sampleErr := filepath.Abs(sample)
	home, homeErr := filepath.Abs(dir)
	in, inErr := filepath.Rel(home, filepath.Dir(sample))
	if err := cmp.Or(sampleErr, homeErr, inErr); err != nil {
		return err
	}
	return writeNew(dir, map[string][]byte{
		scaffold.FormatFileName: []byte(draft.Format),
		workflow.FileName:       []byte(draft.Workflow(filepath.Base(home), in, scaffold.Literal(filepath.Base(sample)))),
	})
}

func writeNew(dir string, files map[string][]byte) error {
	if err := scaffold.Write(dir, files); err != nil {
		return fmt.Errorf("%w; name another folder with --dir", err)
	}
	return nil
}

func (p *program) initExample(name, dir string) error {
	files, err := scaffold.Example(name)
	if err != nil {
		return misuse{err}
	}
	if err := writeNew(dir, files); err != nil {
		return err
	}
	next := "weir run " + shellWord(dir)
	if files[ownSystemFile] != nil {
		next += " --system " + shellWord(filepath.Join(dir, ownSystemFile))
	}
	return p.say(nil, "Wrote the example. Read %s, and then try:\n  %s", filepath.Join(dir, workflow.FileName), next)
}
