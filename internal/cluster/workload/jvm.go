package workload

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

var jvmWord = regexp.MustCompile(`-Xmx\d+[kKmMgGtT]?\b|-XX:MaxRAMPercentage=[\d.]+|\bjava\b|(?:JAVA|JVM)_[A-Z_]*OPT`)

// jvmWords returns what in a container's command and environment shows a JVM, or sizes its heap.
func jvmWords(c *corev1.Container) []string {
	var texts []string
	for _, env := range c.Env {
		texts = append(texts, env.Name, env.Value)
	}
	return jvmWord.FindAllString(strings.Join(slices.Concat(texts, c.Command, c.Args), " "), -1)
}

// heapOf returns the most that a JVM's heap may grow to. It is zero for any other container, and where that goes by the node.
func heapOf(c *corev1.Container) float64 {
	if c == nil || len(jvmWords(c)) == 0 {
		return 0
	}
	const hotSpotsDefault = 25.0
	percent, fixed := hotSpotsDefault, 0.0
	for _, word := range jvmWords(c) {
		if size, ok := strings.CutPrefix(strings.ToLower(word), "-xmx"); ok {
			fixed, _ = strconv.ParseFloat(strings.TrimRight(size, "kmgt"), 64)
			fixed *= float64(int64(1) << (10 * (1 + strings.IndexByte("kmgt", size[len(size)-1]))))
		} else if share, ok := strings.CutPrefix(word, "-XX:MaxRAMPercentage="); ok {
			percent, _ = strconv.ParseFloat(share, 64)
		}
	}
	if fixed > 0 {
		return fixed
	}
	return percent / 100 * amount(c.Resources.Limits, corev1.ResourceMemory)
}
