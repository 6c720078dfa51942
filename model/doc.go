// Package model describes a table in terms that belong to no format.
//
// Readers produce these values and writers consume them; formats meet nowhere else. When a
// writer seems to need "the source is Hudi", the model lacks a fact about the files, and that
// fact usually belongs in [Shape].
//
// Every path is absolute and literal, in the one spelling of storage.Canonical: "/data/t/f" or
// "s3://bucket/t/f", never percent-encoded.
package model
