package radius

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"layeh.com/radius/dictionary"

	"github.com/weir/weir/pkg/agent"
)

// readDictionaries lets a later name for an attribute replace an earlier one, as FreeRADIUS does.
func readDictionaries(paths []agent.Path) (vendors, error) {
	all := vendors{}
	var mistakes error
	for i, path := range paths {
		mistakes = errors.Join(mistakes, all.read(fmt.Sprint("dictionaries.", i), string(path)))
	}
	return all, mistakes
}

func (all vendors) read(setting, path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return agent.Mistakef(setting, "%v", err)
	}
	return all.parse(setting, path, string(content))
}

func (all vendors) parse(setting, path, text string) error {
	parser := dictionary.Parser{Opener: noIncludes{}, IgnoreIdenticalAttributes: true}
	parsed, err := parser.Parse(dictionaryFile{strings.NewReader(simplify(text)), path})
	if wrong, hasLine := errors.AsType[*dictionary.ParseError](err); hasLine {
		message := strings.ReplaceAll(wrong.Inner.Error(), "`", `"`) // the library closes a quote with the wrong mark
		return &agent.Mistake{File: path, Line: wrong.Line, Column: 1, Message: message}
	}
	if err != nil {
		return agent.Mistakef(setting, "%s: %v", path, err)
	}
	if len(parsed.Vendors) == 0 {
		return agent.Mistakef(setting, "%s declares no VENDOR, and only vendors' attributes get names", path)
	}
	for _, declared := range parsed.Vendors {
		if length := declared.GetLengthOctets(); length > 2 { // which the library lets through
			return agent.Mistakef(setting, "%s: %s has format=%d,%d, but a length has 0 to 2 bytes", path, declared.Name, declared.GetTypeOctets(), length)
		}
		all.add(declared)
	}
	return nil
}

type dictionaryFile struct {
	io.Reader
	path string
}

func (f dictionaryFile) Name() string { return f.path }
func (dictionaryFile) Close() error   { return nil }

// noIncludes refuses a file that the workflow does not name, since that would not be deployed with it.
type noIncludes struct{}

func (noIncludes) OpenFile(name string) (dictionary.File, error) {
	return nil, fmt.Errorf("$INCLUDE is not followed; list %s under dictionaries", name)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// simplify rewrites what FreeRADIUS takes and the library's parser does not. Each line keeps its number.
func simplify(text string) string {
	var simple strings.Builder
	depth := 0
	for line := range strings.Lines(lineEnds.Replace(text)) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		switch {
		case len(words) == 0:
		case words[0] == "BEGIN-TLV":
			depth++
		case words[0] == "END-TLV" && depth > 0:
			depth--
		case depth > 0: // the parts of an attribute get no names
		case words[0] == "ATTRIBUTE" && len(words) >= 4:
			simple.WriteString(strings.Join(simplifyAttribute(words), " "))
		default:
			simple.WriteString(strings.Join(words, " "))
		}
		simple.WriteByte('\n')
	}
	return simple.String()
}

var (
	typeAliases = map[string]string{"combo-ip": "ipaddr", "uint8": "byte", "uint16": "short", "uint32": "integer", "uint64": "integer64"}
	// idleFlags do not change how a value is read.
	idleFlags = []string{"secret", "virtual", "internal"}
)

// simplifyAttribute takes the words ATTRIBUTE, the name, the number, the type and any flags.
func simplifyAttribute(words []string) []string {
	if digits, inHex := strings.CutPrefix(words[2], "0x"); inHex {
		if number, err := strconv.ParseUint(digits, 16, 32); err == nil {
			words[2] = strconv.FormatUint(number, 10)
		}
	}
	if alias, has := typeAliases[words[3]]; has {
		words[3] = alias
	}
	if len(words) == 5 {
		flags := slices.DeleteFunc(strings.Split(words[4], ","), func(flag string) bool { return slices.Contains(idleFlags, flag) })
		words[4] = strings.Join(flags, ",")
	}
	return words
}
