package main

import (
	_ "embed"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

// release is a file of its own because build.sh names archives by it.
//
//go:embed VERSION
var release string

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Println(version())
	return err
}

// version is the line that a bug report needs. A build outside a git checkout knows no commit.
func version() string {
	settings := map[string]string{}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			settings[setting.Key] = setting.Value
		}
	}
	details := []string{runtime.GOOS + "/" + runtime.GOARCH, runtime.Version()}
	if tags := settings["-tags"]; tags != "" {
		details = append(details, tags)
	}
	if commit := settings["vcs.revision"]; commit != "" {
		details = append(details, fmt.Sprintf("commit %.12s", commit))
	}
	if settings["vcs.modified"] == "true" {
		details = append(details, "modified")
	}
	return fmt.Sprintf("deg %s (%s)", strings.TrimSpace(release), strings.Join(details, ", "))
}
