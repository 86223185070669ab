package historyfile

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// Series are combined only if each is a separate part of one load. A total, a limit, a pod beside its containers and
// a second scrape all break that rule in the same way: nothing in their names sets them apart from some other series.

var (
	labelPair      = regexp.MustCompile(`([\w./-]+)="?([^",}]*)"?`)
	podLabel       = regexp.MustCompile(`(?i)^(k8s.|kube.|kubernetes.)?pod(.?name)?$`)
	containerLabel = regexp.MustCompile(`(?i)^(k8s.|kube.|kubernetes.)?container(.?name)?$`)
	// Beside a pod's name, only these labels divide the load. Without one, all do but those of how it was collected.
	dividingLabel   = regexp.MustCompile(`(?i)cluster|namespace|^(code|status(_code)?|method|path|route|handler|cpu|mode|interface|device|queue|topic|partition)$`)
	collectingLabel = regexp.MustCompile(`^(job|metrics_path|prometheus.*|.*_replica_*|le|quantile|query_index)$`)

	nameWord = regexp.MustCompile(`/\S*|[\pL\d][\pL\d._-]*`)
	anyWord  = regexp.MustCompile(`\p{Lu}?[\p{Ll}\d]+|\p{Lu}+`)
	podName  = regexp.MustCompile(`[a-z][a-z\d.-]*-[a-z]*\d[a-z\d]*`)
	kindWord = regexp.MustCompile(`(?i)^(total|sum|all|overall|avg|average|mean|median|min|minimum|max|maximum|peak|p\d\d|limits?|request(s|ed)?|` +
		`quota|capacity|allocatable|threshold|target|cpu|cores|mem|memory|bytes|rss|latency|duration|rps|qps)$`)
)

// A part is the share of the load that a series' name claims, and when.
type part struct {
	name string
	// Each word narrows the claim, as "web-0" and then "app" do.
	words []string
	// kind holds the words such as "total", "limit" and "memory", which say what is measured and not where.
	kind string
	// numbered is set where it has a name such as "web-0", and plain where nothing in it could be a pod's.
	numbered, plain bool
	from, to        time.Time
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
		if key := string(name); ofPod && (podLabel.MatchString(key) || containerLabel.MatchString(key) || dividingLabel.MatchString(key)) ||
			!ofPod && !collectingLabel.MatchString(key) && name != model.MetricNameLabel {
			text += " " + string(labels[name])
		}
	}
	kind := anyWord.FindAllString(podName.ReplaceAllString(text, " "), -1)
	kind = slices.DeleteFunc(kind, func(word string) bool { return !kindWord.MatchString(word) })
	gapsOf(s.points)
	return part{
		name: s.name, words: nameWord.FindAllString(text, -1), kind: strings.ToLower(strings.Join(kind, " ")), from: s.points[0].Time, to: s.points[len(s.points)-1].Time,
		numbered: podName.MatchString(text), plain: !ofPod && !strings.Contains(text, "-"),
	}
}

func labelOf(labels model.Metric, key *regexp.Regexp) (value string) {
	for name := range labels {
		if key.MatchString(string(name)) {
			value = max(value, string(labels[name]))
		}
	}
	return value
}

// includes reports whether p claims what other does. Among pods, a plain word such as "web" or "Gesamt" is no pod's name.
func (p part) includes(other part, amongPods bool) bool {
	unmatched := p.words
	for _, word := range other.words {
		if len(unmatched) > 0 && unmatched[0] == word {
			unmatched = unmatched[1:]
		}
	}
	return len(unmatched) == 0 || p.kind != other.kind || amongPods && p.plain && other.numbered
}

// checkParts refuses series of which one includes another, unless the user has named each.
func (r *reading) checkParts(all []*series) error {
	if len(all) <= max(1, len(r.Columns)) {
		return nil
	}
	parts, pods := make([]part, len(all)), 0
	for i, s := range all {
		if parts[i] = partOf(s); parts[i].numbered {
			pods++
		}
	}
	slices.SortStableFunc(parts, func(a, b part) int { return a.from.Compare(b.from) })
	for i, a := range parts {
		for j := i + 1; j < len(parts) && !parts[j].from.After(a.to); j++ {
			// The rates of a container and of its restart share a few minutes.
			b := parts[j]
			shared, longer := min(a.to.Sub(b.from), b.to.Sub(b.from)), max(a.to.Sub(a.from), b.to.Sub(b.from))
			if (shared > time.Hour || shared >= longer/2) && (a.includes(b, pods > 1) || b.includes(a, pods > 1)) {
				return errNotParts(listed([]string{a.name, b.name}, nil))
			}
		}
	}
	return nil
}

// checkTotal finds a total whose name does not give it away: as the load changes, the highest series stays half of all.
func (r *reading) checkTotal(all []*series, h History, sums []float64) error {
	var changes, halves int
	for i := 1; i < len(sums); i++ {
		if h.Highest[i] != h.Highest[i-1] {
			changes++
			if h.Series[i] > 2 && math.Abs(sums[i]/h.Highest[i]-2) < 0.01 {
				halves++
			}
		}
	}
	if halves < max(10, changes*9/10) || len(all) <= max(1, len(r.Columns)) || !slices.ContainsFunc(all, func(s *series) bool { return !partOf(s).numbered }) {
		return nil
	}
	return errNotParts(listed(namesOf(all), nil))
}

func errNotParts(names string) error {
	return fmt.Errorf("the series %s are not separate parts of one load, as one seems to be a total, a limit, a copy or another measure: "+
		"keep only the parts with --series or in the query, or name each with --column", names)
}

// differInUnit reports whether series are of different metrics, or name different units.
func differInUnit(all []*series) bool {
	var first unit
	for _, s := range all {
		own, known := unitOfHeading(s.heading)
		if s.hasUnit() {
			own, known = unit{1, s.unit.measures()}, s.unit.measures() != ""
		}
		if !known {
			own = unit{}
		}
		if first = cmp.Or(first, own); cmp.Or(own, first) != first || s.labels[model.MetricNameLabel] != all[0].labels[model.MetricNameLabel] {
			return true
		}
	}
	return false
}
