package rows

import (
	"context"
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/tarn-catalog/tarn/catalog/rows/childprocess"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// KeyHash is equal for keys that an equality delete takes for equal, and very rarely for others.
type KeyHash uint64

const (
	keyHashBytes    = 8
	keyHashesInPart = 1 << 16
)

// EachKey visits the key of every row of a file, in order. keys are as DeleteFile has them.
func (e *Eraser) EachKey(
	ctx context.Context, file File, keys []*datatype.Field, visit func(position uint32, key KeyHash),
) error {
	var position uint32
	_, err := e.child.Run(ctx, eraseJob{Keys: &keysJob{file, keys}}, func(part []byte) error {
		for ; len(part) >= keyHashBytes; part = part[keyHashBytes:] {
			visit(position, KeyHash(binary.LittleEndian.Uint64(part)))
			position++
		}
		return nil
	})
	return err
}

type keysJob struct {
	File File
	Keys []*datatype.Field
}

func (j *keysJob) run(host *childprocess.Host) error {
	s, err := openDescribed(host, j.File)
	if err != nil {
		return err
	}
	defer s.close()
	columns, err := s.project(j.Keys)
	if err != nil {
		return err
	}
	set, out := new(deletions).setFor(j.Keys), outgoingFile{host}
	var part []byte
	err = s.scan(columns, j.File.Rows, func(_ int64, cursors []*cursor) error {
		if err := set.readKey(cursors); err != nil {
			return err
		}
		part = binary.LittleEndian.AppendUint64(part, xxh3.Hash(set.key))
		if len(part) < keyHashesInPart*keyHashBytes {
			return nil
		}
		_, err := out.Write(part)
		part = part[:0]
		return err
	})
	if err == nil {
		_, err = out.Write(part)
	}
	return err
}
