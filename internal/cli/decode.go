package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/internal/record/arena"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/record/wrapping"
	"github.com/weir/weir/internal/record/xlsx"
	"github.com/weir/weir/pkg/agent"
)

func (p *program) decodeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "decode FORMAT FILE",
		Short:   "Print each record of a file as a JSON object",
		Long:    "Print each record of a file as a JSON object.\n\nFORMAT is a format file that ends in .yaml, or asterisk, csv, cucm, freeswitch, jsonl, nem12 or radius-detail.\nFILE may be compressed, a zip archive, an .xlsx workbook, or - for standard input.",
		Example: "  weir decode asterisk --timezone Europe/London Master.csv",
		Args:    cobra.ExactArgs(2),
	}
	command.ValidArgsFunction = func(_ *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
		for _, f := range p.Catalog.Formats.Formats {
			if len(args) == 0 && f.NewDecoder != nil && strings.HasPrefix(f.Name, typed) {
				names = append(names, f.Name)
			}
		}
		return names, cobra.ShellCompDirectiveDefault // which offers files if no name fits
	}
	command.AddCommand(p.decodeBERCommand(), p.decodeXMLCommand())
	var options format.ReadOptions
	flags := command.Flags()
	flags.StringVar(&options.Separator, "separator", "", "the `character` between columns (default: as the file shows)")
	flags.StringSliceVar(&options.Columns, "columns", nil, "the `names` of the columns, for a file with no header")
	flags.IntVar(&options.SkipLines, "skip-lines", 0, "the `number` of lines to pass over at the top")
	flags.StringVar(&options.TimeLayout, "time-layout", "", "how times are written, as Go's reference `time`")
	flags.StringVar(&options.Timezone, "timezone", "", "the `zone` of times that name none (default UTC)")
	flags.StringVar(&options.DecimalMark, "decimal-mark", "", "the `character` before a number's fraction (default: as the file shows)")
	flags.BoolVar(&options.Framing, "framing", false, "print a format file's headers, parents and trailers too")
	sheet := flags.String("sheet", "", "the `name` of the sheet to read, in a workbook that has several")
	// A message names a setting as a workflow writes it.
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	return withWork(command, func(ctx context.Context, args []string) error {
		chosen, err := p.Catalog.Formats.Open(args[0])
		if _, inFile := errors.AsType[config.Report](err); inFile {
			return err
		} else if err != nil {
			return misuse{err}
		}
		if chosen.NewDecoder == nil {
			return misuse{fmt.Errorf("the format %s can only be written", chosen.Name)}
		}
		if xlsx.IsWorkbook(args[1]) {
			options.Separator = ","
		}
		decoder, err := chosen.NewDecoder(nil, options)
		if err != nil {
			return misuse{err}
		}
		p.warn(chosen.Warnings)
		if xlsx.IsWorkbook(args[1]) {
			return p.decodeSheet(ctx, args[1], *sheet, decoder)
		}
		return p.decodeFile(ctx, args[1], chosen.Unwrapping(), decoder)
	})
}

func (p *program) decodeSheet(ctx context.Context, path, sheet string, decoder agent.Decoder) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if content, err = xlsx.ToCSV(content, sheet); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return p.decode(ctx, path, decoder.Decode(stream.New(bytes.NewReader(content)), nil))
}

func (p *program) warn(warnings config.Report) {
	if len(warnings) > 0 {
		fmt.Fprintln(p.stderr, warnings)
	}
}

func (p *program) decodeFile(ctx context.Context, path string, goal wrapping.Goal, decoder agent.Decoder) error {
	return readSources(path, goal, func(name string, in agent.Stream) error { return p.decode(ctx, name, decoder.Decode(in, nil)) })
}

// readSources gives read the content of a file, of each file in an archive, or of standard input if the path is -.
func readSources(path string, goal wrapping.Goal, read func(name string, in agent.Stream) error) error {
	if path == "-" {
		return read(path, stream.New(compression.Open(os.Stdin, goal)))
	}
	var faults error
	err := compression.EachSource(path, goal, func(suffix string, raw io.Reader, _ int64) error {
		faults = errors.Join(faults, read(path+suffix, stream.New(compression.Open(raw, goal))))
		return nil
	})
	return errors.Join(err, faults)
}

// decode prints the good records and names the bad ones.
func (p *program) decode(ctx context.Context, name string, reader agent.RecordReader) (err error) {
	out := bufio.NewWriterSize(p.stdout, 64<<10)
	defer func() { err = errors.Join(err, out.Flush()) }()
	var records arena.Arena
	var skipped int64
	for ctx.Err() == nil {
		records.Reset()
		record, err := reader.Read(&records)
		if bad, isBad := errors.AsType[*agent.BadRecord](err); isBad {
			fmt.Fprintln(p.stderr, printable(placeOf(name, bad)+": "+bad.Message))
			skipped++
			_, err = io.Copy(io.Discard, bad.Bytes)
		} else if err == nil {
			var line []byte
			if line, err = jsonl.Append(out.AvailableBuffer(), record); err == nil {
				_, err = out.Write(line)
			}
		}
		switch {
		case errors.Is(err, io.EOF):
			return undecoded(name, skipped)
		case err != nil:
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return errReported
}

// undecoded fails a file that had bad records.
func undecoded(name string, skipped int64) error {
	if skipped == 0 {
		return nil
	}
	return fmt.Errorf("%s: %s could not be decoded", name, count(skipped, "record", "records"))
}

func placeOf(file string, bad *agent.BadRecord) string {
	if bad.Line == 0 {
		return fmt.Sprintf("%s: offset %d", file, bad.Offset)
	}
	return fmt.Sprintf("%s:%d", file, bad.Line)
}
