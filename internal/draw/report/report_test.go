package report

import (
	"strings"
	"testing"

	"github.com/tidetable/tidetable/internal/draw/chart"
)

func TestAllTextStaysText(t *testing.T) {
	const text = `"><b>`
	var out strings.Builder
	err := Page{Title: text, Subtitle: text, Sections: []Section{{
		Heading: text, Callout: text, Paragraphs: []string{text}, Items: []Item{{text, text}},
		Table:  &Table{Header: []string{text}, Rows: [][]string{{text}}},
		Figure: &chart.Figure{Title: text}, Description: text,
	}}}.Write(&out)
	// The title shows twice, and the figure's is inside its picture.
	if escaped := strings.Count(out.String(), "&#34;&gt;&lt;b&gt;"); err != nil || escaped != 11 || strings.Contains(out.String(), "<b>") {
		t.Errorf("error %v, %d of 11 texts escaped:\n%s", err, escaped, &out)
	}
}
