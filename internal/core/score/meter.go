package score

import "time"

// A Meter adds up the time of pods that no usage history shows.
type Meter struct {
	// Count has been asked for from Since on. PodHours is all before that.
	Count    int32     `json:"count,omitempty"`
	Since    time.Time `json:"since,omitzero"`
	PodHours float64   `json:"podHours,omitempty"`
}

// Set returns the Meter with another count.
func (m Meter) Set(now time.Time, count int32) Meter {
	if count == m.Count {
		return m
	}
	now = now.UTC().Truncate(time.Second)
	return Meter{count, now, m.PodHours + float64(m.Count)*now.Sub(m.Since).Hours()}
}

// EnterPlaceholders adds what a meter has run up since its last reading to Tidetable's side.
func (l *Ledger) EnterPlaceholders(m Meter, pod Size) {
	podHours := m.PodHours - l.Metered
	if podHours < 0 {
		// An opt-out resets the meter.
		podHours = m.PodHours
	}
	l.Metered = m.PodHours
	if podHours > 0 {
		cost, day := pod.For(podHours), l.dayOf(l.Until.Add(-1))
		day.Placeholders, day.Ours.Reserved = day.Placeholders.Plus(cost), day.Ours.Reserved.Plus(cost)
	}
}
