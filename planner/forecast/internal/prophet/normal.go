package prophet

import (
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// normalEquations are [J r]ᵀ[J r] for the least-squares problem Jθ ≈ r.
// They are all that the fit needs from the readings, and their size does not grow with the history.
type normalEquations struct{ *mat.SymDense }

// rss returns the residual sum of squares at params.
func (n normalEquations) rss(params []float64) float64 {
	v := mat.NewVecDense(len(params)+1, append(params[:len(params):len(params)], -1))
	return max(0, mat.Inner(v, n.SymDense, v))
}

// linearize returns the normal equations of the model, made linear around params.
//
// An additive model is linear already: J = [trend terms, X] and r = y. With g the trend and w = 1 + Xβ,
// a multiplicative one has J = [w·trend terms, g·X] and r = y + g·Xβ.
//
// Within a segment every trend term is a straight line. So the pass over the rows handles just the two
// columns w and w·t, however many changepoints there are.
func (m Model) linearize(times, values, params []float64) normalEquations {
	line, beta := m.trend.line(params), params[m.trend.size():]
	products := newProducts(len(line), len(beta)+1)
	columns := newBlock(len(beta) + 4)
	for from := 0; from < len(times); {
		segment := m.trend.segment(m.trend.scaled(times[from]))
		rows := sort.Search(min(blockRows, len(times)-from), func(i int) bool {
			return m.trend.segment(m.trend.scaled(times[from+i])) > segment
		})
		for j := range columns {
			columns[j] = columns[j][:rows]
		}
		g, w, wt, rest := columns[0], columns[1], columns[2], columns[3:]
		x, r := rest[:len(beta)], rest[len(beta)]
		m.features.fill(x, times[from:from+rows])
		copy(r, values[from:])
		for i := range rows {
			w[i], wt[i] = 1, m.trend.scaled(times[from+i])
		}
		if m.multiplicative {
			x.combine(w, beta)
			for i, t := range wt {
				g[i] = line[segment].at(t)
				r[i] += g[i] * w[i]
				w[i]++
				wt[i] *= w[i]
			}
			for _, column := range x {
				floats.Mul(column, g)
			}
		}
		products.add(segment, w, wt, rest)
		from += rows
	}
	return products.normalEquations(m.trend)
}

// products are the inner products between the columns w, w·t and the rest.
type products struct {
	// w and wt have a row for each segment: that column's products with w, w·t and each of the rest.
	w, wt *mat.Dense
	rest  *mat.SymDense
}

func newProducts(segments, rest int) products {
	return products{
		w:    mat.NewDense(segments, 2+rest, nil),
		wt:   mat.NewDense(segments, 2+rest, nil),
		rest: mat.NewSymDense(rest, nil),
	}
}

func (p products) add(segment int, w, wt []float64, rest block) {
	withW, withWT := p.w.RawRowView(segment), p.wt.RawRowView(segment)
	cross := floats.Dot(w, wt)
	withW[0], withW[1] = withW[0]+floats.Dot(w, w), withW[1]+cross
	withWT[0], withWT[1] = withWT[0]+cross, withWT[1]+floats.Dot(wt, wt)
	raw := p.rest.RawSymmetric()
	for i, column := range rest {
		withW[2+i] += floats.Dot(w, column)
		withWT[2+i] += floats.Dot(wt, column)
		for j := i; j < len(rest); j++ {
			raw.Data[i*raw.Stride+j] += floats.Dot(column, rest[j])
		}
	}
}

// normalEquations expands the products to one row for each trend term, and uses them up.
func (p products) normalEquations(tr trend) normalEquations {
	// A term lasts from its knot to the end of the history, so it takes the sums over all later segments.
	for segment := p.w.RawMatrix().Rows - 2; segment >= 0; segment-- {
		floats.Add(p.w.RawRowView(segment), p.w.RawRowView(segment+1))
		floats.Add(p.wt.RawRowView(segment), p.wt.RawRowView(segment+1))
	}
	terms, rest := tr.size(), p.rest.SymmetricDim()
	n := mat.NewSymDense(terms+rest, nil)
	row := make([]float64, 2+rest)
	for i := range terms {
		line, segment := tr.term(i)
		floats.ScaleTo(row, line.offset, p.w.RawRowView(segment))
		floats.AddScaled(row, line.slope, p.wt.RawRowView(segment))
		for j := range i + 1 {
			earlier, _ := tr.term(j)
			n.SetSym(j, i, earlier.offset*row[0]+earlier.slope*row[1])
		}
		for j := range rest {
			n.SetSym(i, terms+j, row[2+j])
		}
	}
	for i := range rest {
		for j := i; j < rest; j++ {
			n.SetSym(terms+i, terms+j, p.rest.At(i, j))
		}
	}
	return normalEquations{n}
}
