package rows

import (
	"bufio"
	"bytes"
	"container/heap"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// runBytes is how many rows are sorted in memory at once. More go to a temporary file, in runs that are then merged.
var runBytes = 64 << 20

// sorter holds items: a row's sort key, and then the row as appendRow has it.
type sorter struct {
	*comparer
	arena []byte
	items []sortItem
	spool *spool
	runs  int
}

type sortItem struct{ start, keyEnd, end uint32 }

// sorted gives use the rows of each, in an order. Rows with equal keys keep theirs.
func (c *comparer) sorted(order []SortKey, each func(useRow) error, use useRow) error {
	keys, err := c.layout.newKeyMaker(order)
	if err != nil {
		return err
	}
	s := &sorter{comparer: c, spool: newSpool(1)}
	defer s.spool.close()
	err = each(func(row []byte, l lineage) error {
		item := sortItem{start: uint32(len(s.arena))}
		s.arena = keys.appendKey(s.arena, row)
		item.keyEnd = uint32(len(s.arena))
		s.arena = appendRow(s.arena, row, l)
		item.end = uint32(len(s.arena))
		s.items = append(s.items, item)
		if len(s.arena) < runBytes {
			return nil
		}
		return s.spill()
	})
	if err != nil {
		return err
	}
	if s.runs == 0 {
		return s.drain(func(_, rest []byte) error {
			row, l, _ := cutRow(rest)
			return use(row, l)
		})
	}
	if err := s.spill(); err != nil {
		return err
	}
	s.arena, s.items = nil, nil
	return s.mergeRuns(use)
}

// drain visits the items in memory, in order, and forgets them.
func (s *sorter) drain(visit func(key, rest []byte) error) error {
	slices.SortFunc(s.items, func(a, b sortItem) int {
		if order := bytes.Compare(s.arena[a.start:a.keyEnd], s.arena[b.start:b.keyEnd]); order != 0 {
			return order
		}
		return int(a.start) - int(b.start)
	})
	for _, item := range s.items {
		if err := visit(s.arena[item.start:item.keyEnd], s.arena[item.keyEnd:item.end]); err != nil {
			return err
		}
	}
	s.arena, s.items = s.arena[:0], s.items[:0]
	return nil
}

// spill stores each item after the lengths of its two parts.
func (s *sorter) spill() error {
	run := s.runs
	s.runs++
	var stored []byte
	return s.drain(func(key, rest []byte) error {
		stored = binary.LittleEndian.AppendUint32(stored[:0], uint32(len(key)))
		stored = binary.LittleEndian.AppendUint32(stored, uint32(len(rest)))
		stored = append(append(stored, key...), rest...)
		return s.spool.add(0, run, stored)
	})
}

func (s *sorter) mergeRuns(use useRow) error {
	const bufferBytes = 64 << 10
	var open runHeap
	for number := range s.runs {
		r := &sortedRun{number: number, in: bufio.NewReaderSize(s.spool.open(number), bufferBytes)}
		if err := r.advance(); err == nil {
			heap.Push(&open, r)
		} else if !errors.Is(err, io.EOF) {
			return err
		}
	}
	for len(open) > 0 {
		row, l, _ := cutRow(open[0].item[open[0].keyEnd:])
		if err := use(row, l); err != nil {
			return err
		}
		switch err := open[0].advance(); {
		case err == nil:
			heap.Fix(&open, 0)
		case errors.Is(err, io.EOF):
			heap.Pop(&open)
		default:
			return err
		}
	}
	return nil
}

// sortedRun is a run in the temporary file, at one of its items.
type sortedRun struct {
	number  int
	in      io.Reader
	lengths [8]byte
	item    []byte
	keyEnd  int
}

func (r *sortedRun) advance() error {
	if _, err := io.ReadFull(r.in, r.lengths[:]); err != nil {
		return err
	}
	r.keyEnd = int(binary.LittleEndian.Uint32(r.lengths[:]))
	length := r.keyEnd + int(binary.LittleEndian.Uint32(r.lengths[4:]))
	r.item = slices.Grow(r.item[:0], length)[:length]
	_, err := io.ReadFull(r.in, r.item)
	return err
}

// runHeap has the run with the least key first.
type runHeap []*sortedRun

func (h runHeap) Len() int      { return len(h) }
func (h runHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(r any)   { *h = append(*h, r.(*sortedRun)) }

func (h runHeap) Less(i, j int) bool {
	order := bytes.Compare(h[i].item[:h[i].keyEnd], h[j].item[:h[j].keyEnd])
	return order < 0 || order == 0 && h[i].number < h[j].number
}

func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
