package cpu

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"deg/kernels"
	"deg/kernels/conformance"
)

func eachDevice(t *testing.T, test func(t *testing.T, d Device)) {
	if len(Devices(1)) == 0 {
		t.Skip("there are no kernels for this CPU")
	}
	for _, d := range Devices(1) {
		t.Run(d.Set(), func(t *testing.T) { test(t, d) })
	}
}

func TestConformance(t *testing.T) {
	// Only products round to int8, so the rest must do far better than the device's tolerance.
	tighter := map[string]float64{"attention": 1e-3, "deltanet": 1e-4}
	eachDevice(t, func(t *testing.T, d Device) {
		for _, c := range conformance.Suite() {
			worst, err := c.Accuracy(d)
			if limit, ok := tighter[strings.Fields(c.Name)[0]]; err != nil || ok && worst > limit {
				t.Errorf("%s: error %.2g: %v", c.Name, worst, err)
			}
			t.Logf("%s: %.2g", c.Name, worst)
			if err := c.Invariance(d, Device{d.routines, 4}); err != nil {
				t.Error(err)
			}
		}
	})
}

// square multiplies each row by every row.
func square(t *testing.T, d Device, rows *kernels.Dense) (conformance.Outcome, error) {
	t.Helper()
	n, width := rows.Shape()
	p, f := &kernels.Program{}, &conformance.Forest{}
	in, out := p.NewBuffer(width), p.NewBuffer(n)
	p.Add(&kernels.Embed{Out: in, Table: rows}, &kernels.Project{Out: out, In: in, W: rows})
	for i := range n {
		f.Branch(conformance.Root, int32(i))
	}
	return conformance.Schedule{}.Run(d, p, f, out)
}

// A row times itself or its negation is the worst case for 16-bit sums. The rows are built in the rotated space,
// where their shape decides which limit binds.
func TestSumsNeverOverflow(t *testing.T) {
	eachDevice(t, func(t *testing.T, d Device) {
		random := rand.New(rand.NewPCG(5, 6))
		rows, signs, ones := &kernels.Dense{Cols: blockSize}, signed(blockSize, nil), filled(blockSize, 1)
		for i := range 96 {
			row := make([]float32, blockSize)
			for j := range 1 + i%blockSize {
				row[(8*j+j/8)%blockSize] = 1 + float32(i/blockSize)*float32(random.NormFloat64())
			}
			d.routines.rotate(&row[0], &row[0], &ones[0], new(float32), 1, &weightLimits)
			for _, sign := range []float32{1, -1} {
				for j, x := range row {
					rows.Values = append(rows.Values, sign*x*signs[j])
				}
			}
		}
		got, err := square(t, d, rows)
		if err != nil {
			t.Fatal(err)
		}
		dot := func(i, j int) float64 {
			return float64(d.routines.dot(&rows.Values[i*blockSize], &rows.Values[j*blockSize], blockSize))
		}
		for i := range got {
			for j, product := range got[i].Rows[0] {
				if want := dot(i, j); math.Abs(float64(product)-want) > 0.03*math.Sqrt(dot(i, i)*dot(j, j)) {
					t.Fatalf("row %d times row %d is %g, want %g", i, j, product, want)
				}
			}
		}
	})
}

func TestWeightsMustBeFinite(t *testing.T) {
	eachDevice(t, func(t *testing.T, d Device) {
		for _, bad := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
			rows := &kernels.Dense{Cols: 128, Values: make([]float32, 8*128)}
			rows.Values[300] = float32(bad)
			if _, err := square(t, d, rows); err == nil || !strings.Contains(err.Error(), "not finite") {
				t.Errorf("%g: got %v", bad, err)
			}
		}
	})
}
