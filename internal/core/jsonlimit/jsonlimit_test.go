package jsonlimit

import (
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	list := func(entries int) string { return "[" + strings.Repeat("0,", entries-1) + "0]" }
	for name, c := range map[string]struct {
		text    string
		refused bool
	}{
		"at its limit":                  {`{"few":` + list(3) + `,"many":` + list(1000) + `}`, false},
		"one over":                      {`{"few":` + list(4) + `}`, true},
		"in another case":               {`{"FEW" : ` + list(4) + `}`, true},
		"hidden by a second of its key": {`{"few":` + list(4) + `,"few":[]}`, true},
		"with no limit of its own":      {`{"other":` + list(defaultLimit+1) + `}`, true},
		"after a value that is a key":   {`{"other":["many",` + list(defaultLimit+1) + `]}`, true},
		"inside a long one":             {`{"many":[` + list(defaultLimit+1) + `]}`, true},
		"an object":                     {`{"many":{` + strings.Repeat(`"a":0,`, defaultLimit) + `"a":0}}`, true},
		"commas in a string":            {`{"few":["\\","\",,,,[[["]}`, false},
		"nested without end":            {strings.Repeat("[", 100), true},
		"cut short":                     {`]},{"few":["a\`, false},
	} {
		if err := Check([]byte(c.text), Limits{"few": 3, "many": 1000}); (err != nil) != c.refused {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
