package kernels

// Device is a processor that can run programs.
type Device interface {
	// Name says what the device is, for logs and reports: "cpu (avx2, 2 threads)".
	Name() string
	// Tolerance bounds the root-mean-square error of one operation, relative to its output in float32.
	Tolerance() float64
	// Suggest gives the capacity that suits the device and its memory for a program.
	Suggest(p *Program) Capacity
	// Load reads the program's weights and sets aside all the memory that passes within c will need.
	Load(p *Program, c Capacity) (Runner, error)
}

// Capacity bounds what a Runner is given.
type Capacity struct {
	// Rows, Nodes, Reads, Listed and Masks bound one pass. Masks counts bit sets, and Rows is at least Cell.
	Rows, Nodes, Reads, Listed, Masks int
	// Slots, Traces and States size the stores that outlive a pass. The first two are multiples of Cell.
	Slots, Traces, States int
	// InFlight is how many passes may have been started and not yet waited for. It is 1 where passes use the
	// host's own cores.
	InFlight int
}

// Runner is a loaded program. One goroutine at a time may use it.
type Runner interface {
	// Start enqueues a pass. Passes run in order, so one may build on nodes of a pass that is still in flight.
	Start(p *Pass)
	// Wait returns once the oldest pass in flight, which is p, has its Scores and Sampled. After an error nothing
	// that the runner stores can be trusted.
	Wait(p *Pass) error
	// Inspect copies out the first rows of a buffer as the last pass left it. It is for checks. If a Project
	// follows the last Attention or DeltaNet, a device may have kept only the rows that are read.
	Inspect(b Buffer, rows int) ([]float32, error)
	// Close frees the runner's memory.
	Close()
}
