//go:build !cuda

package main

import "log"

func main() { log.Fatal("this build has no GPU kernels; run ./build.sh cuda report") }
