package format

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

func TestASignedNameHoldsForOneTableWarehouseAndFolder(t *testing.T) {
	own := Signer{Warehouse: "s3://lake", TableID: "ab"}
	id := own.NewUUID("s3://shared/t")
	require.Equal(t, uuid.Version(4), id.Version())
	name := "/00007-" + id.String() + ".gz.metadata.json"
	require.True(t, own.HasSigned("s3://shared/t"+name))
	require.False(t, own.HasSigned("s3://shared/t/copy"+name))
	require.False(t, Signer{Warehouse: "s3://other", TableID: "ab"}.HasSigned("s3://shared/t"+name))
	require.False(t, Signer{Warehouse: "s3://lake", TableID: "cd"}.HasSigned("s3://shared/t"+name))
	// Existing warehouses hold such names.
	require.True(t, own.HasSigned("s3://shared/t/00000-00000000-0000-4000-8072-ed3694cd3dc1.metadata.json"))
}
