package rows

import (
	"fmt"

	"github.com/tarn-catalog/tarn/catalog/rows/childprocess"
)

// A busy stream's equality deletes can be too many for memory. Then the keys of the data file are held instead, some at
// a time, and the deletes are read past them. What comes of that are positions.

const heldDataKeys = maxDeletedKeys / 2

func countDeletedKeys(deletes []DeleteFile) (keys int64) {
	for _, file := range deletes {
		if file.Keys != nil {
			keys += file.Rows
		}
	}
	return keys
}

// keyMatcher finds the rows of a data file that deletes with the same columns hide.
type keyMatcher struct {
	host    *childprocess.Host
	data    File
	set     *keySet
	deletes []DeleteFile
	// numbers gives each held key a number, and held has that of each row from the position first on.
	numbers map[string]int32
	held    []int32
	first   int64
}

// addManyKeys adds the positions of the rows that a file's equality deletes hide.
func (d *deletions) addManyKeys(host *childprocess.Host, data File) error {
	var sets deletions
	bySet := map[*keySet][]DeleteFile{}
	for _, file := range data.Deletes {
		if file.Keys != nil {
			set := sets.setFor(file.Keys)
			bySet[set] = append(bySet[set], file)
		}
	}
	for set, deletes := range bySet {
		m := &keyMatcher{host: host, data: data, set: set, deletes: deletes, numbers: map[string]int32{}}
		if err := m.run(d); err != nil {
			return err
		}
	}
	return nil
}

func (m *keyMatcher) run(into *deletions) error {
	s, err := openDescribed(m.host, m.data)
	if err != nil {
		return err
	}
	defer s.close()
	columns, err := s.project(m.set.fields)
	if err != nil {
		return err
	}
	return s.scan(columns, m.data.Rows, func(position int64, cursors []*cursor) error {
		if err := m.set.readKey(cursors); err != nil {
			return err
		}
		number, isKnown := m.numbers[string(m.set.key)]
		if !isKnown {
			number = int32(len(m.numbers))
			m.numbers[string(m.set.key)] = number
		}
		m.held = append(m.held, number)
		if len(m.held) < heldDataKeys && position < m.data.Rows-1 {
			return nil
		}
		return m.matchHeld(into)
	})
}

func (m *keyMatcher) matchHeld(into *deletions) error {
	isDeleted := make([]bool, len(m.numbers))
	for _, file := range m.deletes {
		if err := m.markDeleted(file, isDeleted); err != nil {
			return fmt.Errorf("its delete file %s: %w", file.Path, err)
		}
	}
	for i, number := range m.held {
		if isDeleted[number] {
			into.positions.Set(uint64(m.first) + uint64(i))
		}
	}
	m.first, m.held = m.first+int64(len(m.held)), m.held[:0]
	clear(m.numbers)
	return nil
}

func (m *keyMatcher) markDeleted(file DeleteFile, isDeleted []bool) error {
	s, err := openSource(m.host, file.Path, m.data.NameMapping)
	if err != nil {
		return err
	}
	defer s.close()
	return m.set.eachKey(s, file.Rows, func(key []byte) {
		if number, isHeld := m.numbers[string(key)]; isHeld {
			isDeleted[number] = true
		}
	})
}
