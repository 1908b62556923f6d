package childprocess

import (
	"context"
	"errors"
	"io"
	"net/rpc"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

var errOver = errors.New("the job is over")

// process is a child as its parent sees it. Its exported methods are what the child calls.
type process struct {
	queue chan Job
	// ctx ends when the child is to end or has hung up, and ended closes when it is gone.
	ctx   context.Context
	kill  context.CancelFunc
	ended chan struct{}
	// unfinished counts the jobs that are running or have failed.
	unfinished atomic.Int64

	mu     sync.Mutex
	lastID int
	jobs   map[int]mailbox
}

// mailbox takes a job's requests to the goroutine that runs it.
type mailbox struct {
	calls chan call
	over  chan struct{}
}

type call struct {
	Request
	reply chan Reply
}

// maxIdle is how long a child waits for another reader. Starting one takes longer than most jobs.
const maxIdle = 5 * time.Second

// idle has a channel for each name, on which the children that wait offer themselves.
var idle sync.Map

func idleChildren(name string) chan *process {
	offers, _ := idle.LoadOrStore(name, make(chan *process))
	return offers.(chan *process)
}

func obtain(name string) (*process, error) {
	select {
	case p := <-idleChildren(name):
		if p.ctx.Err() == nil {
			return p, nil
		}
	default:
	}
	return start(name)
}

// release ends the child, at once unless all of its jobs went well.
func (p *process) release(name string) {
	if p.unfinished.Load() > 0 {
		p.kill()
		<-p.ended
		return
	}
	go func() {
		select {
		case idleChildren(name) <- p:
		case <-p.ctx.Done():
		case <-time.After(maxIdle):
			p.kill()
		}
	}()
}

// softMemoryLimit keeps a child's heap from doubling over what a large job uses.
const softMemoryLimit = "GOMEMLIMIT=512MiB"

func start(name string) (_ *process, err error) {
	program := "/proc/self/exe" // still this release after an upgrade has replaced the file
	if runtime.GOOS != "linux" {
		program, err = os.Executable()
		if err != nil {
			return nil, err
		}
	}
	ctx, kill := context.WithCancel(context.Background())
	p := &process{queue: make(chan Job), ctx: ctx, kill: kill, ended: make(chan struct{}), jobs: map[int]mailbox{}}
	child := exec.CommandContext(ctx, program)
	child.Env = []string{childVariable + "=" + name, "TMPDIR=" + os.TempDir(), softMemoryLimit}
	in, inErr := child.StdinPipe()
	out, outErr := child.StdoutPipe()
	server := rpc.NewServer()
	err = errors.Join(inErr, outErr, server.RegisterName("Parent", p))
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		kill()
		return nil, err
	}
	go func() {
		server.ServeCodec(newCodec(watchedPipe{out, kill}, in))
		kill()
		_ = child.Wait() // a child that failed has left its jobs unfinished
		close(p.ended)
	}()
	return p, nil
}

// watchedPipe reports the child's end, as ServeCodec does not return while any call is waiting.
type watchedPipe struct {
	io.Reader
	onEnd func()
}

func (w watchedPipe) Read(buf []byte) (int, error) {
	n, err := w.Reader.Read(buf)
	if err != nil {
		w.onEnd()
	}
	return n, err
}

func (p *process) newJob() (int, mailbox) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastID++
	p.jobs[p.lastID] = mailbox{make(chan call), make(chan struct{})}
	return p.lastID, p.jobs[p.lastID]
}

func (p *process) endJob(id int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.jobs[id].over)
	delete(p.jobs, id)
}

// Next waits for a job.
func (p *process) Next(_ bool, job *Job) error {
	select {
	case *job = <-p.queue:
		return nil
	case <-p.ctx.Done():
		return errOver
	}
}

// Ask waits for the answer to a request.
func (p *process) Ask(request Request, reply *Reply) error {
	p.mu.Lock()
	box, found := p.jobs[request.Job]
	p.mu.Unlock()
	if !found {
		return errOver
	}
	c := call{request, make(chan Reply, 1)}
	for calls := box.calls; ; calls = nil {
		select {
		case calls <- c:
		case *reply = <-c.reply:
			return nil
		case <-box.over:
			return errOver
		case <-p.ctx.Done():
			return errOver
		}
	}
}
