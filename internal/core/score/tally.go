package score

// A Tally is sums over a span, so that those of days and of workloads add up. Time with no usage data counts in none of them.
type Tally struct {
	// Hours have usage data. Observed is the part of them in observe mode, when Ours is a replay and Replaced is what ran.
	// Otherwise Ours is what ran, and Replaced is a replay.
	Hours    float64 `json:"hours"`
	Observed float64 `json:"observedHours,omitempty"`
	Ours     Service `json:"tidetable"`
	Replaced Service `json:"replaced"`
	// Observing is the part of Ours and Replaced that is from those hours. Release 0.2 did not keep it.
	Observing Sides `json:"observing,omitzero"`
	// Off is further hours, in which it was opted out or paused, or no applier ran. They count in no figure.
	Off float64 `json:"offHours,omitempty"`
	// What was used is known only of a resource that is a target.
	UsedCoreHours float64 `json:"usedCoreHours,omitempty"`
	UsedGiBHours  float64 `json:"usedGibHours,omitempty"`
	Forecast      Misses  `json:"forecast,omitzero"`
	// Asleep is the part of Hours with no pods, and Placeholders the part of Ours that was not real pods.
	Asleep       float64   `json:"asleepHours,omitempty"`
	Placeholders Reserved  `json:"placeholders,omitzero"`
	Guard        Objective `json:"guard,omitzero"`
	Backlog      Objective `json:"backlog,omitzero"`
}

// Sides are Tidetable and what it replaced.
type Sides struct {
	Ours     Service `json:"tidetable"`
	Replaced Service `json:"replaced"`
}

// Plus adds up.
func (s Sides) Plus(other Sides) Sides {
	return Sides{s.Ours.Plus(other.Ours), s.Replaced.Plus(other.Replaced)}
}

// Split returns what Tidetable did on one day, and what it only would have done. A day of release 0.2 counts as what it mostly was.
func (d Day) Split() (did, wouldHave Sides) {
	all := Sides{d.Ours, d.Replaced}
	if d.Observed > 0 && d.Observed >= d.Hours || d.Observing == (Sides{}) && d.Observed > d.Hours/2 {
		return Sides{}, all
	}
	return Sides{all.Ours.Minus(d.Observing.Ours), all.Replaced.Minus(d.Observing.Replaced)}, d.Observing
}

// An Objective has the demand that came while its query had a value, and the part of that which met it, in pod-hours.
type Objective struct {
	Demand float64 `json:"demandPodHours"`
	Met    float64 `json:"metPodHours"`
}

func kept(demand float64, met bool) Objective {
	if met {
		return Objective{demand, demand}
	}
	return Objective{Demand: demand}
}

func (o Objective) plus(other Objective) Objective {
	return Objective{o.Demand + other.Demand, o.Met + other.Met}
}

// Share returns the part that met it, or nil where there was no demand.
func (o Objective) Share() *float64 {
	if o.Demand == 0 {
		return nil
	}
	return new(o.Met / o.Demand)
}

// Kept returns the share of demand that met the guard or started in time, or with neither the share that was served.
func (t Tally) Kept() float64 {
	if share := t.Guard.plus(t.Backlog).Share(); share != nil {
		return *share
	}
	return t.Ours.Served()
}

// Misses are what published forecasts said against what came.
type Misses struct {
	// Hours had a forecast. Its upper bound held for Held of them, and it was trusted for Trusted.
	Hours   float64 `json:"hours"`
	Held    float64 `json:"heldHours"`
	Trusted float64 `json:"trustedHours"`
	// Load is what came, and Error is how far the expected load was from that, both in pod-hours.
	Load  float64 `json:"loadPodHours"`
	Error float64 `json:"errorPodHours"`
}

// WAPE returns the error as a share of the load.
func (m Misses) WAPE() float64 { return share(m.Error, m.Load) }

// Coverage returns the share of the time in which the upper bound held.
func (m Misses) Coverage() float64 { return share(m.Held, m.Hours) }

// Plus adds up.
func (t Tally) Plus(other Tally) Tally {
	a, b := t.Forecast, other.Forecast
	return Tally{
		t.Hours + other.Hours, t.Observed + other.Observed, t.Ours.Plus(other.Ours), t.Replaced.Plus(other.Replaced), t.Observing.Plus(other.Observing), t.Off + other.Off,
		t.UsedCoreHours + other.UsedCoreHours, t.UsedGiBHours + other.UsedGiBHours,
		Misses{a.Hours + b.Hours, a.Held + b.Held, a.Trusted + b.Trusted, a.Load + b.Load, a.Error + b.Error},
		t.Asleep + other.Asleep, t.Placeholders.Plus(other.Placeholders),
		t.Guard.plus(other.Guard), t.Backlog.plus(other.Backlog),
	}
}
