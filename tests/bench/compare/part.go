package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/tarn-catalog/tarn/tests/bench/driver"
)

// part has the machine to itself, with a folder and a database of its own name.
type part struct {
	*suite
	ctx       context.Context
	name, dir string
	processes []*process
	onJVM     bool
}

func (s *suite) runPart(ctx context.Context, dir, name string, run func(*part) error) error {
	log.Println("starting", name)
	p := &part{suite: s, ctx: ctx, name: name, dir: filepath.Join(dir, name)}
	if err := os.Mkdir(p.dir, 0o700); err != nil {
		return err
	}
	if err := s.database.execute(ctx, "postgres", `CREATE DATABASE "`+name+`"`); err != nil {
		return err
	}
	err := run(p)
	for _, process := range slices.Backward(p.processes) {
		if err != nil {
			err = errors.Join(err, process.lastWords())
		}
		process.stop(syscall.SIGKILL)
	}
	// The next part must not pay for this one's vacuum or writeback.
	defer syscall.Sync()
	return errors.Join(err, s.database.execute(context.WithoutCancel(ctx), "postgres", `DROP DATABASE "`+name+`" WITH (FORCE)`))
}

// serve starts a server, which gets none of the user's environment, and waits until it is ready.
func (p *part) serve(ready func(context.Context) error, environment []string, program string, arguments ...string) (pid int, err error) {
	command := exec.Command(program, arguments...)
	command.Dir = p.dir
	command.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + p.dir, "TMPDIR=" + p.dir, "LC_ALL=C.UTF-8", "AWS_EC2_METADATA_DISABLED=true",
	}, environment...)
	started, err := start(command)
	if err != nil {
		return 0, err
	}
	p.processes = append(p.processes, started)
	return command.Process.Pid, started.await(p.ctx, ready)
}

// serveJava is serve for a JVM, whose workloads then get the longer warm-up.
func (p *part) serveJava(ready func(context.Context) error, environment []string, home string, arguments ...string) (pid int, err error) {
	options := []string{"-Xms1g", "-Xmx4g", "-XX:+UseParallelGC", "-Djava.io.tmpdir=" + p.dir}
	p.onJVM = true
	return p.serve(ready, environment, filepath.Join(home, "bin", "java"), append(options, arguments...)...)
}

// measure runs those of the workloads that were asked for.
func (p *part) measure(target driver.Target, workloads ...string) (failures error) {
	options := p.options
	target.Name, options.FloorDir = p.name, p.dir
	if p.onJVM {
		options.WarmUp = p.jvmWarmUp
	}
	for _, workload := range workloads {
		if slices.Contains(p.workloads, workload) {
			results, err := driver.Run(p.ctx, workload, target, options)
			failures = errors.Join(failures, err)
			p.record(results...)
		}
	}
	return failures
}

func (p *part) record(results ...driver.Result) {
	for _, r := range results {
		log.Printf("%s, %s: %.1f a second, %d errors", r.Server, r.Workload, r.PerSecond, r.Errors)
	}
	p.results = append(p.results, results...)
}
