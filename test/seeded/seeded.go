// Package seeded runs property tests on the same cases every time. Only tests import it.
package seeded

import (
	"flag"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// Check tries a property on 1,000 cases. -rapid.seed and -rapid.checks choose others.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	CheckSome(t, 1000, property)
}

// CheckSome is for a slower property. The first call in a test binary sets the number of cases for all.
func CheckSome(t *testing.T, cases int, property func(*rapid.T)) {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(cases), "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			if err := flag.Set(name, value); err != nil {
				t.Fatal(err)
			}
		}
	}
	rapid.Check(t, property)
}
