package cpu

import "golang.org/x/sys/cpu"

// supported lists the instruction sets that this CPU has. Dot products came with Armv8.2.
func supported() []*routines {
	if !cpu.ARM64.HasASIMDDP {
		return nil
	}
	return []*routines{&neon}
}

var neon = routines{
	name: "neon", lanes: 8,
	product: [...]func(*productArgs){product1NEON, product2NEON, product3NEON, product4NEON, product5NEON, product6NEON},
	halfProduct: [...]func(*halfArgs){
		halfProduct1NEON, halfProduct2NEON, halfProduct3NEON, halfProduct4NEON, halfProduct5NEON, halfProduct6NEON,
	},
	deltaRule: deltaRuleNEON, rotate: rotateNEON, pack: packNEON,
	dot: dotNEON, largest: largestNEON, expSum: expSumNEON, multiply: multiplyNEON, gate: gateNEON,
	turn: turnNEON, toHalves: toHalvesNEON, convolve: convolveNEON,
}
