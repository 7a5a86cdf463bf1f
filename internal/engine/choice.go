package engine

// Choice is an Engine as users see it: they can pass one on, but neither make nor call one.
type Choice struct{ engine Engine }

// Seal returns the Choice of e.
func Seal(e Engine) Choice { return Choice{e} }

// Unseal returns the chosen Engine, or nil for the zero Choice.
func Unseal(c Choice) Engine { return c.engine }

// Default is nil, unless a test suite wants the zero Choice to mean another engine than the pure one.
var Default Engine
