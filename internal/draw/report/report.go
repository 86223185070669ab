// Package report writes a page of text, tables and charts as one HTML file that loads nothing and runs no script.
package report

import (
	"bytes"
	_ "embed" // The template.
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"

	"github.com/tidetable/tidetable/internal/draw/chart"
)

// A Page is plain text throughout: nothing in it is taken for markup.
type Page struct {
	Title, Subtitle string
	Sections        []Section
}

// A Section shows those of its parts that are set, in this order.
type Section struct {
	Heading string
	// Callout is a sentence that stands out. Good colours it as good news.
	Callout    string
	Good       bool
	Paragraphs []string
	Table      *Table
	Items      []Item
	Figure     *chart.Figure
	// Description says what the figure shows, to someone who cannot see it.
	Description string
}

// A Table has names in its first column, and figures in the rest.
type Table struct {
	Header []string
	Rows   [][]string
	// Total is a last row that stands out.
	Total []string
}

// An Item of a list may begin with something to type.
type Item struct{ Code, Text string }

//go:embed page.html
var markup string

// Write renders the page.
func (p Page) Write(out io.Writer) error {
	page, err := template.New("page").Funcs(template.FuncMap{"image": image, "anchor": p.anchor}).Parse(markup)
	if err != nil {
		return err
	}
	return page.Execute(out, p)
}

// anchor returns the id of the section with a heading, or "". A table's row of that name links to it.
func (p Page) anchor(heading string) string {
	if i := slices.IndexFunc(p.Sections, func(s Section) bool { return s.Heading == heading }); i >= 0 && heading != "" {
		return fmt.Sprint("section-", i)
	}
	return ""
}

// image embeds a figure as a picture, in which a browser treats nothing as part of the page.
func image(figure *chart.Figure) (template.URL, error) {
	var svg bytes.Buffer
	err := figure.WriteSVG(&svg)
	return template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg.Bytes())), err
}
