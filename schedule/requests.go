package schedule

import (
	"fmt"
	"math"
	"time"
)

// Requests are the sizes that a workload's containers should have. Those not listed keep their template's.
type Requests struct {
	// At is when they were worked out, which is about once a day.
	At    time.Time `json:"at"`
	Sizes []Request `json:"sizes,omitempty"`
	// LeftAlone says what is not resized, and why.
	LeftAlone []string `json:"leftAlone,omitempty"`
}

// A Request is one container's, of "cpu" in cores or "memory" in bytes.
type Request struct {
	Container string `json:"container"`
	Resource  string `json:"resource"`
	// From is the template's. To replaces no other, so an owner's new value stands.
	From float64 `json:"from"`
	To   float64 `json:"to"`
}

func (r Request) String() string {
	return fmt.Sprintf("%s of %s at %s, for the template's %s", r.Resource, r.Container, FormatRequest(r.Resource, r.To), FormatRequest(r.Resource, r.From))
}

func (r Request) unsound() bool {
	return r.Resource != "cpu" && r.Resource != "memory" || !(r.From >= 0.001 && r.From < 1<<50 && r.To >= 0.001 && r.To < 1<<50)
}

// FormatRequest writes a request as a manifest would, in whole millicores or mebibytes.
func FormatRequest(resource string, amount float64) string {
	if resource == "cpu" {
		return fmt.Sprintf("%.0fm", 1000*amount)
	}
	return fmt.Sprintf("%.0fMi", math.Ceil(amount/(1<<20)))
}
