package rows

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarn-catalog/tarn/catalog"
)

// joinBytes is about how much of the rows that it brings together a worker holds at a time.
const joinBytes = 8 << 20

// stretchRows bounds the requests that a worker holds, however large the file.
const stretchRows = 1 << 17

// join reads chosen rows again, and brings together those that have one key.
type join struct {
	*comparer
	// requests has a stream of fingerprints for each stretch of each file, from that file's firstStream on.
	requests    *spool
	firstStream []int
	count       atomic.Int64
	isAsked     []atomic.Bool
}

// member is a row that was asked for. Its fingerprint has its group's verdict in the place of flags.
type member struct {
	fingerprint
	record
	lineage
}

// members has a group's row in each role, or one without bytes.
type members [second + doomed]member

// second is added to one of the first four roles, to ask for a further row in it.
const second role = roles

func (c *comparer) newJoin() *join {
	j := &join{comparer: c, requests: c.newSpool(), isAsked: make([]atomic.Bool, len(c.Files)), firstStream: []int{0}}
	for i, file := range c.Files {
		j.firstStream = append(j.firstStream, j.firstStream[i]+int(file.Rows/stretchRows)+1)
	}
	return j
}

// ask chooses a row, unless its group has one in that role.
func (j *join) ask(lane int, g *group, f fingerprint) error {
	if g.asked[f.role] {
		return nil
	}
	g.asked[f.role] = true
	return j.askFor(lane, g.verdict, f)
}

func (j *join) askFor(lane int, v verdict, f fingerprint) error {
	j.count.Add(1)
	j.isAsked[f.file].Store(true)
	f.flags = uint8(v)
	var encoded [fingerprintBytes]byte
	return j.requests.add(lane, j.firstStream[f.file]+int(f.position/stretchRows), f.encode(&encoded))
}

// run gives use each group, whose records last until it returns. A row whose verdict is standsAlone comes by itself.
func (j *join) run(use func(lane int, rows *members) error) error {
	var files []int
	for i := range j.isAsked {
		if j.isAsked[i].Load() {
			files = append(files, i)
		}
	}
	byKey := buckets{j.newSpool(), bucketsFor(j.count.Load()*(j.recordBytes()+memberOverhead), joinBytes)}
	defer byKey.close()
	err := j.scanFiles(files, func(lane, file int) error {
		var encoded []byte
		return j.fetch(file, func(m member) error {
			if verdict(m.flags) == standsAlone {
				var alone members
				alone[m.role] = m
				return use(lane, &alone)
			}
			encoded = m.appendTo(encoded[:0])
			return byKey.add(lane, int(m.key%uint64(byKey.count)), encoded)
		})
	})
	if err != nil {
		return err
	}
	return j.inParallel(byKey.count, func(lane, bucket int) error {
		data, err := byKey.read(bucket)
		if err != nil {
			return err
		}
		return j.eachKey(data, func(rows *members) error { return use(lane, rows) })
	})
}

func (j *join) fetch(file int, use func(member) error) error {
	positions := roaring.New()
	for stream := j.firstStream[file]; stream < j.firstStream[file+1]; stream++ {
		wanted, err := j.requestsIn(stream)
		if err != nil {
			return err
		}
		for _, f := range wanted {
			positions.Add(f.position)
		}
	}
	var wanted []fingerprint
	return j.scanFile(file, selection{positions: positions}, func(row *storedRow) (err error) {
		if len(wanted) == 0 {
			wanted, err = j.requestsIn(j.firstStream[file] + int(row.position/stretchRows))
		}
		for ; err == nil && len(wanted) > 0 && wanted[0].position == row.position; wanted = wanted[1:] {
			err = use(member{wanted[0], row.record, row.lineage})
		}
		return err
	})
}

func (j *join) requestsIn(stream int) (wanted []fingerprint, _ error) {
	err := buckets{spool: j.requests}.eachIn(stream, func(f fingerprint) error {
		wanted = append(wanted, f)
		return nil
	})
	slices.SortFunc(wanted, func(a, b fingerprint) int { return cmp.Compare(a.position, b.position) })
	return wanted, err
}

// memberOverhead is a fingerprint, a lineage and a length.
const memberOverhead = fingerprintBytes + 20

func (m *member) appendTo(data []byte) []byte {
	var encoded [fingerprintBytes]byte
	data = append(data, m.encode(&encoded)...)
	data = binary.LittleEndian.AppendUint64(data, uint64(m.id))
	data = binary.LittleEndian.AppendUint64(data, uint64(m.sequence))
	data = binary.LittleEndian.AppendUint32(data, uint32(len(m.bytes)))
	return append(data, m.bytes...)
}

