package main

import (
	"context"
	"net"
	"os"
	"runtime"
	"strconv"

	"deg/engine"
	"deg/server"
)

type serveCommand struct {
	checkpointFlags
	Device  string `default:"cpu" help:"The device."`
	Threads int    `help:"CPU threads."`
	Host    string `default:"127.0.0.1" help:"The address to listen on."`
	Port    int    `default:"8790" help:"The port to listen on."`
}

func (c *serveCommand) Run(ctx context.Context) error {
	e, err := engine.Open(ctx, engine.Config{Model: c.Model, Revision: c.Revision, Device: c.Device, Threads: c.Threads, Progress: os.Stderr})
	if err != nil {
		return err
	}
	runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 2)
	listener, err := net.Listen("tcp", net.JoinHostPort(c.Host, strconv.Itoa(c.Port)))
	if err != nil {
		return err
	}
	return server.Serve(ctx, listener, e)
}
