package kernels

// Program is a model's forward pass. It starts with an Embed and ends with a Readout.
type Program struct {
	// Widths has the number of values per row of each Buffer.
	Widths []int
	Ops    []Op
}

// Buffer names an activation matrix with one row per token of the pass. Its storage belongs to the device.
type Buffer int

// NewBuffer adds a buffer with rows of the given width.
func (p *Program) NewBuffer(width int) Buffer {
	p.Widths = append(p.Widths, width)
	return Buffer(len(p.Widths) - 1)
}

// Add appends operations.
func (p *Program) Add(ops ...Op) { p.Ops = append(p.Ops, ops...) }

// Recurrent reports whether the program needs states and traces besides keys and values.
func (p *Program) Recurrent() bool {
	for _, op := range p.Ops {
		if _, ok := op.(*DeltaNet); ok {
			return true
		}
	}
	return false
}

// FeatureWidth is how many values the program's Taps give for a row.
func (p *Program) FeatureWidth() (width int) {
	for _, op := range p.Ops {
		if tap, ok := op.(*Tap); ok {
			width += p.Widths[tap.In]
		}
	}
	return width
}

// Op is one of *Embed, *Project, *Attention, *DeltaNet, *Tap and *Readout.
type Op interface{ op() }

func (*Embed) op()     {}
func (*Project) op()   {}
func (*Attention) op() {}
func (*DeltaNet) op()  {}
func (*Tap) op()       {}
func (*Readout) op()   {}

// Norm is y = x / sqrt(mean(x²) + Eps) ⊙ Scale.
type Norm struct {
	Scale []float32
	Eps   float32
}

// Embed sets each row of Out to its token's row of Table.
type Embed struct {
	Out   Buffer
	Table Weights
}

// Epilogue says what a Project does with its product.
type Epilogue int

// With x the normalised input row:
const (
	Store    Epilogue = iota // out = W x
	Residual                 // out += W x
	SwiGLU                   // out = silu(W x) ⊙ Up x
)

// Project is a matrix product with an optional norm before it and an epilogue after it.
// The width of In is a multiple of 64 and that of Out a multiple of 8.
type Project struct {
	Out, In  Buffer
	Norm     *Norm
	W, Up    Weights
	Epilogue Epilogue
	// Adapters holds the terms of adapters 1, 2 and so on, any of which may be nil. SwiGLU has none.
	Adapters []*LowRank
}

// Rank is the inner width of a LowRank.
const Rank = 16

// LowRank adds Upᵀ Down x to W x, in the rows of the nodes that have its adapter.
type LowRank struct {
	Down []float32 // [Rank][in]
	Up   []float32 // [Rank][out]
}

// Term gives what an adapter adds to the product, or nil.
func (p *Project) Term(adapter int32) *LowRank {
	if adapter == 0 || int(adapter) > len(p.Adapters) {
		return nil
	}
	return p.Adapters[adapter-1]
}

// Tap copies the pass's Tapped rows of In to its Features, from column At on. It comes before the program's last
// Attention or DeltaNet.
type Tap struct {
	In Buffer
	At int
}

// Attention is softmax attention of each token over its ancestors and itself, scaled by HeadSize^-½. It stores
// each token's key and value in the token's slot.
//
// A row of In is [queries | keys | values], heads contiguous in each. When Gated, each query head is followed by
// as many gate values, and the head's output is multiplied by their sigmoid. Queries and keys are normalised per
// head where a norm is given, and then, for i < Rotated/2, values i and i+Rotated/2 are turned by the angle
// position · Theta^(-2i/Rotated). Query head j reads key and value head j / (Heads/KVHeads).
type Attention struct {
	Out, In                  Buffer
	Heads, KVHeads, HeadSize int
	Rotated                  int
	Theta                    float64
	QueryNorm, KeyNorm       *Norm
	Gated                    bool
}

// QueryStride is the distance between query heads in a row of In.
func (a *Attention) QueryStride() int {
	if a.Gated {
		return 2 * a.HeadSize
	}
	return a.HeadSize
}

// Layout gives where the keys and values start in a row of In, and the row's width.
func (a *Attention) Layout() (keys, values, width int) {
	keys = a.Heads * a.QueryStride()
	values = keys + a.KVHeads*a.HeadSize
	return keys, values, values + a.KVHeads*a.HeadSize
}

// ConvTaps is the length of DeltaNet's causal convolution.
const ConvTaps = 4

// DeltaNet is the gated delta rule along each token's path, with its convolution, gates and output norm.
//
// A row of In is [p | z | b | a], and p is [q | k | v], heads contiguous in each. With p zero before the root:
//
//	q, k, v = silu(Σ Conv[tap] ⊙ p[t-3+tap])
//	k ← k / sqrt(Σk² + 1e-6)      q ← q / sqrt(Σq² + 1e-6) / sqrt(HeadSize)
//	β = sigmoid(b)                g = -exp(ALog) · softplus(a + DtBias)
//	S ← exp(g) S      u = β (v - Sᵀk)      S ← S + k uᵀ      out = Norm(Sᵀq) ⊙ silu(z)
//
// Value head j owns a float32 S, zero at the root, and reads q and k from head j / (ValueHeads/KeyHeads).
type DeltaNet struct {
	Out, In                        Buffer
	KeyHeads, ValueHeads, HeadSize int
	Conv                           []float32 // [channel][tap]
	ALog, DtBias                   []float32 // per value head
	Norm                           Norm
}

// L2Eps is added to the sum of squares in DeltaNet's query and key norms.
const L2Eps = 1e-6

// Layout gives where z, b and a start in a row of In. The offset of z is also the number of convolved channels.
func (d *DeltaNet) Layout() (z, b, a int) {
	z = (2*d.KeyHeads + d.ValueHeads) * d.HeadSize
	b = z + d.ValueHeads*d.HeadSize
	return z, b, b + d.ValueHeads
}

// Channels gives where a value head's q, k and v start in a row of In.
func (d *DeltaNet) Channels(head int) [3]int {
	keyHead := head / (d.ValueHeads / d.KeyHeads)
	return [3]int{keyHead * d.HeadSize, (d.KeyHeads + keyHead) * d.HeadSize, (2*d.KeyHeads + head) * d.HeadSize}
}

// Readout answers the pass's Reads from the logits Table · Norm(In). Rows of Table from Vocabulary on are
// padding and take no part.
type Readout struct {
	In         Buffer
	Norm       Norm
	Table      Weights
	Vocabulary int
}
