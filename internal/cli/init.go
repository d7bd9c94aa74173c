package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/examples"
	"github.com/weir/weir/internal/dryrun/scaffold"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/workflow"
)

func (p *program) initCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "init {FILE | --example NAME}",
		Short:   "Draft a workflow from a sample of CSV, JSON or XML, or write out an example",
		Example: "  weir init exports/usage.csv --dir meters\n  weir init --example rate-calls",
	}
	dir := command.Flags().String("dir", "", "the `folder` to write to (default: the name of the example, or of the sample without its ending)")
	example := command.Flags().String("example", "", "the `name` of an example: "+strings.Join(exampleNames(), ", "))
	_ = command.RegisterFlagCompletionFunc("example", cobra.FixedCompletions(exampleNames(), cobra.ShellCompDirectiveNoFileComp)) // the flag exists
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
	if errors.Is(err, fs.ErrNotExist) && slices.Contains(exampleNames(), sample) {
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
	err = compression.EachSource(sample, compression.Text, func(suffix string, raw io.Reader, _ int64) error {
		if draft, err = scaffold.Read(compression.Open(raw, compression.Text)); err != nil {
			return fmt.Errorf("%s%s: %w", sample, suffix, err)
		}
		return fs.SkipAll // the first file of an archive stands for the others
	})
	if errors.Is(err, fs.SkipAll) {
		return draft, nil
	}
	return draft, err
}

var globSigns = regexp.MustCompile(`[*?[\\]`)

// writeDraft makes a workflow that reads the sample where it is.
func writeDraft(draft scaffold.Draft, sample, dir string) error {
	sample, sampleErr := filepath.Abs(sample)
	home, homeErr := filepath.Abs(dir)
	in, inErr := filepath.Rel(home, filepath.Dir(sample))
	if err := cmp.Or(sampleErr, homeErr, inErr); err != nil {
		return err
	}
	match := globSigns.ReplaceAllString(filepath.Base(sample), `\$0`)
	return writeNew(map[string][]byte{
		filepath.Join(dir, scaffold.FormatFileName): []byte(draft.Format),
		filepath.Join(dir, workflow.FileName):       []byte(draft.Workflow(filepath.Base(home), in, match)),
	})
}

// writeNew writes files by their paths, or none of them if any is there already.
func writeNew(files map[string][]byte) error {
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s is in the way; name another folder with --dir", path)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%w; name another folder with --dir", err)
		}
	}
	for path, content := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, 0o666); err != nil {
			return err
		}
	}
	return nil
}

func exampleNames() []string {
	names, _ := fs.Glob(examples.Files, "*") // the pattern is valid
	return names
}

func (p *program) initExample(name, dir string) error {
	if names := exampleNames(); !slices.Contains(names, name) {
		return misuse{fmt.Errorf("unknown example %q; choose from %s", name, strings.Join(names, ", "))}
	}
	files := map[string][]byte{}
	err := fs.WalkDir(examples.Files, name, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		files[filepath.Join(dir, strings.TrimPrefix(path, name))], err = examples.Files.ReadFile(path)
		return err
	})
	if err != nil {
		return err
	}
	if err := writeNew(files); err != nil {
		return err
	}
	// The samples are complete, so the first run need not wait for them to settle.
	settled := time.Now().Add(-time.Minute)
	for path := range files {
		if err := os.Chtimes(path, settled, settled); err != nil {
			return err
		}
	}
	next := "weir run " + shellWord(dir)
	if system := filepath.Join(dir, ownSystemFile); files[system] != nil {
		next += " --system " + shellWord(system)
	}
	return p.say(nil, "Wrote the example. Read %s, and then try:\n  %s", filepath.Join(dir, workflow.FileName), next)
}
