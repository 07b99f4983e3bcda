//go:build !amd64 && !arm64

package dense

// The plain loops do all the work here, so none of these is called.
const vectorised = false

var (
	addTiles6, addTiles4, addTiles2, addTiles1 func(args *tileArgs)

	addDotTiles func(args *dotArgs)
	dot         func(x, y *float32, n int) float32
	addScaled   func(y, x *float32, n int, by float32)
	multiply    func(out, x, y *float32, n int, by float32)
	scale       func(out, x *float32, n int, by float32)
	expSum      func(x *float32, n int, shift float32) float32
	swiGLU      func(out, gate, up *float32, n int)
)
