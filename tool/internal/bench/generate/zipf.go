package generate

import "math"

// zipf draws rank k, from 0, with a probability proportional to (k+1)^-exponent.
// It uses Hörmann and Derflinger's rejection-inversion, since rand.Zipf needs an
// exponent above 1, and the usual one is 0.99.
type zipf struct {
	exponent    float64
	last        uint64
	left, right float64 // the range of area that is drawn from
}

func newZipf(last uint64, exponent float64) zipf {
	z := zipf{exponent: exponent, last: last}
	z.left, z.right = z.area(1.5)-1, z.area(float64(last)+1.5)
	return z
}

// area integrates the curve t^-exponent from 1 to x.
func (z zipf) area(x float64) float64 {
	if power := 1 - z.exponent; power != 0 {
		return math.Expm1(power*math.Log(x)) / power
	}
	return math.Log(x)
}

func (z zipf) inverseArea(area float64) float64 {
	if power := 1 - z.exponent; power != 0 {
		return math.Exp(math.Log1p(power*area) / power)
	}
	return math.Exp(area)
}

// next picks a point under the curve. The strip around each whole number has a
// little more area than the number's probability, and that excess is rejected.
func (z zipf) next(src *Source) uint64 {
	for {
		area := z.left + src.random.Float64()*(z.right-z.left)
		x := z.inverseArea(area)
		k := max(math.Round(x), 1)
		// No excess reaches right of a strip's middle, which also spares huge ranges the rounding of area.
		if x >= k || area >= z.area(k+0.5)-math.Pow(k, -z.exponent) {
			return min(uint64(min(k-1, math.MaxInt64)), z.last)
		}
	}
}
