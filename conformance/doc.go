// Package conformance holds the tests that every format must pass.
//
// They replay the histories in corpus/, which real engines wrote, through each reader and writer,
// and compare the rows of each target with those that Spark read from the source. A new format is
// tested by registering it and recording cases for it. The judge in corpus/ asks the same of real
// engines, and storetest is the suite for stores.
package conformance
