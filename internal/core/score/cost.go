// Package score sets what was planned against what happened, and what pods reserve against what that costs and what fits.
package score

// GiB is in bytes.
const GiB = 1 << 30

// A Size is what one pod requests.
type Size struct {
	Cores, GiB float64
}

// For returns what pods of this size reserve in so many pod-hours.
func (s Size) For(podHours float64) Reserved {
	return Reserved{PodHours: podHours, CoreHours: podHours * s.Cores, GiBHours: podHours * s.GiB}
}

// Reserved is requests over time.
type Reserved struct {
	PodHours  float64 `json:"podHours"`
	CoreHours float64 `json:"coreHours"`
	GiBHours  float64 `json:"gibHours"`
}

// Plus adds up.
func (r Reserved) Plus(other Reserved) Reserved {
	return Reserved{r.PodHours + other.PodHours, r.CoreHours + other.CoreHours, r.GiBHours + other.GiBHours}
}

// Minus takes away.
func (r Reserved) Minus(other Reserved) Reserved {
	return Reserved{r.PodHours - other.PodHours, r.CoreHours - other.CoreHours, r.GiBHours - other.GiBHours}
}

// Prices are in any one currency. The zero Prices are none.
type Prices struct {
	CoreHour, GiBHour float64
}

// Given reports whether there is a price.
func (p Prices) Given() bool { return p != Prices{} }

// Of returns what requests cost.
func (p Prices) Of(r Reserved) float64 { return p.CoreHour*r.CoreHours + p.GiBHour*r.GiBHours }

// A Service is what one way of scaling reserved, and how well it served.
type Service struct {
	Reserved
	// Demand is the load in pod-hours, and Unserved is the part of it that was above the pods' requests.
	Demand       float64 `json:"demandPodHours"`
	Unserved     float64 `json:"unservedPodHours"`
	MinutesShort float64 `json:"minutesShort"`
}

// Plus adds up.
func (s Service) Plus(other Service) Service {
	return Service{s.Reserved.Plus(other.Reserved), s.Demand + other.Demand, s.Unserved + other.Unserved, s.MinutesShort + other.MinutesShort}
}

// Minus takes away.
func (s Service) Minus(other Service) Service {
	return Service{s.Reserved.Minus(other.Reserved), s.Demand - other.Demand, s.Unserved - other.Unserved, s.MinutesShort - other.MinutesShort}
}

// Served returns the share of demand that fitted in the pods' requests.
func (s Service) Served() float64 { return 1 - share(s.Unserved, s.Demand) }

// A Side is a Service with the figures that follow from it.
type Side struct {
	Service
	Served float64  `json:"served"`
	Cost   *float64 `json:"cost,omitempty"`
}

// A Comparison sets Tidetable against another way of scaling.
type Comparison struct {
	Rival     Side `json:"rival"`
	Tidetable Side `json:"tidetable"`
	// Saving is negative where Tidetable reserves more. Its share is of the cost, or with no prices of the core-hours.
	Saving      Reserved `json:"saving"`
	SavingShare float64  `json:"savingShare"`
	SavedCost   *float64 `json:"savedCost,omitempty"`
}

// Compare works out the saving.
func Compare(rival, ours Service, prices Prices) Comparison {
	c := Comparison{Rival: Side{rival, rival.Served(), nil}, Tidetable: Side{ours, ours.Served(), nil}, Saving: rival.Reserved.Minus(ours.Reserved)}
	switch {
	case prices.Of(rival.Reserved) > 0:
		c.SavingShare = prices.Of(c.Saving) / prices.Of(rival.Reserved)
	case rival.CoreHours > 0:
		c.SavingShare = c.Saving.CoreHours / rival.CoreHours
	default:
		c.SavingShare = share(c.Saving.PodHours, rival.PodHours)
	}
	if prices.Given() {
		c.Rival.Cost, c.Tidetable.Cost, c.SavedCost = new(prices.Of(rival.Reserved)), new(prices.Of(ours.Reserved)), new(prices.Of(c.Saving))
	}
	return c
}

func share(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}
