//go:build !linux

package account

var platformWays []way
