package load

// WhileChanging returns, for the gaps in clean, what all pods used if each was as busy as the warm ones. That is too rough
// to forecast from, but shows whether they were short.
func WhileChanging(clean, all, warm []Point) []Point {
	points := make([]Point, len(all))
	for i, p := range all {
		if warm[i].Pods > 0 {
			p.Total = warm[i].Total / float64(warm[i].Pods) * float64(p.Pods)
		}
		if !clean[i].Known {
			points[i] = p
		}
	}
	return points
}

// DropRollouts makes gaps of the points whose window, of so many steps, may have seen pods replaced. A new pod has no
// rate until its second sample, and a dead one's memory lingers, so those points are not the load. The last
// points go too, since only later ones can clear them.
func DropRollouts(all, warm []Point, window int) {
	// Less than this moves a total by no more than its noise.
	const leastShare = 0.1
	for i := range all {
		var young, gone, before int32
		for _, point := range warm[max(0, i-window) : i+1] {
			before = max(before, point.Pods)
		}
		for j := i; j <= i+window && j < len(all); j++ {
			young = max(young, all[j].Pods-warm[j].Pods)
			gone = max(gone, before-warm[j].Pods)
		}
		if i+window >= len(all) || float64(min(young, gone)) > leastShare*float64(all[i].Pods) {
			all[i] = Point{}
		}
	}
}

// burnRatio is how much more than their warm peers young pods must use to be doing start-up work.
const burnRatio = 1.25

// WithoutStartUp takes start-up work out of the usage of all pods, given that of the warm ones.
// History does not say when a pod became Ready. So while young pods burn, the load is taken to
// stay as it was, within what the warm pods' usage allows.
func WithoutStartUp(all, warm []Point) []Point {
	clean := make([]Point, len(all))
	evenShare := func(i int) float64 {
		return warm[i].Total / float64(warm[i].Pods) * float64(max(all[i].Pods-warm[i].Pods, 0))
	}
	burns := func(i int) bool {
		return i >= 0 && i < len(all) && all[i].Known && warm[i].Pods > 0 && all[i].Total-warm[i].Total > burnRatio*evenShare(i)
	}
	youngBurn := func(i int) bool { return burns(i) && all[i].Pods > warm[i].Pods }
	var last float64
	for i, point := range all {
		peers := warm[i]
		if !point.Known || !peers.Known || peers.Pods == 0 {
			continue
		}
		// A rate shows only part of a burn that began, or ended, within its window.
		if burns(i) || youngBurn(i-1) || youngBurn(i+1) {
			point.Total = min(max(last, peers.Total), peers.Total+evenShare(i))
		} else if point.Pods > peers.Pods && i+1 < len(all) && all[i+1].Known {
			// Beside throttled peers a burn looks like an even share, until it ends.
			point.Total = min(point.Total, max(last, peers.Total, all[i+1].Total))
		} else if last > 0 && i+1 < len(all) && all[i+1].Known && all[i+1].Pods < point.Pods {
			// A rate goes on past the last sample of a pod that ended, whose load the others show by then.
			point.Total = min(point.Total, max(last, all[i+1].Total))
		}
		clean[i], last = point, point.Total
	}
	return clean
}