// cutMembers returns what appendTo wrote, with records that lack their ends.
func cutMembers(data []byte) (all []member) {
	for len(data) > 0 {
		m := member{fingerprint: decodeFingerprint(data)}
		m.id = int64(binary.LittleEndian.Uint64(data[fingerprintBytes:]))
		m.sequence = int64(binary.LittleEndian.Uint64(data[fingerprintBytes+8:]))
		end := memberOverhead + int(binary.LittleEndian.Uint32(data[fingerprintBytes+16:]))
		m.bytes, data = data[memberOverhead:end], data[end:]
		all = append(all, m)
	}
	return all
}

func (j *join) eachKey(data []byte, use func(*members) error) error {
	all := cutMembers(data)
	slices.SortFunc(all, func(a, b member) int { return cmp.Compare(a.key, b.key) })
	var rows members
	for i, m := range all {
		m.record = j.layout.parse(m.bytes)
		rows[m.role] = m
		if i+1 < len(all) && all[i+1].key == m.key {
			continue
		}
		if err := use(&rows); err != nil {
			return err
		}
		rows = members{}
	}
	return nil
}

// first returns the member in the first of some roles that has one.
func (rows *members) first(among ...role) member {
	for _, r := range among {
		if rows[r].bytes != nil {
			return rows[r]
		}
	}
	return member{}
}

// maxShownBytes bounds the rows of one reply.
const maxShownBytes = 64 << 20

// shortlist keeps the first few of any number of rows, by key. It is safe for concurrent use.
type shortlist struct {
	*comparer
	limit int

	mu    sync.Mutex
	items []shown
	// last is the row after which none can be among the first, once that is known.
	last  *shown
	bytes int
}

// shown is one row in up to three versions, of which the first that it has decides its place.
type shown struct {
	versions [3]record
	// more has further rows with its key, for each version.
	more [3][]record
	// comesFirst puts it before all that lack it.
	comesFirst bool
	label      string
	columns    []string
	// firstPlace is where the first version is stored, in a diff.
	firstPlace place
}

func (s shown) sortedBy() record {
	return s.versions[slices.IndexFunc(s.versions[:], func(r record) bool { return r.bytes != nil })]
}

func (s shown) size() (size int) {
	for i, version := range s.versions {
		size += len(version.bytes)
		for _, row := range s.more[i] {
			size += len(row.bytes)
		}
	}
	return size
}

func (s shown) clone() shown {
	for i, version := range s.versions {
		s.versions[i], s.more[i] = version.clone(), slices.Clone(s.more[i])
		for j, row := range s.more[i] {
			s.more[i][j] = row.clone()
		}
	}
	return s
}

func (s *shortlist) order(a, b shown) int {
	switch {
	case a.comesFirst == b.comesFirst:
		return s.layout.order(s.orderLeaves, a.sortedBy(), b.sortedBy())
	case a.comesFirst:
		return -1
	}
	return 1
}

func (s *shortlist) offer(item shown) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.limit == 0 || s.last != nil && s.order(item, *s.last) > 0 {
		return nil
	}
	s.bytes += item.size()
	s.items = append(s.items, item.clone())
	if len(s.items) >= 2*s.limit || s.bytes > 2*maxShownBytes {
		return s.trim()
	}
	return nil
}

func (s *shortlist) trim() error {
	slices.SortFunc(s.items, s.order)
	if len(s.items) > s.limit {
		s.items = slices.Delete(s.items, s.limit, len(s.items))
		s.last = new(s.items[s.limit-1])
	}
	s.bytes = 0
	for _, item := range s.items {
		s.bytes += item.size()
	}
	return checkShownBytes(s.bytes)
}

func checkShownBytes(size int) error {
	if size > maxShownBytes {
		return catalog.Errorf(catalog.TooLarge, "the rows are over the limit of %d bytes: ask for fewer", maxShownBytes)
	}
	return nil
}

// each gives use the rows that were kept, in order.
func (s *shortlist) each(use func(item shown, versions [3]Values) error) error {
	err := s.trim()
	for _, item := range s.items {
		var versions [3]Values
		for i := 0; i < len(versions) && err == nil; i++ {
			versions[i], err = s.layout.valuesOf(item.versions[i])
		}
		if err != nil {
			return err
		}
		err = use(item, versions)
	}
	return err
}
