package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	loopback      = "127.0.0.1"
	startPatience = 2 * time.Minute
)

// process is a child whose output goes to a file in its working directory.
type process struct {
	command *exec.Cmd
	log     string
	done    chan struct{}
}

func start(command *exec.Cmd) (*process, error) {
	log, err := os.CreateTemp(command.Dir, "*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	if err := command.Start(); err != nil {
		return nil, err
	}
	p := &process{command: command, log: log.Name(), done: make(chan struct{})}
	go func() {
		_ = command.Wait() // await and the workloads notice an early exit
		close(p.done)
	}()
	return p, nil
}

func (p *process) await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.done:
			return fmt.Errorf("%s ended with %s", p.command.Path, p.command.ProcessState)
		case <-ctx.Done():
			return fmt.Errorf("%s is not ready: %w", p.command.Path, err)
		case <-time.After(200 * time.Millisecond):
		}
	}
}

func (p *process) stop(signal os.Signal) {
	_ = p.command.Process.Signal(signal) // it may have ended already
	<-p.done
}

func (p *process) lastWords() error {
	text, _ := os.ReadFile(p.log)
	return fmt.Errorf("the log of %s ends:\n%s", filepath.Base(p.command.Path), text[max(0, len(text)-3000):])
}

// freePorts returns n different ports on loopback.
func freePorts(n int) (ports []string) {
	for range n {
		listener, err := net.Listen("tcp", loopback+":0")
		if err != nil {
			panic(err)
		}
		defer listener.Close()
		ports = append(ports, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

func address(port string) string { return loopback + ":" + port }
func httpURL(port string) string { return "http://" + address(port) }

// answers is ready once a GET succeeds.
func answers(url string) func(context.Context) error {
	return func(ctx context.Context) error { return send(ctx, http.MethodGet, url, "") }
}

func send(ctx context.Context, method, url, body string) error {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	if body != "" {
		request.Header.Set("Content-Type", "application/x-amz-json-1.1")
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s: %.300s", url, response.Status, reply)
	}
	return err
}
