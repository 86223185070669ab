// Package seeded runs property tests on the same cases every time. Only tests import it.
package seeded

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// Check tries a property on 1,000 cases. -rapid.seed and -rapid.checks choose others.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			if err := flag.Set(name, value); err != nil {
				t.Fatal(err)
			}
		}
	}
	rapid.Check(t, property)
}
