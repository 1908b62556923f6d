package catalog

import "github.com/tarn-catalog/tarn/versioning"

// Fence lets another request stop a publication for certain. The commit carries a receipt, and so cannot land once
// someone else has stored one under that key.
type Fence interface {
	// Begin is called as each attempt begins. No earlier one can land from then on.
	Begin()
	// Seal is called once an attempt has passed its checks. It returns the commit's receipt, and the digest by which
	// the commit is found. Both are nil while nobody else can know of the publication.
	Seal() (receipt *versioning.Receipt, digest []byte)
}
