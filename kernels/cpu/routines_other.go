//go:build !amd64 && !arm64

package cpu

func supported() []*routines { return nil }
