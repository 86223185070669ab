package workload

import (
	"fmt"
	"regexp"
	"strings"
)

// A pod is named NAME-HASH- cut to 58 characters, and five random ones.
const (
	podPrefixLength = 58
	hashCharacter   = "[4-9bcdf]"
	randomSuffix    = "[bcdfghjklmnpqrstvwxz2456789]{5}"
	// Shorter hashes are too rare to be worth matching a DaemonSet named NAME-db.
	shortestHash, longestHash = 6, 10
)

const hashedSuffix = "-" + hashCharacter + "{6,10}-" + randomSuffix

// IsLong reports whether a workload's pods may have had their names cut.
func (r Ref) IsLong() bool {
	return r.Kind.PodSuffix == hashedSuffix && len(r.Name)+longestHash+2 > podPrefixLength
}

// PodPattern returns a regular expression for the names of a workload's pods, past rollouts included.
func (r Ref) PodPattern() string {
	name, room := r.Name, podPrefixLength-len(r.Name)-1
	switch {
	case !r.IsLong():
		return regexp.QuoteMeta(name) + r.Kind.PodSuffix
	case room <= 0:
		return regexp.QuoteMeta((name + "-")[:podPrefixLength]) + randomSuffix
	case room <= shortestHash:
		return fmt.Sprintf("%s-%s{%d}%s", regexp.QuoteMeta(name), hashCharacter, room, randomSuffix)
	}
	return fmt.Sprintf("%s-(?:%s{%d,%d}-|%[2]s{%[5]d})%s", regexp.QuoteMeta(name), hashCharacter, shortestHash, room-1, room, randomSuffix)
}

// checkDistinct refuses a workload whose past pods cannot be told by name from a neighbour's.
func checkDistinct(ref Ref, neighbours []Ref) error {
	const longestUncut = podPrefixLength - longestHash - 2
	if len(ref.Name) < longestUncut {
		return nil
	}
	for _, other := range neighbours {
		if other != ref && strings.HasPrefix(other.Name, ref.Name[:longestUncut]) && (mayMatch(ref, other.Name) || mayMatch(other, ref.Name)) {
			return fmt.Errorf("its pods' names cannot be told from those of %s %s, so its history cannot be read; "+
				"rename one so that they differ within the first %d characters", other.Kind.Kind, other.Name, longestUncut)
		}
	}
	return nil
}

// mayMatch reports whether a workload's pattern fits the name of a pod of another.
func mayMatch(ref Ref, other string) bool {
	pattern := regexp.MustCompile("^" + ref.PodPattern() + "$")
	for hash := shortestHash; hash <= longestHash; hash++ {
		prefix := other + "-" + strings.Repeat("b", hash) + "-"
		if pattern.MatchString(prefix[:min(len(prefix), podPrefixLength)] + "bbbbb") {
			return true
		}
	}
	return false
}
