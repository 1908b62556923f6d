package running

import (
	"sync"

	"github.com/tarn-catalog/tarn/catalog"
)

// tableProgress counts the bytes of one table's row work.
type tableProgress struct {
	table       catalog.Name
	done, total int64
}

func (p tableProgress) left() int64 { return p.total - p.done }

// progress follows the tables of one merge, several of which are worked on at once. The zero value is ready.
type progress struct {
	mu         sync.Mutex
	latest     tableProgress
	unfinished map[string]tableProgress
}

func (p *progress) report(table catalog.Name, done, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.unfinished == nil {
		p.unfinished = map[string]tableProgress{}
	}
	p.latest = tableProgress{table, done, total}
	p.unfinished[table.Key()] = p.latest
	if done >= total {
		delete(p.unfinished, table.Key())
	}
}

// busiest returns the table with the most work left, or else the last one to finish.
func (p *progress) busiest() tableProgress {
	p.mu.Lock()
	defer p.mu.Unlock()
	busiest := p.latest
	for _, other := range p.unfinished {
		if other.left() > busiest.left() {
			busiest = other
		}
	}
	return busiest
}
