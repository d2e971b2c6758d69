package main

import (
	"io"
	"os"

	"gputrack/internal/supervise"
)

// run does what the command line says and returns the exit status.
func run(args []string, stdout *os.File, stderr io.Writer) int {
	var f flags
	command := newCommand(&f)
	if len(args) == 3 && args[0] == pluginArgument {
		return command.Exit(servePlugin(args[1], args[2]), stderr)
	}
	if err := command.Parse(args, stdout); err != nil {
		return command.Exit(err, stderr)
	}
	o, err := newOptions(f, command.Flags)
	if err != nil {
		return command.Exit(err, stderr)
	}
	link := supervise.Attach()
	if link != nil {
		stderr = link.Stderr
	}
	console := newConsole(stderr, o.quiet)
	defer console.close()

	switch {
	case o.mark != "":
		err = sendMark(o, console)
	case o.check:
		err = check(o, stdout)
	case len(o.command) > 0 && link == nil:
		outcome := wrap(o, args, console)
		console.close()
		return outcome.Conclude()
	default:
		err = track(o, link, stdout, console)
	}
	return command.Exit(err, console)
}

// wrap runs the command, and this program again as its recorder.
func wrap(o *options, args []string, console *console) supervise.Outcome {
	cleanUp := exportMarkFile(o)
	defer cleanUp()
	return supervise.Run(supervise.Config{
		Command: o.command, Env: os.Environ(), RecorderArgs: args, Strict: o.strict, Warn: console.warn,
	})
}
