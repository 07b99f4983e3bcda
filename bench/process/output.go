package process

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
)

// Output runs a command, and puts what it complained of into the error.
func Output(command *exec.Cmd) ([]byte, error) {
	output, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("%s: %w\n%s", command.Path, err, exit.Stderr)
	}
	return output, err
}

// Script runs a script that may use the project's SDKs, from the project's folder. Its input and output are JSON.
func Script(command *exec.Cmd, input, output any) error {
	data, err := json.Marshal(input)
	if err != nil {
		return err
	}
	command.Env, command.Stdin = append(command.Environ(), "PYTHONPATH=sdk/python"), bytes.NewReader(data)
	if data, err = Output(command); err != nil {
		return err
	}
	return json.Unmarshal(data, output)
}
