package tick

import (
	"time"

	"github.com/tidetable/tidetable/internal/core/decide"
)

// Memory is what is kept of one workload from tick to tick. The zero Memory is a restart, which loses nothing that is owed.
// Nothing in it is changed in place, so a copy stays as it was.
type Memory struct {
	started bool
	state   decide.State
	// hpa names the HPA that state was built under.
	hpa string

	// status and controls stand in for a ConfigMap that is lost.
	status   Status
	controls map[string]string
	// unstored is set while status could not replace storedText.
	unstored   bool
	storedText string

	refusals  []refusal
	warned    []warning
	question  question
	resizedAt time.Time
	// closedTo is the exported floor that the count was last raised to.
	closedTo int32
	// lacksPodsSince is set while a StatefulSet could create a pod, and has not.
	lacksPodsSince time.Time
}

// isAheadOf is true where the ConfigMap lacks only what could not be written to it.
func (m *Memory) isAheadOf(c *ConfigMap) bool { return m.unstored && m.storedText == c.StatusText }
