package cli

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

// An outputFlag is -o. Without it, a command prints for a person.
type outputFlag struct {
	format  string
	formats []string
}

// itemList is the machine form of many results, under kubectl's key.
type itemList[T any] struct {
	Items []T `json:"items"`
}

func listOf[T any](items []T) itemList[T] { return itemList[T]{append([]T{}, items...)} }

func (f *outputFlag) register(cmd *cobra.Command, more ...string) {
	f.formats = append([]string{"json", "yaml"}, more...)
	cmd.Flags().VarP(f, "output", "o", "one of "+strings.Join(f.formats, ", "))
	completeFlag(cmd, "output", f.formats...)
}

// Set implements pflag.Value.
func (f *outputFlag) Set(value string) error {
	if !slices.Contains(f.formats, value) {
		return fmt.Errorf("write one of %s", strings.Join(f.formats, ", "))
	}
	f.format = value
	return nil
}

func (f *outputFlag) String() string { return f.format }

// Type implements pflag.Value.
func (f *outputFlag) Type() string { return "string" }

func (f *outputFlag) forMachine() bool { return f.format == "json" || f.format == "yaml" }

// printResult writes a result in the format asked for, where text gives the one for a person.
func printResult[T any](out io.Writer, f outputFlag, result T, text func() string) error {
	switch f.format {
	case "json":
		return writeJSON(out, result)
	case "yaml":
		data, err := yaml.Marshal(result)
		if err == nil {
			_, err = out.Write(data)
		}
		return err
	}
	_, err := io.WriteString(out, printable(text()))
	return err
}

func writeJSON[T any](out io.Writer, result T) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// printable keeps text that a tenant wrote from moving an administrator's cursor.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func warn(env Env, text string) { fmt.Fprint(env.Err, printable(fill("warning: ", text))) }

// labelled writes a paragraph beside a label, or nothing for an empty one.
func labelled(label, text string) string {
	if text == "" {
		return ""
	}
	return fill(fmt.Sprintf("%-11s", label+":"), text)
}

// aligned lays rows out in columns.
func aligned(rows [][]string) string {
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

// countOrDash writes a count in which zero means none.
func countOrDash(count int32) string {
	if count == 0 {
		return "-"
	}
	return fmt.Sprint(count)
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// saveAs writes a file, unless the path is empty.
func saveAs(path string, write func(io.Writer) error) error {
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

// fill breaks a paragraph into lines of 80 columns, which hang under a bullet.
func fill(bullet, text string) string {
	const width = 80
	lines := wordwrap.WrapString(strings.Join(strings.Fields(text), " "), uint(max(width-len(bullet), 1)))
	return bullet + strings.ReplaceAll(lines, "\n", "\n"+strings.Repeat(" ", len(bullet))) + "\n"
}
