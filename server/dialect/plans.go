package dialect

import (
	"bytes"
	"math"

	"github.com/maypok86/otter/v2"
	"github.com/maypok86/otter/v2/stats"

	"deg/schema"
)

// Plans keeps compiled schemas and questions, by their bytes, within a memory budget. Only translators with equal
// limits may share it.
type Plans struct {
	cache *otter.Cache[planKey, *compiled]
}

type planKey struct{ language, source string }

type compiled struct {
	plan *schema.Plan
	// asked is nil for a schema.
	asked *questions
	bytes uint32
}

// NewPlans makes a cache. A budget of 0 keeps nothing.
func NewPlans(budgetBytes uint64) *Plans {
	return &Plans{otter.Must(&otter.Options[planKey, *compiled]{
		MaximumWeight: max(1, budgetBytes),
		Weigher:       func(_ planKey, c *compiled) uint32 { return c.bytes },
		StatsRecorder: stats.NewCounter(),
		Executor:      func(evict func()) { evict() }, // at once, so that the budget holds under load
	})}
}

// PlanStats counts the look-ups that found a plan and those that did not, and estimates the memory held.
type PlanStats struct{ Hits, Misses, Bytes int }

// Stats describes the cache.
func (p *Plans) Stats() PlanStats {
	s := p.cache.Stats()
	return PlanStats{int(s.Hits), int(s.Misses), int(p.cache.WeightedSize())}
}

// get gives what compile makes of a node. After a fault it gives an empty result.
func (p *Plans) get(language string, n node, compile func() *compiled) *compiled {
	if !n.ok() {
		return &compiled{}
	}
	key := planKey{language, string(n.raw)}
	c, found := p.cache.GetIfPresent(key)
	if !found {
		if c = compile(); !n.ok() {
			return &compiled{}
		}
		c.bytes = uint32(min(planBytes(n.raw, c.plan), math.MaxUint32))
		p.cache.Set(key, c)
	}
	return c
}

// planBytes is a generous estimate of the memory behind a plan, which a test holds against the heap.
func planBytes(source []byte, plan *schema.Plan) int {
	const perByte, perValue, perField, perOption, perPattern = 8, 256, 2048, 1280, 256 << 10
	values := bytes.Count(source, []byte(",")) + bytes.Count(source, []byte("{")) + bytes.Count(source, []byte("["))
	size := perField + perByte*len(source) + perValue*values + perPattern*bytes.Count(source, []byte(`"pattern`))
	for _, f := range plan.Fields() {
		size += perField + len(f.Pointer) + len(f.Name) + perOption*len(f.Options)
	}
	return size
}
