package merge

import (
	"sync"

	"github.com/tarn-catalog/tarn/catalog/format"
)

// keptWork has the latest work on each entry, through all attempts of one change. It is safe for concurrent use.
type keptWork struct {
	mu   sync.Mutex
	byID map[string]format.MergeWork
}

// of returns nil if there is none.
func (k *keptWork) of(id string) format.MergeWork {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.byID[id]
}

// keep closes the work that it replaces. With nil, the earlier one stays.
func (k *keptWork) keep(id string, work format.MergeWork) {
	if work == nil {
		return
	}
	k.mu.Lock()
	earlier := k.byID[id]
	k.byID[id] = work
	k.mu.Unlock()
	if earlier != nil && earlier != work {
		earlier.Close()
	}
}

func (k *keptWork) close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, work := range k.byID {
		work.Close()
	}
	clear(k.byID)
}
