package deltarows

import (
	"errors"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// parsePartitionValue also returns one spelling for all of a value's. To Delta, an empty text is NULL.
func parsePartitionValue(text, primitive string) (_ rows.Constant, shown string, err error) {
	const secondsPerDay = 24 * 60 * 60
	var moment time.Time
	switch name := datatype.Parse(primitive); {
	case text == "":
		return rows.Constant{IsNull: true}, metastore.NullPartition, nil
	case name.Base == "decimal":
		number, isNumber := new(big.Rat).SetString(text)
		if !isNumber {
			return rows.Constant{}, "", errors.New("it is no decimal")
		}
		shown = number.FloatString(name.Scale)
		return rows.Constant{Text: strings.Replace(shown, ".", "", 1)}, shown, nil
	case primitive == "date":
		moment, err = time.Parse(time.DateOnly, text)
		return rows.Constant{Text: strconv.FormatInt(moment.Unix()/secondsPerDay, 10)}, text, err
	case primitive == "timestamp", primitive == "timestamptz":
		// One without a zone is in its writer's, which nothing tells. Only equal values matter here.
		moment, err = time.Parse(time.DateTime, strings.TrimSuffix(strings.Replace(text, "T", " ", 1), "Z"))
		return rows.Constant{Text: strconv.FormatInt(moment.UnixMicro(), 10)}, moment.Format(time.RFC3339Nano), err
	case primitive == "float", primitive == "double":
		number, err := strconv.ParseFloat(text, 64)
		shown = strconv.FormatFloat(number, 'g', -1, 64)
		return rows.Constant{Text: shown}, shown, err
	case primitive == "binary":
		return rows.Constant{}, "", errors.New("engines spell binary values in different ways")
	}
	return rows.Constant{Text: text}, metastore.Escape(text), nil
}
