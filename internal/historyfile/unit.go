package historyfile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// A unit is a multiple of a base such as "cores", "B" or "req/s". A bare prefix has no base.
type unit struct {
	factor float64
	base   string
}

// prefixes are the multipliers of SI, of Kubernetes' quantities and of Grafana's "short" format.
var prefixes = map[string]float64{
	"": 1, "k": 1e3, "kilo": 1e3, "mega": 1e6, "mil": 1e6, "g": 1e9, "giga": 1e9, "bil": 1e9, "t": 1e12, "tera": 1e12, "tri": 1e12, "p": 1e15,
	"ki": 1 << 10, "kibi": 1 << 10, "mi": 1 << 20, "mebi": 1 << 20, "gi": 1 << 30, "gibi": 1 << 30, "ti": 1 << 40, "pi": 1 << 50,
	"m": 1e-3, "milli": 1e-3, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "micro": 1e-6, "n": 1e-9, "nano": 1e-9, "millis": 1e-3, "nanos": 1e-9,
}

// unitForm is a prefix, a base and a time that it is per. Each base has a group, whose name is in bases.
var (
	unitForm = regexp.MustCompile(`^(millis|nanos|\pL*?)(?:(v?cores?|v?cpus?)|(by?|bytes?)|(bits?)|(s|secs?|seconds?)|(hz)|(%|percent(?:age)?)|` +
		`((?:req|request|op|operation|msg|message|job|task|token|event|call|hit|conn|connection|session|user|packet|count|c|io|rd|wr)s?|quer(?:y|ies)|[rqtp]p[sm]|p/s)|)` +
		`(?:(?:/|per|p)(s|m|h)(?:ec|econd|in|inute|r|our)?)?$`)
	bases = []string{"cores", "B", "bit", "s", "Hz", "%"}
)

// parseUnit reads such as "MiB", "millicores", "K req/s" and "BytesPerSecond" in any case, since headings are typed by hand.
// It is false for any other text, whose size nobody could vouch for.
func parseUnit(text string) (unit, bool) {
	match := unitForm.FindStringSubmatch(strings.ToLower(strings.Join(strings.Fields(text), "")))
	if match == nil || prefixes[match[1]] == 0 {
		return unit{1, text}, false
	}
	u := unit{prefixes[match[1]], strings.TrimSuffix(match[8], "s")}
	for i, base := range bases {
		if match[2+i] != "" {
			u.base = base
		}
	}
	// There are no millibytes, and no megacores.
	if whole := match[3]+match[4]+match[6] != ""; match[1] == "m" && (whole || text[0] == 'M' && match[2]+match[5] == "") {
		u.factor = 1e6
	}
	if match[9] != "" {
		if match[3] == "b" && strings.Contains(text, "b") {
			u.base = "bit"
		}
		u.base += "/" + match[9]
	}
	return u, true
}

// quantityBases are what the bare prefixes of Kubernetes' quantities stand for.
var quantityBases = map[float64]string{1e-3: "cores", 1e-9: "cores", 1 << 10: "B", 1 << 20: "B", 1 << 30: "B", 1 << 40: "B"}

// measures returns the base, or the one that a bare prefix stands for.
func (u unit) measures() string { return cmp.Or(u.base, quantityBases[u.factor]) }

var (
	headingWord = regexp.MustCompile(`[\pL\x{FFFD}]{2,}`)
	inBrackets  = regexp.MustCompile(`[ _][(\[]([^()\[\]]+)[)\]]$`)
	shareWord   = regexp.MustCompile(`(?i)%|percent|pct|utili[sz]ation|(^|[^a-z])(util|ratio|fraction)`)
)

// unitOfHeading returns the unit that a heading names, or the zero unit. It is false for brackets that hold no known one.
func unitOfHeading(heading string) (named unit, known bool) {
	if shareWord.MatchString(heading) {
		return unit{1, "%"}, true
	}
	if match := inBrackets.FindStringSubmatch(heading); match != nil {
		return parseUnit(match[1])
	}
	for _, word := range headingWord.FindAllString(heading, -1) {
		// These two are too often part of a name or of a query.
		if u, _ := parseUnit(word); (u.measures() == CPU.base || u.measures() == Memory.base) && !slices.Contains([]string{"cpu", "by"}, strings.ToLower(word)) {
			named = u
		}
	}
	return named, true
}
