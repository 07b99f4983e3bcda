//go:build !amd64

package cpu

func supported() []*routines { return nil }
