package files

import (
	"context"
	"errors"
)

func (s *objectStores) list(context.Context, address, func(Info) error) error {
	return errors.ErrUnsupported
}
func (s *objectStores) stat(context.Context, address) (Info, error) {
	return Info{}, errors.ErrUnsupported
}
func (s *objectStores) copy(context.Context, address, address, int64) (Info, error) {
	return Info{}, errors.ErrUnsupported
}
func (s *objectStores) link(context.Context, address, address, int64) (Info, error) {
	return Info{}, errors.ErrUnsupported
}
func (s *objectStores) remove(context.Context, address) error     { return errors.ErrUnsupported }
func (s *objectStores) makeFolder(context.Context, address) error { return errors.ErrUnsupported }
func (s *objectStores) removeEmptyFolders(context.Context, address) error {
	return errors.ErrUnsupported
}
