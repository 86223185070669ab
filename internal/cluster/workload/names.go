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

// PodSuffix matches what follows a Deployment's name in its pods' names, unless the name IsLong.
const PodSuffix = "-" + hashCharacter + "{6,10}-" + randomSuffix

// IsLong reports whether a Deployment's pods may have had their names cut.
func IsLong(name string) bool {
	return len(name)+longestHash+2 > podPrefixLength
}

// PodPattern returns a regular expression for the names of a Deployment's pods, past rollouts included.
func PodPattern(name string) string {
	room := podPrefixLength - len(name) - 1
	switch {
	case !IsLong(name):
		return regexp.QuoteMeta(name) + PodSuffix
	case room <= 0:
		return regexp.QuoteMeta((name + "-")[:podPrefixLength]) + randomSuffix
	case room <= shortestHash:
		return fmt.Sprintf("%s-%s{%d}%s", regexp.QuoteMeta(name), hashCharacter, room, randomSuffix)
	}
	return fmt.Sprintf("%s-(?:%s{%d,%d}-|%[2]s{%[5]d})%s", regexp.QuoteMeta(name), hashCharacter, shortestHash, room-1, room, randomSuffix)
}

// CheckDistinct refuses a Deployment whose past pods cannot be told by name from a neighbour's.
func CheckDistinct(name string, neighbours []string) error {
	const longestUncut = podPrefixLength - longestHash - 2
	if len(name) < longestUncut {
		return nil
	}
	for _, other := range neighbours {
		if other != name && strings.HasPrefix(other, name[:longestUncut]) && (mayMatch(name, other) || mayMatch(other, name)) {
			return fmt.Errorf("its pods' names cannot be told from those of Deployment %s, so its history cannot be read; "+
				"rename one so that they differ within the first %d characters", other, longestUncut)
		}
	}
	return nil
}

// mayMatch reports whether a Deployment's pattern fits the name of a pod of another.
func mayMatch(name, other string) bool {
	pattern := regexp.MustCompile("^" + PodPattern(name) + "$")
	for hash := shortestHash; hash <= longestHash; hash++ {
		prefix := other + "-" + strings.Repeat("b", hash) + "-"
		if pattern.MatchString(prefix[:min(len(prefix), podPrefixLength)] + "bbbbb") {
			return true
		}
	}
	return false
}
