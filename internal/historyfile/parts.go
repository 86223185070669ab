package historyfile

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/tidetable/tidetable/planner/forecast"
)

var (
	labelPair      = regexp.MustCompile(`([\w./-]+)="?([^",}]*)"?`)
	podLabel       = regexp.MustCompile(`(?i)^(k8s.|kube.|kubernetes.)?pod(.?name)?$`)
	containerLabel = regexp.MustCompile(`(?i)^(k8s.|kube.|kubernetes.)?container(.?name)?$`)
	// Beside a pod's name, only these labels divide the load. Without one, all do but those of how it was collected.
	dividingLabel   = regexp.MustCompile(`(?i)cluster|namespace|^(code|status(_code)?|method|path|route|handler|cpu|mode|interface|device|queue|topic|partition)$`)
	collectingLabel = regexp.MustCompile(`^(__name__|job|metrics_path|prometheus.*|.*_replica_*|le|quantile|query_index)$`)

	nameWord = regexp.MustCompile(`/\S*|[\pL\d][\pL\d._-]*`)
	anyWord  = regexp.MustCompile(`\p{Lu}?[\p{Ll}\d]+|\p{Lu}+`)
	// podName ends in an ordinal or holds a hash, which is longer than a version such as "v2".
	podName     = regexp.MustCompile(`[a-z][a-z\d.-]*-(\d|[a-z]{2,}\d|[a-z]\d[a-z\d])[a-z\d]*`)
	measureWord = regexp.MustCompile(`(?i)^(total|sum|all|overall|avg|average|mean|median|min|minimum|max|maximum|peak|p\d\d|limits?|request(s|ed)?|` +
		`quota|capacity|allocatable|threshold|target|cpu|cores|mem|memory|bytes|rss|latency|duration|rps|qps|replicas)$`)
)

// checkParts holds the one rule for combining: no series may cover another, unless the user has named each.
// A total, a limit, a pod beside its containers and a second scrape all do.
func (r *reading) checkParts(all []*series) error {
	if len(r.Columns) >= len(all) {
		return nil
	}
	parts := make([]part, len(all))
	for i, s := range all {
		parts[i] = partOf(s)
	}
	// Names such as "web-a" and "web-b" are of one length and begin alike. Among those, a sum is chance.
	first := all[0].name
	alike := !slices.ContainsFunc(all, func(s *series) bool {
		return len(s.name) != len(first) || !strings.HasPrefix(s.name, first[:len(first)/2])
	})
	for i, p := range parts {
		if r.Combine == Sum && p.coversItself() || !p.pod && !alike && (isSum(parts, i, -1) || isSum(parts, i, +1)) {
			return errCovers(p.name)
		}
	}
	slices.SortStableFunc(parts, func(a, b part) int { return a.from.Compare(b.from) })
	for i, a := range parts {
		for j := i + 1; j < len(parts) && !parts[j].from.After(a.to); j++ {
			// The rates of a container and of its restart share a few minutes.
			b := parts[j]
			shared, longer := min(a.to.Sub(b.from), b.to.Sub(b.from)), max(a.to.Sub(a.from), b.to.Sub(b.from))
			if shared >= min(time.Hour, longer/2) && (a.covers(b) || b.covers(a)) {
				return errCovers(a.name, b.name)
			}
		}
	}
	return nil
}

func errCovers(names ...string) error {
	return fmt.Errorf("the series are not separate parts of one load, as one seems to be a total, a limit, a copy or another measure (see %s): "+
		"keep only the parts with --series or in the query, or name each with --column", listed(names))
}

// A part is the share of the load that a series claims.
type part struct {
	*series
	// Each word narrows the claim, as "web-0" and then "app" do.
	words []string
	// measure is the metric, and the words such as "total" and "memory" that say what is measured and not where.
	measure string
	// pod is set where it has a name such as "web-0", and plain where nothing in it could be a pod's.
	pod, plain bool
	// steady is set where no value differs from the lowest.
	steady   bool
	lowest   float64
	from, to time.Time
}

func partOf(s *series) part {
	labels := model.Metric{}
	// A heading or a cell may be a series as PromQL prints it.
	withoutPairs := func(text string) string {
		for _, pair := range labelPair.FindAllStringSubmatch(text, -1) {
			labels[model.LabelName(pair[1])] = model.LabelValue(pair[2])
		}
		return labelPair.ReplaceAllString(text, "")
	}
	for key, value := range s.labels {
		labels[key] = model.LabelValue(withoutPairs(string(value)))
	}
	text, ofPod := withoutPairs(s.heading), labelOf(labels, podLabel) != ""
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if key := string(name); podLabel.MatchString(key) || containerLabel.MatchString(key) || dividingLabel.MatchString(key) || !ofPod && !collectingLabel.MatchString(key) {
			text += " " + string(labels[name])
		}
	}
	measure := slices.DeleteFunc(anyWord.FindAllString(podName.ReplaceAllString(text, " "), -1), func(word string) bool { return !measureWord.MatchString(word) })
	p := part{
		series: s, words: nameWord.FindAllString(text, -1), measure: strings.ToLower(fmt.Sprint(labels[model.MetricNameLabel], measure)),
		pod: podName.MatchString(text), plain: !ofPod && !strings.Contains(text, "-"),
		steady: true, lowest: s.points[0].Value, from: s.points[0].Time, to: s.points[len(s.points)-1].Time,
	}
	for _, point := range s.points {
		p.steady, p.lowest = p.steady && point.Value == p.lowest, min(p.lowest, point.Value)
	}
	// Many pods may share a heading such as "app", but none shares its name.
	if !p.pod && s.position != "" {
		p.words = append(p.words, s.position)
	}
	return p
}

func labelOf(labels model.Metric, key *regexp.Regexp) (value string) {
	for name := range labels {
		if key.MatchString(string(name)) {
			value = max(value, string(labels[name]))
		}
	}
	return value
}

// covers is true where nothing in p's name sets it apart from other, or p is another kind of thing: another measure,
// a word such as "web" beside a pod, or a level line drawn over a load that moves.
func (p part) covers(other part) bool {
	unmatched := p.words
	for _, word := range other.words {
		if len(unmatched) > 0 && unmatched[0] == word {
			unmatched = unmatched[1:]
		}
	}
	return len(unmatched) == 0 || p.measure != other.measure || p.plain && other.pod ||
		!p.pod && p.steady && !other.steady && p.lowest > other.lowest
}

// coversItself is true of a pod that mostly has several values for one time.
func (p part) coversItself() bool { return p.pod && 3*(len(gapsOf(p.points))+1) < 2*len(p.points) }

// isSum reports whether a part is within 1% of the sum of two or more that follow it in a direction, going round at the end.
func isSum(parts []part, index, direction int) bool {
	const probes = 50
	var rest []point
	var whole float64
	for chunk := range slices.Chunk(parts[index].points, 1+len(parts[index].points)/probes) {
		rest, whole = append(rest, chunk[0]), whole+chunk[0].Value
	}
	for n, left := 1, whole; n < len(parts) && left > 0; n++ {
		other, off := &parts[(index+n*direction+len(parts))%len(parts)], 0.0
		for i, p := range rest {
			if !p.Time.Before(other.from) && !p.Time.After(other.to) {
				value := other.points[forecast.IndexAt(other.points, p.Time)].Value
				rest[i].Value, left = p.Value-value, left-value
			}
			off += math.Abs(rest[i].Value)
		}
		if off < whole/100 {
			return n > 1
		}
	}
	return false
}
