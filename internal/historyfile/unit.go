package historyfile

import (
	"slices"
	"strings"
)

// prefixes are the multipliers of SI, of Kubernetes' quantities and of Grafana's "short" format, longest first.
var prefixes = []struct {
	name   string
	factor float64
}{
	{"Mil", 1e6}, {"Bil", 1e9}, {"Tri", 1e12},
	{"Ki", 1 << 10}, {"Mi", 1 << 20}, {"Gi", 1 << 30}, {"Ti", 1 << 40}, {"Pi", 1 << 50},
	{"k", 1e3}, {"K", 1e3}, {"M", 1e6}, {"G", 1e9}, {"T", 1e12}, {"P", 1e15},
	{"m", 1e-3}, {"µ", 1e-6}, {"μ", 1e-6}, {"u", 1e-6}, {"n", 1e-9},
}

// prefixed are the units that a prefix can be joined to. In any other, as in "msg/s", the first letter is no prefix.
var prefixed = []string{"", "B", "b", "bit", "B/s", "b/s", "bit/s", "Bps", "bps", "p/s", "pps", "s", "Hz", "cores"}

var impliedUnits = map[string]string{"m": "cores", "n": "cores", "Ki": "B", "Mi": "B", "Gi": "B"}

// parseUnit splits "MiB" into 1048576 and "B". Grafana changes the prefix from one row to the next.
func parseUnit(suffix string) (factor float64, unit string) {
	for _, prefix := range prefixes {
		if rest, ok := strings.CutPrefix(suffix, prefix.name); ok && (slices.Contains(prefixed, rest) || rest[0] == ' ') {
			return prefix.factor, strings.TrimSpace(rest)
		}
	}
	return 1, suffix
}
