//go:build amd64 || arm64

package dense

//go:noescape
func addTiles6(args *tileArgs)

//go:noescape
func addTiles4(args *tileArgs)

//go:noescape
func addTiles2(args *tileArgs)

//go:noescape
func addTiles1(args *tileArgs)

//go:noescape
func addDotTiles(args *dotArgs)

//go:noescape
func dot(x, y *float32, n int) float32

//go:noescape
func addScaled(y, x *float32, n int, by float32)

//go:noescape
func multiply(out, x, y *float32, n int, by float32)

//go:noescape
func scale(out, x *float32, n int, by float32)

//go:noescape
func expSum(x *float32, n int, shift float32) float32

//go:noescape
func swiGLU(out, gate, up *float32, n int)
