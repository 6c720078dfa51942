// Package stores joins local disk and S3 into one store, and resolves the locations that users type.
package stores

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/xlate-io/xlate/storage"
	"github.com/xlate-io/xlate/storage/s3"
)

// A Router sends each URI to the store for its scheme.
type Router struct{ s3 storage.Store }

// New returns a Router. It touches nothing of AWS until an s3: URI is used.
func New(profile, role, kmsKey string) *Router {
	return &Router{s3.New(s3.Options{Profile: profile, RoleARN: role, KMSKeyID: kmsKey})}
}

func (r *Router) of(uri string) (storage.Store, error) {
	switch storage.Scheme(uri) {
	case "":
		return storage.Local{}, nil
	case "s3", "s3a", "s3n":
		return r.s3, nil
	}
	return nil, unsupported(uri)
}

// Stat implements storage.Store.
func (r *Router) Stat(ctx context.Context, uri string) (storage.Info, error) {
	store, err := r.of(uri)
	if err != nil {
		return storage.Info{}, err
	}
	return store.Stat(ctx, uri)
}

// Open implements storage.Store.
func (r *Router) Open(ctx context.Context, uri string, offset, length int64) (io.ReadCloser, storage.Info, error) {
	store, err := r.of(uri)
	if err != nil {
		return nil, storage.Info{}, err
	}
	return store.Open(ctx, uri, offset, length)
}

// List implements storage.Store.
func (r *Router) List(ctx context.Context, dir string, options storage.ListOptions) iter.Seq2[storage.Info, error] {
	store, err := r.of(dir)
	if err != nil {
		return func(yield func(storage.Info, error) bool) { yield(storage.Info{}, err) }
	}
	return store.List(ctx, dir, options)
}

// Put implements storage.Store.
func (r *Router) Put(ctx context.Context, uri string, write func(io.Writer) error) (int64, error) {
	store, err := r.of(uri)
	if err != nil {
		return 0, err
	}
	return store.Put(ctx, uri, write)
}

// Create implements storage.Store.
func (r *Router) Create(ctx context.Context, uri string, write func(io.Writer) error) (int64, error) {
	store, err := r.of(uri)
	if err != nil {
		return 0, err
	}
	return store.Create(ctx, uri, write)
}

// Delete implements storage.Store.
func (r *Router) Delete(ctx context.Context, uri string) error {
	store, err := r.of(uri)
	if err != nil {
		return err
	}
	return store.Delete(ctx, uri)
}

// Splice implements storage.Splicer.
func (r *Router) Splice(ctx context.Context, dest, source string, n int64, tail []byte) (int64, error) {
	store, err := r.of(dest)
	if err != nil {
		return 0, err
	}
	if storage.Scheme(source) != storage.Scheme(dest) {
		return 0, errors.ErrUnsupported
	}
	return storage.Splice(ctx, store, dest, source, n, tail)
}
