package api

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func TestASecondOnlyOfWhatWasPickedIsFollowedByTheSourcesUndo(t *testing.T) {
	s, main, dev := fork(t, "db.t", "db.other")
	p := parted{s, t}
	touch(dev, "db.t", "1")
	p.publish("dev", "main", "db.t")
	touch(dev, "db.t", "2")
	_, err := s.API.CherryPick(t.Context(), client.CherryPickRequest{Commit: "dev", Branch: "main"})
	require.NoError(t, err)
	p.publish("dev", "main", "db.t")
	touch(dev, "db.other", "1")
	require.Nil(t, p.publish("dev", "main", "db.t").Commit)

	touch(dev, "db.t", "1")
	p.merge("dev", "main")
	require.Equal(t, "1", main.Load("db.t").Metadata.Properties["touched"])
}
