package peak

// A round has this many independent instructions, which is enough to hide their latency.
const instructions = 12

func init() {
	Bursts["avx2"], Bursts["avx512"] = Burst{avx2, instructions * 2 * 32}, Burst{avx512, instructions * 2 * 64}
}

func avx2(rounds int)
func avx512(rounds int)
