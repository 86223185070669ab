package integration

import (
	"encoding/json"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidetable/tidetable/test/internal/testbed"
)

var recordSurface = flag.String("record-surface", "", "RELEASE=DIR: store what the source in DIR offers to programs, in testdata/surfaces")

// A surface is all that a program may be written against, one thing to a line.
type surface struct {
	t     *testing.T
	root  string
	lines []string
}

func (s *surface) add(parts ...string) { s.lines = append(s.lines, strings.Join(parts, " ")) }

func (s *surface) read(name string) string {
	text, err := os.ReadFile(filepath.Join(s.root, name))
	if err != nil {
		s.t.Fatal(err)
	}
	return string(text)
}

func (s *surface) addMatches(kind, pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		s.add(kind, match[1])
		found = append(found, match[1])
	}
	return found
}

func (s *surface) addCommands() {
	binary := filepath.Join(s.t.TempDir(), "tidetable")
	testbed.Run(s.t, exec.Command("go", "build", "-C", s.root, "-buildvcs=false", "-o", binary, "./cmd/tidetable")).OK()
	help := func(args ...string) string {
		return testbed.Run(s.t, exec.Command(binary, append(args, "--help")...)).OK().Stdout
	}
	for _, command := range s.addMatches("command", `(?m)^  ([a-z]+)  +[A-Z]`, help()) {
		s.addMatches("flag "+command, `(?m)^  (-\w), --`, help(command))
		s.addMatches("flag "+command, `(?m)^  (?:-\w,|   ) (--[\w-]+)`, help(command))
	}
}

type valueSchema struct{ Properties map[string]valueSchema }

func (s *surface) addValues(path string, schema valueSchema) {
	for name, inner := range schema.Properties {
		s.add("value", path+name)
		s.addValues(path+name+".", inner)
	}
}

func typesOf(fields *ast.FieldList) string {
	var list []string
	for i := 0; fields != nil && i < len(fields.List); i++ {
		list = append(list, slices.Repeat([]string{types.ExprString(fields.List[i].Type)}, max(1, len(fields.List[i].Names)))...)
	}
	return "(" + strings.Join(list, ", ") + ")"
}

func (s *surface) addNames(pkg string, node ast.Node) bool {
	switch n := node.(type) {
	case *ast.FuncDecl:
		if n.Name.IsExported() && (n.Recv == nil || ast.IsExported(strings.TrimLeft(typesOf(n.Recv), "(*"))) {
			s.add("go", pkg, typesOf(n.Recv), n.Name.Name, typesOf(n.Type.Params), typesOf(n.Type.Results))
		}
	case *ast.ValueSpec:
		for _, name := range n.Names {
			if name.IsExported() {
				s.add("go", pkg, name.Name)
			}
		}
	case *ast.TypeSpec:
		if !n.Name.IsExported() {
			return false
		}
		s.add("go", pkg, n.Name.Name)
		for i, fields := 0, fieldsOf(n); i < len(fields); i++ {
			for _, name := range fields[i].Names {
				if name.IsExported() {
					s.add("go", pkg, n.Name.Name+"."+name.Name, types.ExprString(fields[i].Type))
				}
			}
		}
	default:
		return true
	}
	return false
}

func fieldsOf(spec *ast.TypeSpec) []*ast.Field {
	if structure, ok := spec.Type.(*ast.StructType); ok {
		return structure.Fields.List
	}
	return nil
}

// addFields goes by name alone, so that a type may move. It leaves out the code that reads other programs' JSON.
func (s *surface) addFields() {
	others := regexp.MustCompile(`^(test/|\.)|_test\.go$|/(historyfile/|prom/|manifest|manager)`)
	err := fs.WalkDir(os.DirFS(s.root), ".", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") && !others.MatchString(path) {
			s.addMatches("json", `json:"(\w+)`, s.read(path))
		}
		return err
	})
	if err != nil {
		s.t.Fatal(err)
	}
}

// surfaceOf takes settings and metrics from the docs, which other tests hold to the code.
func surfaceOf(t *testing.T, root string) []string {
	s := &surface{t: t, root: root}
	s.addCommands()
	s.addFields()
	_, generated, _ := strings.Cut(s.read("docs/settings.md"), "<!-- generated -->")
	generated, _, _ = strings.Cut(generated, "<!-- end -->")
	s.addMatches("setting", "(?m)^\\| `([a-z-]+)` \\|", generated)
	s.addMatches("metric", "`(tidetable_\\w+)`", s.read("docs/monitoring.md"))
	var schema valueSchema
	if err := json.Unmarshal([]byte(s.read("manifests/chart/values.schema.json")), &schema); err != nil {
		t.Fatal(err)
	}
	s.addValues("", schema)
	// This is the only Go package that programs may import.
	const pkg = "schedule"
	paths, _ := filepath.Glob(filepath.Join(root, pkg, "*.go"))
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		ast.Inspect(file, func(node ast.Node) bool { return s.addNames(pkg, node) })
	}
	return slices.Compact(slices.Sorted(slices.Values(s.lines)))
}

func TestWhatEachReleaseOfferedIsStillThere(t *testing.T) {
	testbed.NeedTools(t)
	t.Parallel()
	if release, root, ok := strings.Cut(*recordSurface, "="); ok {
		if err := os.WriteFile(fmt.Sprintf("testdata/surfaces/%s.txt", release), []byte(strings.Join(surfaceOf(t, root), "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	today := surfaceOf(t, testbed.Path("."))
	releases, _ := filepath.Glob("testdata/surfaces/*.txt")
	if len(releases) == 0 {
		t.Fatal("no release is on record")
	}
	for _, path := range releases {
		for line := range strings.Lines((&surface{t: t}).read(path)) {
			if _, kept := slices.BinarySearch(today, strings.TrimSpace(line)); !kept {
				t.Errorf("%s has what is gone: %s", filepath.Base(path), line)
			}
		}
	}
}
