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
