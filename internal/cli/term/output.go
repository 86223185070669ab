package term

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"
)

// An OutputFlag is -o. Without it, a command prints for a person.
type OutputFlag struct {
	Format  string
	formats []string
}

// A List is the machine form of many results, under kubectl's key.
type List[T any] struct {
	Items []T `json:"items"`
}

// ListOf prints no items as [], not null.
func ListOf[T any](items []T) List[T] { return List[T]{append([]T{}, items...)} }

// Register adds -o, with json, yaml and any more formats.
func (f *OutputFlag) Register(cmd *cobra.Command, more ...string) {
	f.formats = append([]string{"json", "yaml"}, more...)
	cmd.Flags().VarP(f, "output", "o", "one of "+strings.Join(f.formats, ", "))
	CompleteFlag(cmd, "output", f.formats...)
}

// Set implements pflag.Value.
func (f *OutputFlag) Set(value string) error {
	if !slices.Contains(f.formats, value) {
		return fmt.Errorf("write one of %s", strings.Join(f.formats, ", "))
	}
	f.Format = value
	return nil
}

func (f *OutputFlag) String() string { return f.Format }

// Type implements pflag.Value.
func (f *OutputFlag) Type() string { return "string" }

// ForMachine reports whether standard output is to hold nothing but the result.
func (f *OutputFlag) ForMachine() bool {
	return f.Format == "json" || f.Format == "yaml" || f.Format == "csv"
}

// PrintResult writes a result in the format asked for, where text gives the one for a person.
func PrintResult[T any](out io.Writer, f OutputFlag, result T, text func() string) error {
	switch f.Format {
	case "json":
		return WriteJSON(out, result)
	case "yaml":
		data, err := yaml.Marshal(result)
		if err == nil {
			_, err = out.Write(data)
		}
		return err
	}
	_, err := io.WriteString(out, Printable(text()))
	return err
}

// WriteJSON indents, and leaves HTML characters as they are.
func WriteJSON[T any](out io.Writer, result T) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// Printable keeps text that a tenant wrote from moving an administrator's cursor.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// Warn writes a paragraph to standard error.
func Warn(env Env, text string) { fmt.Fprint(env.Err, Printable(Fill("warning: ", text))) }

// Labelled writes a paragraph beside a label, or nothing for an empty one.
func Labelled(label, text string) string {
	if text == "" {
		return ""
	}
	return Fill(fmt.Sprintf("%-11s", label+":"), text)
}

// Listed writes a heading and a bullet for each item, after an empty line, or nothing where there are no items.
func Listed(heading string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	text := "\n" + heading + ":\n"
	for _, item := range items {
		text += Fill("- ", item)
	}
	return text
}

// Aligned lays rows out in columns.
func Aligned(rows [][]string) string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush() // A Builder does not fail.
	var trimmed strings.Builder
	for line := range strings.Lines(b.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return trimmed.String()
}

// Table is Aligned, with its first row in capitals.
func Table(rows [][]string) string {
	header := slices.Clone(rows[0])
	for i := range header {
		header[i] = strings.ToUpper(header[i])
	}
	return Aligned(append([][]string{header}, rows[1:]...))
}

// CountOrDash writes a count in which zero means none.
func CountOrDash(count int32) string {
	if count == 0 {
		return "-"
	}
	return fmt.Sprint(count)
}

// Counted writes such as "1 error" or "2 errors".
func Counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// SaveAs writes a file, unless the path is empty.
func SaveAs(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	if err = write(out); err == nil {
		err = out.Flush()
	}
	return errors.Join(err, file.Close())
}

// Fill breaks a paragraph into lines of 80 columns, which hang under a bullet.
func Fill(bullet, text string) string {
	const width = 80
	lines := wordwrap.WrapString(strings.Join(strings.Fields(text), " "), uint(max(width-len(bullet), 1)))
	return bullet + strings.ReplaceAll(lines, "\n", "\n"+strings.Repeat(" ", len(bullet))) + "\n"
}
