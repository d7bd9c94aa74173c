package script

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// prelude declares weir's primitives as the Go types whose operators and constants
// they borrow. That tells go/types what is allowed; the compiler gives the meaning.
const prelude = `package ` + packageName + `
type (
	float    = float64
	decimal  float64
	duration int64
	time     string
	ip       string
	bytes    string
)
const (
	millisecond duration = 1e6
	second               = 1000 * millisecond
	minute               = 60 * second
	hour                 = 60 * minute
)
`

// world is what a script can name without declaring it, as go/types sees it.
type world struct {
	// pkg is the script's own package, and outer that of the declarations made for it.
	pkg, outer *types.Package

	builtins    map[types.Object]builtin
	tables      map[types.Object]agent.Table
	methods     map[types.Object]method
	goTypes     map[*udr.Type]types.Type
	descriptors map[types.Type]*udr.Type
}

// newWorld declares the script's own names first, then the workflow's, the build's and
// the built-in ones. The first declaration of a name hides the others.
func newWorld(config agent.Config, tree *ast.File) *world {
	w := &world{
		pkg:         types.NewPackage(packageName, packageName),
		builtins:    map[types.Object]builtin{},
		tables:      map[types.Object]agent.Table{},
		methods:     map[types.Object]method{},
		goTypes:     map[*udr.Type]types.Type{},
		descriptors: map[types.Type]*udr.Type{},
	}
	w.addPrelude()
	own := topLevelNames(tree)
	declare := func(object types.Object) {
		if !slices.Contains(own, object.Name()) {
			w.pkg.Scope().Insert(object)
		}
	}

	var records []*udr.Type
	for _, table := range config.Tables() {
		w.nameRows(table)
		declare(w.tableVariable(table))
		records = append(records, table.Row())
	}
	for _, name := range config.System().Types().Names() {
		t, _ := config.System().Types().Find(name)
		records = append(records, t)
	}
	for _, table := range config.Tables() {
		if bands, can := table.(bandTable); can && bands.HasBands() {
			records = append(records, bands.Piece())
		}
	}
	for _, t := range slices.Insert(records, 0, config.Input()) {
		declare(w.goType(t).(*types.Named).Obj())
	}
	for _, f := range config.Functions() {
		declare(w.ownFunction(f))
	}
	for _, name := range w.outer.Scope().Names() {
		declare(w.outer.Scope().Lookup(name))
	}
	return w
}

// checkedPrelude returns the package of the built-in declarations. All scripts share it, and none changes it.
var checkedPrelude = sync.OnceValue(func() *types.Package {
	text := prelude
	for _, b := range allBuiltins() {
		text += "func " + b.signature + " { panic(0) }\n"
	}
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "", text, parserMode)
	var checked *types.Package
	if err == nil {
		checked, err = new(types.Config).Check(packageName, files, []*ast.File{file}, nil)
	}
	if err != nil {
		panic("script: the built-in declarations are wrong: " + err.Error())
	}
	checked.SetName("") // or messages would qualify every name with it
	return checked
})

func (w *world) addPrelude() {
	w.outer = checkedPrelude()
	for _, b := range allBuiltins() {
		w.builtins[w.outer.Scope().Lookup(b.name())] = b
	}
	for _, t := range []*udr.Type{udr.DecimalType, udr.DurationType, udr.TimeType, udr.IPType, udr.BytesType} {
		w.descriptors[w.goType(t)] = t
	}
}

func topLevelNames(tree *ast.File) []string {
	var names []string
	ast.Inspect(tree, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			names = append(names, node.Name.Name)
			return false
		case *ast.ValueSpec:
			for _, name := range node.Names {
				names = append(names, name.Name)
			}
			return false
		}
		return true
	})
	return names
}

// nameRows keeps a table from hiding the type of its rows.
func (w *world) nameRows(table agent.Table) {
	if table.Row().String() == table.Name() {
		w.recordType(table.Row(), identifier(table.Name()+"Row"))
	}
}

// isRow reports whether t is the type of a lookup table's rows.
func (w *world) isRow(t *udr.Type) bool {
	for _, table := range w.tables {
		if table.Row() == t {
			return true
		}
	}
	return false
}

// goType returns the type that stands for a descriptor.
func (w *world) goType(t *udr.Type) types.Type {
	switch t.Kind() {
	case udr.KindBool, udr.KindInt, udr.KindString:
		return types.Universe.Lookup(t.Kind().String()).Type()
	case udr.KindList, udr.KindTable:
		return types.NewSlice(w.goType(t.Elem()))
	case udr.KindMap:
		return types.NewMap(w.goType(t.Key()), w.goType(t.Elem()))
	case udr.KindRecord:
		return w.recordType(t, identifier(t.String()))
	default:
		return w.outer.Scope().Lookup(t.Kind().String()).Type()
	}
}

func (w *world) recordType(t *udr.Type, name string) types.Type {
	if known, found := w.goTypes[t]; found {
		return known
	}
	fields := make([]*types.Var, len(t.Fields()))
	for i, name := range fieldIdentifiers(t) {
		fields[i] = types.NewField(token.NoPos, w.pkg, name, w.goType(t.Fields()[i].Type), false)
	}
	named := types.NewNamed(types.NewTypeName(token.NoPos, w.outer, name, nil), types.NewStruct(fields, nil), nil)
	w.goTypes[t], w.descriptors[named] = named, t
	return named
}

// descriptor is the inverse of goType. It returns nil for a type that scripts do not have.
func (w *world) descriptor(t types.Type) *udr.Type {
	switch t := types.Unalias(t).(type) {
	case *types.Basic:
		switch info := t.Info(); {
		case info&types.IsBoolean != 0:
			return udr.BoolType
		case info&types.IsInteger != 0:
			return udr.IntType
		case info&types.IsFloat != 0:
			return udr.FloatType
		case info&types.IsString != 0:
			return udr.StringType
		}
	case *types.Slice:
		if elem := w.descriptor(t.Elem()); elem != nil {
			return udr.ListType(elem)
		}
	case *types.Map:
		if key, elem := w.descriptor(t.Key()), w.descriptor(t.Elem()); key != nil && elem != nil {
			described, _ := udr.MapType(key, elem) // nil for a key of the wrong kind
			return described
		}
	case *types.Named:
		return w.descriptors[t]
	}
	return nil
}

// identifier formats a name from the workflow as a script does.
func identifier(name string) string {
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '_'
	}, name)
	switch {
	case token.IsKeyword(name), name == "_":
		return name + "_"
	case !token.IsIdentifier(name):
		return "_" + name
	}
	return name
}

// fieldIdentifiers formats the fields of t, each differently. A field whose name is
// an identifier already keeps it.
func fieldIdentifiers(t *udr.Type) []string {
	names := t.FieldNames()
	for i, name := range names {
		spelt := identifier(name)
		for spelt != name && slices.Contains(names, spelt) {
			spelt += "_"
		}
		names[i] = spelt
	}
	return names
}
