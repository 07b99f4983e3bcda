package main

import (
	"cmp"
	"fmt"
	"os"
	"text/tabwriter"

	"deg/bench/target"
)

type planCommand struct{ schemaFlag }

func (*planCommand) Help() string {
	return `Examples:

	deg plan --schema ticket.json
	deg plan --schema '{"type": "integer", "minimum": 1, "maximum": 5}'`
}

func (c *planCommand) Run() error {
	plan, err := c.compile()
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, field := range plan.Fields() {
		fmt.Fprintf(table, "%s\t%s\n", printable(field.Pointer), field.Mode)
	}
	return table.Flush()
}

// printable quotes a pointer that is empty, or that would break a line or steer a terminal.
func printable(pointer string) string { return cmp.Or(target.Printable(pointer), `""`) }
