package score

import (
	"fmt"
	"math"
	"slices"
)

// A Resource is something that nodes and quotas have only so much of.
type Resource int

// The resources. CPU is in cores, and memory in GiB.
const (
	Pods Resource = iota
	CPU
	Memory
	CPULimit
	MemoryLimit
	resources
)

func (r Resource) String() string {
	return [resources]string{"pods", "CPU", "memory", "CPU limits", "memory limits"}[r]
}

// Amounts has one of each Resource.
type Amounts [resources]float64

// Unlimited is room for anything.
func Unlimited() (a Amounts) {
	for r := range a {
		a[r] = math.Inf(1)
	}
	return a
}

// Add adds so many times some other amounts.
func (a *Amounts) Add(times float64, other Amounts) {
	for r := range a {
		a[r] += times * other[r]
	}
}

// holds returns how many of some pods fit, and what the next one would lack.
func (a Amounts) holds(pod Amounts, count int32) (int32, Resource) {
	var lacking Resource
	for r := range resources {
		if pod[r] > 0 && a[r]/pod[r]+1e-9 < float64(count) {
			count, lacking = int32(max(0, a[r]/pod[r]+1e-9)), r
		}
	}
	return count, lacking
}

// A Capacity is a node or a quota, and what of it is free of pods that are no Claim's.
type Capacity struct {
	Name string
	Free Amounts
}

// A Claim is one workload's pods.
type Claim struct {
	Pod Amounts
	// Running is the count now. Those pods are not pushed out by another's rise.
	Running int32
	// Nodes holds the indexes of those that it may run on, and Quotas of those that it counts against.
	Nodes, Quotas []int
}

// A Shortage is the pods of a claim that find no room, and what is lacking. Quota is empty where the nodes are full.
type Shortage struct {
	Pods    int32
	Quota   string
	Lacking Resource
}

// Cause says what lacks the room.
func (s Shortage) Cause() string {
	if s.Quota != "" {
		return fmt.Sprintf("quota %s allows no more %s", s.Quota, s.Lacking)
	}
	return fmt.Sprintf("the nodes that it may run on have no room for more %s", s.Lacking)
}

// Fit places a count of each claim. With no nodes given, only quotas are checked.
func Fit(claims []Claim, counts []int32, nodes, quotas []Capacity) []Shortage {
	nodes, quotas = slices.Clone(nodes), slices.Clone(quotas)
	shortages := make([]Shortage, len(claims))
	for i, c := range claims {
		c.place(min(c.Running, counts[i]), nodes, quotas, &shortages[i])
	}
	for i, c := range claims {
		c.place(max(0, counts[i]-c.Running), nodes, quotas, &shortages[i])
	}
	return shortages
}

func (c Claim) place(wanted int32, nodes, quotas []Capacity, short *Shortage) {
	count := wanted
	for _, q := range c.Quotas {
		if held, lacking := quotas[q].Free.holds(c.Pod, count); held < count {
			count, short.Quota, short.Lacking = held, quotas[q].Name, lacking
		}
	}
	if len(nodes) > 0 {
		left, lacking := count, Pods
		for _, n := range c.Nodes {
			if left == 0 {
				break
			}
			var held int32
			held, lacking = nodes[n].Free.holds(c.Pod, left)
			nodes[n].Free.Add(-float64(held), c.Pod)
			left -= held
		}
		if left > 0 {
			count, short.Quota, short.Lacking = count-left, "", lacking
		}
	}
	for _, q := range c.Quotas {
		quotas[q].Free.Add(-float64(count), c.Pod)
	}
	short.Pods += wanted - count
}
