package access

import "testing"

func TestAnExportLinksNoFileOfAnotherTeamsTable(t *testing.T) {
	l := startTwoTeams(t)
	l.nameTheirDataFile()
	export := object{"rev": "dev", "tables": []string{"sales.notes"}, "to": l.Config.Files.Warehouse + "/exports"}
	refused(t, post(l.admin, "exports", export))
}
