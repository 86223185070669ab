package settings

import "fmt"

// Resources are the two whose requests are sized.
var Resources = []string{CPU, Memory}

// Requests holds cores and bytes, by resource.
type Requests map[string]float64

// ParseRequests reads such as "cpu=100m,memory=128Mi".
func ParseRequests(text string) (Requests, error) {
	targets, err := parseTargets(text)
	requests := Requests{}
	for _, t := range targets {
		if t.Amount > 0 && (t.Name == CPU || t.Name == Memory) {
			requests[t.Name] = t.Amount
		}
	}
	if err != nil || len(requests) < len(targets) {
		return nil, fmt.Errorf("%q is not a list of requests; write such as cpu=100m,memory=128Mi", text)
	}
	return requests, nil
}

func (s Settings) requestBoundsCross() bool {
	for resource, most := range s.MaxRequests {
		if s.MinRequests[resource] > most {
			return true
		}
	}
	return false
}

// ShareOf returns the share of a resource's request that is aimed at, or zero if the count does not go by that.
func (s Settings) ShareOf(resource string) float64 {
	for _, target := range s.Targets {
		if target.Name == resource {
			return target.Share
		}
	}
	return 0
}

// SetsBounds reports whether anyone has bounded the count.
func (s Settings) SetsBounds() bool {
	return s.SourceOf(keyMinReplicas) != "" || s.SourceOf(keyMaxReplicas) != ""
}
