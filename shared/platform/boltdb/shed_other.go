//go:build !linux

package boltdb

import bolt "go.etcd.io/bbolt"

// Shed does nothing here.
func Shed(*bolt.Tx) error { return nil }
