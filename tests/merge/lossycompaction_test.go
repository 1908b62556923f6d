package merge_test

import "testing"

func TestADeleteIsNotLostToACompactionThatChangedItsRow(t *testing.T) {
	main := emptyCells(t, serverWithNamespace(t), "t")
	main.insert("1 p a b", "2 p a b")
	dev := main.fork("dev")
	dev.Delete(1)
	drop := main.withoutColumn("b")
	main.compact()
	main.revertWithNotes(drop)

	main.conflicts(dev, asItIs, "both removed or changed the same 1 row")
	dev.conflicts(main, asItIs, "both removed or changed the same 1 row")
}
