package deltalog

import (
	"fmt"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

func TestFilesThatShareAVectorFileAreLinkedAndUnlinked(t *testing.T) {
	id := uuid.New()
	const add = `{"add":{"path":%q,"deletionVector":{"storageType":"u","pathOrInlineDv":%q,"offset":%d,"sizeInBytes":9,"cardinality":1}}}`
	commit := protocol + metadata + fmt.Sprintf(add, "x%3d1/a%20b", "ab"+encodeUUID(id), 1) + fmt.Sprintf(add, "own", "ab"+encodeUUID(id), 20)
	links := Links{"x=1/a b": "s3://w/store/1-a b", "ab/deletion_vector_" + id.String() + ".bin": "s3://w/store/2%.bin"}
	linked, err := links.Link("0", []byte(commit))
	require.NoError(t, err)
	require.Equal(t, []string{"own"}, stateOf(t, string(linked)).Names())
	require.Contains(t, string(linked), `"s3://w/store/2%25.bin"`)

	recorded := stateOf(t, commit)
	unlinked, err := NewUnlinker(links, recorded).Unlink("0", linked)
	require.NoError(t, err)
	again := stateOf(t, string(unlinked))
	require.Len(t, again.Files, 2)
	for key, file := range recorded.Files {
		require.JSONEq(t, string(file.raw), string(again.Files[key].raw))
	}
}

func TestAFileThatAnEngineRestoresGetsAPathThatJavaParses(t *testing.T) {
	links := Links{"city=東\u3000京/a": "s3://w/store/1-a"}
	unlinked, err := NewUnlinker(links, newState()).Unlink("1", []byte(`{"add":{"path":"s3://w/store/1-a"}}`))
	require.NoError(t, err)
	require.JSONEq(t, `{"add":{"path":"city=東%E3%80%80京/a"}}`, string(unlinked))
}
