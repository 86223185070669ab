package forecast

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// A table holds the training rows of a regression, by column.
type table struct {
	columns [][]float64
	target  []float64
	weight  []float64
}

func newTable(width, capacity int) *table {
	cells := make([]float64, (width+2)*capacity)
	column := func(j int) []float64 { return cells[j*capacity : j*capacity : (j+1)*capacity] }
	t := &table{target: column(width), weight: column(width + 1)}
	for j := range width {
		t.columns = append(t.columns, column(j))
	}
	return t
}

func (t *table) reset() {
	for j := range t.columns {
		t.columns[j] = t.columns[j][:0]
	}
	t.target, t.weight = t.target[:0], t.weight[:0]
}

func (t *table) add(row []float64, target, weight float64) {
	for j, v := range row {
		t.columns[j] = append(t.columns[j], v)
	}
	t.target, t.weight = append(t.target, target), append(t.weight, weight)
}

// combine writes the weighted sum of the columns to out.
func (t *table) combine(out, weights []float64) {
	clear(out)
	for j, w := range weights {
		if w != 0 {
			floats.AddScaled(out, w, t.columns[j])
		}
	}
}

// gram returns the products of each pair of columns, with the rows weighted and the diagonal
// raised by the share ridge.
func (t *table) gram(rowWeights []float64, ridge float64) [][]float64 {
	gram := make([][]float64, len(t.columns))
	scaled := make([]float64, len(rowWeights))
	for j, column := range t.columns {
		gram[j] = make([]float64, len(t.columns))
		floats.MulTo(scaled, column, rowWeights)
		for k := range j + 1 {
			gram[j][k] = floats.Dot(scaled, t.columns[k])
			gram[k][j] = gram[j][k]
		}
		gram[j][j] *= 1 + ridge
	}
	return gram
}

// mix takes columns of rival forecasts, and returns the shares, summing to 1, that give the least
// absolute error. It reweights least squares for some rounds, from the shares in start. The ridge
// spreads the shares over rivals that did about as well. The table is used up.
func (t *table) mix(start []float64, rounds int, ridge float64) []float64 {
	shares, ones := make([]float64, len(t.columns)), make([]float64, len(t.columns))
	copy(shares, start)
	for j, column := range t.columns {
		floats.Sub(column, t.target)
		ones[j] = 1
	}
	errs := make([]float64, len(t.target))
	for range rounds {
		t.combine(errs, shares)
		floor := 0.1 * floats.Norm(errs, 1) / float64(len(errs))
		if !(floor > minValue) {
			break
		}
		for i, e := range errs {
			errs[i] = t.weight[i] / (math.Abs(e) + floor)
		}
		gram := t.gram(errs, ridge)
		var trace float64
		for j := range gram {
			trace += gram[j][j]
		}
		// A rival without any error would leave its share undetermined.
		for j := range gram {
			gram[j][j] += 1e-9 * trace
		}
		// The least w'Gw on the simplex is the least v'Gv/2 − Σv over v ≥ 0, rescaled.
		clear(shares)
		descend(gram, ones, shares)
		floats.Scale(1/floats.Sum(shares), shares)
	}
	return shares
}

// fitQuantile improves the non-negative weights with which the columns sum to the target's
// quantile q, by reweighted least squares on the pinball loss.
func (t *table) fitQuantile(weights []float64, q float64, rounds int) {
	errs, moments := make([]float64, len(t.target)), make([]float64, len(t.columns))
	for range rounds {
		t.combine(errs, weights)
		floats.Sub(errs, t.target)
		floor := 0.05 * floats.Norm(errs, 1) / float64(len(errs))
		if !(floor > minValue) {
			return
		}
		for i, e := range errs {
			cost := 1 - q
			if e < 0 {
				cost = q
			}
			errs[i] = t.weight[i] * cost / (math.Abs(e) + floor)
		}
		gram := t.gram(errs, 0.02)
		floats.Mul(errs, t.target)
		for j, column := range t.columns {
			moments[j] = floats.Dot(errs, column)
		}
		descend(gram, moments, weights)
	}
}

// descend minimises v'Gv/2 − b'v over v ≥ 0, one coordinate at a time.
func descend(gram [][]float64, b, v []float64) {
	const sweeps, settled = 60, 1e-6
	for range sweeps {
		var moved float64
		for j, row := range gram {
			if row[j] > 0 {
				next := max(0, v[j]+(b[j]-floats.Dot(row, v))/row[j])
				moved += (next - v[j]) * (next - v[j]) * row[j]
				v[j] = next
			}
		}
		if moved <= settled*floats.Dot(b, v) {
			return
		}
	}
}

func equalShares(n int) []float64 {
	shares := make([]float64, n)
	floats.AddConst(1/float64(n), shares)
	return shares
}
