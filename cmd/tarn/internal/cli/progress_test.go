package cli

import "time"

// The tests compare all that a command prints, which must not depend on how long it takes.
func init() { progressInterval = time.Hour }
