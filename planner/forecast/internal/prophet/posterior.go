package prophet

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"
)

// Prophet's priors, on values divided by their peak.
const (
	trendPrior       = 5    // m, k ~ Normal(0, 5)
	featurePrior     = 10   // β ~ Normal(0, 10)
	changepointPrior = 0.05 // δ ~ Laplace(0, 0.05)
)

const (
	// minVariance bounds the posterior of a perfect fit.
	minVariance = 1e-8
	// jitter keeps columns that the readings cannot tell apart from making a matrix singular.
	jitter = 1e-12
	// tolerance is the gain in log posterior below which the search ends.
	tolerance = 1e-6
	maxSteps  = 200
)

var errSingular = errors.New("the readings do not determine the model")

// A posterior is the function to minimise. For T rows, and σ ~ Normal(0, 0.5), it is
//
//	T·ln σ + RSS/(2σ²) + 2σ² + (m² + k²)/(2·5²) + Σ β²/(2·10²) + Σ |δ|/0.05
type posterior struct {
	rows float64
	// normal and laplace index the parameters by their kind of prior, and precision goes with normal.
	normal, laplace []int
	precision       []float64
}

func (m Model) posterior(rows int) posterior {
	p := posterior{rows: float64(rows)}
	for i := range m.params {
		switch {
		case i >= m.trend.size():
			p.normal, p.precision = append(p.normal, i), append(p.precision, 1.0/(featurePrior*featurePrior))
		case i < 2:
			p.normal, p.precision = append(p.normal, i), append(p.precision, 1.0/(trendPrior*trendPrior))
		default:
			p.laplace = append(p.laplace, i)
		}
	}
	return p
}

// maximize starts from m.params, and alternates between the best σ for the parameters and the best parameters
// for that σ. Both steps are exact, so it passes over the readings just once.
func (m Model) maximize(times, values []float64) ([]float64, error) {
	p, equations, params := m.posterior(len(times)), m.equations(times, values), m.params
	cost, variance := p.cost(equations, params)
	for range maxSteps {
		next := slices.Clone(params)
		if err := p.solve(equations, variance, next); err != nil {
			return nil, err
		}
		nextCost, nextVariance := p.cost(equations, next)
		if !(nextCost < cost) {
			break
		}
		gain := cost - nextCost
		params, cost, variance = next, nextCost, nextVariance
		if gain < tolerance {
			break
		}
	}
	return params, nil
}

// cost returns the posterior's negative logarithm at the best σ², and that σ².
func (p posterior) cost(n normalEquations, params []float64) (cost, variance float64) {
	rss := n.rss(params)
	// This is (√(T² + 16·RSS) − T)/8, in a form that loses no digits.
	variance = max(minVariance, 2*rss/(math.Sqrt(p.rows*p.rows+16*rss)+p.rows))
	cost = p.rows*math.Log(variance)/2 + rss/(2*variance) + 2*variance
	for j, i := range p.normal {
		cost += p.precision[j] * params[i] * params[i] / 2
	}
	for _, i := range p.laplace {
		cost += math.Abs(params[i]) / changepointPrior
	}
	return cost, variance
}

// solve moves params to their best values for a given σ². The parameters with normal priors have a closed
// form given δ, so they are eliminated, which leaves a lasso over the changepoints alone.
func (p posterior) solve(n normalEquations, variance float64, params []float64) error {
	others := append(slices.Clip(p.laplace), len(params))
	var ridge, reduced mat.SymDense
	ridge.SubsetSym(n.SymDense, p.normal)
	reduced.SubsetSym(n.SymDense, others)
	coupling := mat.NewDense(len(p.normal), len(others), nil)
	for j, i := range p.normal {
		ridge.SetSym(j, j, ridge.At(j, j)*(1+jitter)+variance*p.precision[j])
		for k, other := range others {
			coupling.Set(j, k, n.At(i, other))
		}
	}
	for j := range p.laplace {
		reduced.SetSym(j, j, reduced.At(j, j)*(1+jitter))
	}
	root, ok := lapack64.Potrf(ridge.RawSymmetric())
	if !ok {
		return errSingular
	}
	blas64.Trsm(blas.Left, blas.Trans, 1, root, coupling.RawMatrix())
	blas64.Syrk(blas.Trans, -1, coupling.RawMatrix(), 1, reduced.RawSymmetric())

	delta := make([]float64, len(p.laplace), len(others))
	for j, i := range p.laplace {
		delta[j] = params[i]
	}
	lasso(&reduced, variance/changepointPrior, delta)
	for j, i := range p.laplace {
		params[i] = delta[j]
	}

	var rest mat.VecDense
	rest.MulVec(coupling, mat.NewVecDense(len(others), append(delta, -1)))
	blas64.Trsv(blas.NoTrans, root, rest.RawVector())
	for j, i := range p.normal {
		params[i] = -rest.AtVec(j)
	}
	return nil
}
