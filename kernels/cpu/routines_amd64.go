package cpu

import "golang.org/x/sys/cpu"

// supported lists the instruction sets that this CPU has, fastest first.
func supported() (sets []*routines) {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return nil
	}
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VNNI {
		sets = append(sets, &avx512)
	}
	return append(sets, &avx2)
}

var avx2 = routines{
	name: "avx2", lanes: 8,
	product: [...]func(*productArgs){product1AVX2, product2AVX2, product3AVX2, product4AVX2, product5AVX2, product6AVX2},
	halfProduct: [...]func(*halfArgs){
		halfProduct1AVX2, halfProduct2AVX2, halfProduct3AVX2, halfProduct4AVX2, halfProduct5AVX2, halfProduct6AVX2,
	},
	deltaRule: deltaRuleAVX2, rotate: rotateAVX2, pack: packAVX2,
	dot: dotAVX2, largest: largestAVX2, expSum: expSumAVX2, multiply: multiplyAVX2, gate: gateAVX2,
	turn: turnAVX2, toHalves: toHalvesAVX2, convolve: convolveAVX2,
}

var avx512 = routines{
	name: "avx512", lanes: 16,
	product: [...]func(*productArgs){
		product1AVX512, product2AVX512, product3AVX512, product4AVX512, product5AVX512, product6AVX512,
	},
	halfProduct: [...]func(*halfArgs){
		halfProduct1AVX512, halfProduct2AVX512, halfProduct3AVX512, halfProduct4AVX512, halfProduct5AVX512, halfProduct6AVX512,
	},
	deltaRule: deltaRuleAVX512, rotate: rotateAVX2, pack: packAVX2,
	dot: dotAVX512, largest: largestAVX512, expSum: expSumAVX512, multiply: multiplyAVX512, gate: gateAVX512,
	turn: turnAVX512, toHalves: toHalvesAVX512, convolve: convolveAVX512,
}
