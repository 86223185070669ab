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

// equations returns those of J = [trend terms, X] and r = y.
//
// Within a segment every trend term is a straight line. So the pass over the rows handles just the two
// columns 1 and t, however many changepoints there are.
func (m Model) equations(times, values []float64) normalEquations {
	features := m.features.size()
	products := newProducts(len(m.trend.knots), features+1)
	columns := newBlock(features + 3)
	for from := 0; from < len(times); {
		segment := m.trend.segment(m.trend.scaled(times[from]))
		rows := sort.Search(min(blockRows, len(times)-from), func(i int) bool {
			return m.trend.segment(m.trend.scaled(times[from+i])) > segment
		})
		for j := range columns {
			columns[j] = columns[j][:rows]
		}
		ones, t, rest := columns[0], columns[1], columns[2:]
		m.features.fill(rest[:features], times[from:from+rows])
		copy(rest[features], values[from:])
		for i := range rows {
			ones[i], t[i] = 1, m.trend.scaled(times[from+i])
		}
		products.add(segment, ones, t, rest)
		from += rows
	}
	return products.normalEquations(m.trend)
}

// products are the inner products between the columns 1, t and the rest.
type products struct {
	// ones and t have a row for each segment: that column's products with 1, t and each of the rest.
	ones, t *mat.Dense
	rest    *mat.SymDense
}

func newProducts(segments, rest int) products {
	return products{
		ones: mat.NewDense(segments, 2+rest, nil),
		t:    mat.NewDense(segments, 2+rest, nil),
		rest: mat.NewSymDense(rest, nil),
	}
}

func (p products) add(segment int, ones, t []float64, rest block) {
	withOnes, withT := p.ones.RawRowView(segment), p.t.RawRowView(segment)
	cross := floats.Dot(ones, t)
	withOnes[0], withOnes[1] = withOnes[0]+floats.Dot(ones, ones), withOnes[1]+cross
	withT[0], withT[1] = withT[0]+cross, withT[1]+floats.Dot(t, t)
	raw := p.rest.RawSymmetric()
	for i, column := range rest {
		withOnes[2+i] += floats.Dot(ones, column)
		withT[2+i] += floats.Dot(t, column)
		for j := i; j < len(rest); j++ {
			raw.Data[i*raw.Stride+j] += floats.Dot(column, rest[j])
		}
	}
}

// normalEquations expands the products to one row for each trend term, and uses them up.
func (p products) normalEquations(tr trend) normalEquations {
	// A term lasts from its knot to the end of the history, so it takes the sums over all later segments.
	for segment := p.ones.RawMatrix().Rows - 2; segment >= 0; segment-- {
		floats.Add(p.ones.RawRowView(segment), p.ones.RawRowView(segment+1))
		floats.Add(p.t.RawRowView(segment), p.t.RawRowView(segment+1))
	}
	terms, rest := tr.size(), p.rest.SymmetricDim()
	n := mat.NewSymDense(terms+rest, nil)
	row := make([]float64, 2+rest)
	for i := range terms {
		line, segment := tr.term(i)
		floats.ScaleTo(row, line.offset, p.ones.RawRowView(segment))
		floats.AddScaled(row, line.slope, p.t.RawRowView(segment))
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
