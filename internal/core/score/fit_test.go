package score

import (
	"slices"
	"testing"
)

func TestFitNamesWhatWouldBeClipped(t *testing.T) {
	nodes := []Capacity{{"a", Amounts{110, 3.5, 8, 1e9, 1e9}}, {"b", Amounts{110, 3.5, 8, 1e9, 1e9}}}
	quota := Unlimited()
	quota[Memory] = 3
	small, fat, both := Amounts{1, 1, 1}, Amounts{1, 0.1, 5}, []int{0, 1}
	for name, c := range map[string]struct {
		claims []Claim
		counts []int32
		want   []Shortage
	}{
		"seven cores hold six pods of one": {[]Claim{{Pod: small, Nodes: both}}, []int32{7}, []Shortage{{1, "", CPU}}},
		"memory can be what lacks":         {[]Claim{{Pod: fat, Nodes: both}}, []int32{3}, []Shortage{{1, "", Memory}}},
		"only some nodes are allowed":      {[]Claim{{Pod: small, Nodes: []int{1}}}, []int32{5}, []Shortage{{2, "", CPU}}},
		"a quota binds first":              {[]Claim{{Pod: small, Nodes: both, Quotas: []int{0}}}, []int32{5}, []Shortage{{2, "team", Memory}}},
		"running pods stay":                {[]Claim{{Pod: small, Nodes: both}, {Pod: small, Running: 2, Nodes: both}}, []int32{6, 2}, []Shortage{{2, "", CPU}, {}}},
	} {
		if got := Fit(c.claims, c.counts, nodes, []Capacity{{"team", quota}}); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
