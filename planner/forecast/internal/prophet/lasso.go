package prophet

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"
)

// lasso moves x to the minimum of ½·xᵀAx − bᵀx + penalty·Σ|xᵢ|, where n holds A with b as a last column.
//
// With the sign of every xᵢ fixed, the minimum solves a linear system. The search solves it, drops an xᵢ that
// would change sign, and otherwise admits the one that gains most. Coordinate descent would need thousands of
// sweeps here, because neighbouring changepoints have almost the same column.
func lasso(n *mat.SymDense, penalty float64, x []float64) {
	s := activeSet{n: n, penalty: penalty, x: x, signs: make([]float64, len(x)), scratch: make([]float64, len(x)*(len(x)+1))}
	for i, value := range x {
		if value != 0 {
			s.signs[i] = math.Copysign(1, value)
		}
	}
	// Every step gains, so only rounding can make the search cycle or fail, and then x is as good as it gets.
	for range 20 * len(x) {
		target, ok := s.solve()
		if !ok || (s.advance(target) && !s.admit()) {
			return
		}
	}
}

type activeSet struct {
	n       *mat.SymDense
	penalty float64
	// signs are ±1 for the members of x that may be non-zero, and 0 for the others.
	x, signs []float64
	members  []int
	scratch  []float64
}

// solve lists the members, and returns their best values if their signs were to hold.
func (s *activeSet) solve() (target []float64, ok bool) {
	s.members = s.members[:0]
	for i, sign := range s.signs {
		if sign != 0 {
			s.members = append(s.members, i)
		}
	}
	size := len(s.members)
	if size == 0 {
		return nil, true
	}
	target, a := s.scratch[:size], s.scratch[size:]
	for row, i := range s.members {
		target[row] = s.n.At(i, len(s.x)) - s.penalty*s.signs[i]
		for column := row; column < size; column++ {
			a[row*size+column] = s.n.At(i, s.members[column])
		}
	}
	root, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Upper, N: size, Stride: size, Data: a})
	if !ok {
		return nil, false
	}
	vector := blas64.Vector{N: size, Inc: 1, Data: target}
	blas64.Trsv(blas.Trans, root, vector)
	blas64.Trsv(blas.NoTrans, root, vector)
	return target, true
}

// advance moves towards the target, and reports whether it arrived. If not, a member reached zero and was dropped.
func (s *activeSet) advance(target []float64) bool {
	share, dropped := 1.0, -1
	for row, i := range s.members {
		if target[row]*s.signs[i] < 0 {
			if crossing := s.x[i] / (s.x[i] - target[row]); crossing < share {
				share, dropped = crossing, i
			}
		}
	}
	for row, i := range s.members {
		s.x[i] += share * (target[row] - s.x[i])
	}
	if dropped >= 0 {
		s.x[dropped], s.signs[dropped] = 0, 0
	}
	return dropped < 0
}

// admit adds the outsider whose gradient most exceeds the penalty, and reports whether there was one.
func (s *activeSet) admit() bool {
	best, steepest := -1, s.penalty*(1+1e-9)
	for i, sign := range s.signs {
		if sign != 0 {
			continue
		}
		pull := s.n.At(i, len(s.x))
		for _, j := range s.members {
			pull -= s.n.At(i, j) * s.x[j]
		}
		if math.Abs(pull) > math.Abs(steepest) {
			best, steepest = i, pull
		}
	}
	if best >= 0 {
		s.signs[best] = math.Copysign(1, steepest)
	}
	return best >= 0
}
