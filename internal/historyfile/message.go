package historyfile

import (
	"fmt"
	"strconv"
	"strings"
)

// quote shows text from a file, with control characters escaped. Of a long text it keeps both ends, where names differ.
func quote(text string) string {
	const end = 50
	if len(text) > 2*end {
		text = strings.ToValidUTF8(text[:end]+"…"+text[len(text)-end:], "")
	}
	return strconv.Quote(text)
}

func listed(names []string) string {
	return firstOf(len(names), func(i int) string { return quote(names[i]) })
}

// numbered lists some of the names, each with the number that selects it.
func numbered(names []string, some []int) string {
	return firstOf(len(some), func(i int) string { return fmt.Sprint(some[i]+1, " ", quote(names[some[i]])) })
}

func firstOf(n int, item func(i int) string) string {
	const most = 12
	var items []string
	for i := range min(n, most) {
		items = append(items, item(i))
	}
	if n > most {
		items = append(items, fmt.Sprintf("and %d more", n-most))
	}
	return strings.Join(items, ", ")
}

// count returns "1 row" or "2 rows".
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
