package rows

import (
	"math/bits"

	"github.com/zeebo/xxh3"
)

// hashIndex numbers distinct hashes from zero. Go's map would hash them again, and takes three times as long.
type hashIndex struct {
	hashes []xxh3.Uint128
	// slots has each number plus one, at the first free place from where its hash points. At most half are taken.
	slots []int32
}

func (x *hashIndex) clear() {
	x.hashes = x.hashes[:0]
	clear(x.slots)
}

// numberOf gives a hash that is new the next number.
func (x *hashIndex) numberOf(hash xxh3.Uint128) int32 {
	if 2*len(x.hashes) >= len(x.slots) {
		x.grow()
	}
	slot := x.slotOf(hash)
	if *slot == 0 {
		x.hashes = append(x.hashes, hash)
		*slot = int32(len(x.hashes))
	}
	return *slot - 1
}

// slotOf goes by the half of a hash that did not choose its bucket.
func (x *hashIndex) slotOf(hash xxh3.Uint128) *int32 {
	for at := hash.Hi; ; at++ {
		slot := &x.slots[at&uint64(len(x.slots)-1)]
		if *slot == 0 || x.hashes[*slot-1] == hash {
			return slot
		}
	}
}

func (x *hashIndex) grow() {
	x.slots = make([]int32, 4<<bits.Len(uint(len(x.hashes))))
	for i, hash := range x.hashes {
		*x.slotOf(hash) = int32(i + 1)
	}
}
