package peak

// A round has this many independent instructions, which is enough to hide their latency.
const instructions = 12

func init() {
	Bursts["avx2"] = Burst{dotAVX2, multiplyAVX2, instructions * 2 * 32}
	Bursts["avx512"] = Burst{dotAVX512, dotAVX512, instructions * 2 * 64}
}

func dotAVX2(rounds int)
func multiplyAVX2(rounds int)
func dotAVX512(rounds int)
