package schedule

import "fmt"

// A Backlog marks a target of arriving work. The target's Request is then what one pod finishes a second.
type Backlog struct {
	// Setting is the backlog as it was written.
	Setting string `json:"setting"`
	// Evidence is empty where the capacity was given by hand.
	Evidence Evidence `json:"evidence,omitempty"`
}

func (t Target) throughput() string {
	why := "as was given"
	switch t.Backlog.Evidence {
	case Measured:
		why = "as full pods did while work waited"
	case LowerBound:
		why = "going by the most that one was seen to do, as none has been full"
	}
	return fmt.Sprintf("a pod finishes %s of %s a second, %s", t.Format(t.Request), t.Name, why)
}
